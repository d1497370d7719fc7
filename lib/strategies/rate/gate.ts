import { wallTime } from '../../base/clock.js';
import { keyFrom, type Key } from '../../base/key.js';
import {
  callable,
  checkArgument,
  having,
  milliseconds,
  required,
  text,
  whole,
  type Rule,
  type Rules,
} from '../../base/options.js';
import type { Outage } from '../../base/outage.js';
import type { Gate } from '../../kernel/lanes/gate.js';
import type { Knobs } from '../../kernel/meters/watched.js';
import type { RedisScripting } from '../redis/scripts.js';
import type { Splitter } from '../../kernel/runs/run.js';
import { Ledger } from './ledger.js';
import { Limiter, type PermitEvents, type Permits } from './limiter.js';
import { LocalPermits } from './local-permits.js';
import { LimiterError, SharedPermits } from './shared-permits.js';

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

export const rateLimitRules: Rules<RateLimit<never>> = {
  limit: required(whole(1, Number.MAX_SAFE_INTEGER)),
  perMs: required(milliseconds()),
  cost: callable,
  key: callable,
  redis: having('an ioredis client', 'eval'),
  id: text,
};

const costRule = (limit: number): Rule => ({
  takes: `a number from 0 to the limit, ${limit}`,
  accepts: (cost) => typeof cost === 'number' && cost >= 0 && cost <= limit,
});

/** A rate limit. It belongs to an operator, so every subscription draws on the same permits. */
export class RateGate<T> implements Gate<T> {
  readonly #owner: string;
  readonly #settings: RateLimit<T>;
  readonly #window: { limit: number; readonly perMs: number };
  #costRule: Rule;
  /** That of the stage which asked last. */
  #outage: Outage | undefined;
  readonly #limiters = new Map<Key, Limiter>();
  readonly #waiting = new WeakMap<() => void, Limiter>();
  #refusedAt = -Infinity;
  #lastBatch = { length: 0, cost: 0 };
  /** Until two batches of different lengths cost the same. */
  #costsByRecord = true;

  constructor(owner: string, settings: RateLimit<T>) {
    this.#owner = owner;
    this.#settings = settings;
    this.#window = { limit: settings.limit, perMs: settings.perMs };
    this.#costRule = costRule(settings.limit);
  }

  knobs(): Knobs {
    const set = (limit: number): void => {
      if (limit === this.#window.limit) return;
      this.#window.limit = limit;
      this.#costRule = costRule(limit);
      for (const limiter of [...this.#limiters.values()]) limiter.retune();
    };
    const { limit, perMs } = this.#window;
    const { cost, key } = this.#settings;
    const perSecond = cost || key ? undefined : (1000 * limit) / perMs;
    return { limit: { value: limit, perSecond, set } };
  }

  splitter(): Splitter | undefined {
    if (!this.#settings.cost) return undefined;
    const isSplitting = (): boolean => this.#costsByRecord;
    const isAtLimit = (): boolean => wallTime() - this.#refusedAt <= 2 * this.#window.perMs;
    return {
      get isSplitting() {
        return isSplitting();
      },
      get isBehind() {
        return isSplitting() && isAtLimit();
      },
    };
  }

  keyOf(value: T): Key {
    return keyFrom(this.#owner, this.#settings.key?.(value));
  }

  /**
   * Charges for `value` if the limit allows. If not, `retry` is called once it does, and should
   * call this again at once. Throws if the value's cost or key is bad.
   */
  pass(value: T, retry: () => void, outage?: Outage): boolean {
    this.#outage = outage;
    const cost = this.#settings.cost ? this.#settings.cost(value) : 1;
    checkArgument(this.#owner, 'the cost of a value', cost, this.#costRule);
    if (Array.isArray(value) && value.length !== this.#lastBatch.length) {
      this.#costsByRecord = cost !== this.#lastBatch.cost;
      this.#lastBatch = { length: value.length, cost };
    }
    if (cost === 0) return true;
    const limiter = this.#limiterFor(this.keyOf(value));
    if (limiter.take(cost, retry)) return true;
    this.#refusedAt = wallTime();
    this.#waiting.set(retry, limiter);
    return false;
  }

  isOutage(error: unknown): boolean {
    return error instanceof LimiterError;
  }

  withdraw(retry: () => void): void {
    this.#waiting.get(retry)?.withdraw(retry);
  }

  /** For a stage that ends: its process may exit next, and an open loan would count in full. */
  giveBack(): void {
    if (this.#settings.redis) for (const limiter of this.#limiters.values()) limiter.giveBack();
  }

  #limiterFor(key: Key): Limiter {
    let limiter = this.#limiters.get(key);
    if (!limiter) {
      limiter = new Limiter(
        (events) => this.#permitsFor(key, events),
        () => this.#limiters.get(key) === limiter && this.#limiters.delete(key),
      );
      this.#limiters.set(key, limiter);
    }
    return limiter;
  }

  #permitsFor(key: Key, events: PermitEvents): Permits {
    const settings = this.#settings;
    const { redis, limit, perMs, id = `${this.#owner}:${limit}/${perMs}` } = settings;
    if (!redis) return new LocalPermits(this.#window, events);
    const ledger = new Ledger(redis, settings.key ? `${id}:${String(key)}` : id, this.#window);
    return new SharedPermits(this.#owner, ledger, this.#window, events, () => this.#outage);
  }
}
