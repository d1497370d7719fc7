import type { Key } from '../../base/key.js';
import {
  callable,
  group,
  having,
  milliseconds,
  oneOrSeveral,
  required,
  text,
  whole,
  type Rule,
  type Rules,
} from '../../base/options.js';
import type { RedisScripting } from '../redis/scripts.js';

/** At most `limit` in every window of `perMs`. */
export interface RateLimit<T> {
  /** How much is let through in every window. */
  readonly limit: number;
  /** The length of the window. */
  readonly perMs: number;
  /** What a value counts for, from 0 to `limit`. 1 by default. */
  readonly cost?: (value: T) => number;
  /** Gives each key a limit of its own. */
  readonly key?: (value: T) => Key;
  /** An ioredis client. Every process with the same `id` then draws on one limit. */
  readonly redis?: RedisScripting;
  /** Names the limit on Redis. By default it is made of the stage's name, `limit` and `perMs`. */
  readonly id?: string;
}

/** A limit on the calls of a handler that gives `R`. */
export interface CallLimit<T, R = unknown> extends RateLimit<T> {
  /** What the call did cost, which takes the place of `cost`. `undefined` keeps that. */
  readonly actualCost?: (result: R, value: T) => number | undefined;
}

/** One limit, or several that each call must pass together. */
export type CallLimits<T, R = unknown> = CallLimit<T, R> | readonly CallLimit<T, R>[];

export const limitsIn = <T, R>(limits: CallLimits<T, R>): readonly CallLimit<T, R>[] =>
  'limit' in limits ? [limits] : limits;

export const rateLimitRules: Rules<RateLimit<never>> = {
  limit: required(whole(1, Number.MAX_SAFE_INTEGER)),
  perMs: required(milliseconds()),
  cost: callable,
  key: callable,
  redis: having('an ioredis client', 'eval'),
  id: text,
};

const MOST_LIMITS = 16;

export const callLimitsRule: Rule = oneOrSeveral(
  group({ ...rateLimitRules, actualCost: callable }),
  MOST_LIMITS,
);
