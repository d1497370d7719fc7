import type { Observable } from 'rxjs';
import { onErrorRule, type OnError } from '../flow/on-error.js';
import {
  callable,
  group,
  milliseconds,
  required,
  MOST_CONCURRENCY,
  whole,
} from '../../base/options.js';
import type { Rule, Rules } from '../../base/options.js';
import { stageRules, type StageOptions } from '../flow/stage.js';
import { rateLimitRules, type RateLimit } from '../../strategies/rate/gate.js';
import { Adaptive } from './adaptive.js';
import { retryRules, type RetryOptions } from '../../base/retry.js';

/** A handler's second argument. */
export interface HandlerContext {
  /** Fires when the attempt times out, or the run is aborted or fails. */
  readonly signal: AbortSignal;
  /** Counts from 1. */
  readonly attempt: number;
  /** The slot that the handler runs in, from 0 to `concurrency` - 1. */
  readonly lane: number;
}

/** Gives one result, or any number of them as an Observable. An array is one result. */
export type Handler<T, R> = (
  value: T,
  context: HandlerContext,
) => Observable<R> | PromiseLike<R> | R;

/** What every stage with a handler takes. `Failed` is what `onError` gets. */
export interface HandlerOptions<T, Failed = T> extends StageOptions {
  /** Ends an attempt that takes longer, with a `TimeoutError`. */
  readonly timeoutMs?: number;
  /** Charged as each attempt starts, retries too. */
  readonly rateLimit?: RateLimit<T>;
  /** Tries a failed attempt again. Off by default. */
  readonly retry?: RetryOptions;
  /** `'fail'` by default. */
  readonly onError?: OnError<Failed>;
}

export const handlerRules: Rules<HandlerOptions<never>> = {
  ...stageRules,
  timeoutMs: milliseconds(),
  rateLimit: group(rateLimitRules),
  retry: group(retryRules),
  onError: onErrorRule,
};

export const handlerRule: Rule = required(callable);
export const slotsRule: Rule = whole(1, MOST_CONCURRENCY);
export const concurrencyRule: Rule = {
  takes: slotsRule.takes,
  accepts: (value) => value instanceof Adaptive || slotsRule.accepts(value),
};
export const DEFAULT_CONCURRENCY = 16;

/** Lets a promise resolve to the Observable that the attempt goes on with. */
export class Continuation<R> {
  constructor(readonly results: Observable<R>) {}
}
