import { wallTime } from '../../base/clock.js';
import { keyFrom, type Key } from '../../base/key.js';
import { checkArgument, type Rule } from '../../base/options.js';
import type { Outage } from '../../base/outage.js';
import type { Knobs } from '../../kernel/meters/watched.js';
import { Ledger } from './ledger.js';
import { Limiter, type PermitEvents, type Permits, type Refund } from './limiter.js';
import { LocalPermits } from './local-permits.js';
import type { CallLimit } from './options.js';
import { SharedPermits } from './shared-permits.js';

const costRule = (most: number, takes = `a number from 0 to the limit, ${most}`): Rule => ({
  takes,
  accepts: (cost) => typeof cost === 'number' && cost >= 0 && cost <= most,
});

const actualCostRule = costRule(Number.MAX_SAFE_INTEGER, 'a number from 0, or undefined');

/** One limit of a gate, with a limiter for each of its keys. */
export class Limit<T, R> {
  readonly settings: CallLimit<T, R>;
  /** Until two batches of different lengths cost the same. */
  costsByRecord = true;
  refusedAt = -Infinity;
  readonly #owner: string;
  readonly #id: string;
  readonly #outage: () => Outage | undefined;
  readonly #window: { limit: number; readonly perMs: number };
  readonly #limiters = new Map<Key, Limiter>();
  #costRule: Rule;
  #lastBatch = { length: 0, cost: 0 };

  constructor(
    owner: string,
    id: string,
    settings: CallLimit<T, R>,
    outage: () => Outage | undefined,
  ) {
    this.settings = settings;
    this.#owner = owner;
    this.#id = id;
    this.#outage = outage;
    this.#window = { limit: settings.limit, perMs: settings.perMs };
    this.#costRule = costRule(settings.limit);
  }

  get isReached(): boolean {
    return wallTime() - this.refusedAt <= 2 * this.#window.perMs;
  }

  knobs(): Knobs {
    const set = (limit: number): void => {
      if (limit === this.#window.limit) return;
      this.#window.limit = limit;
      this.#costRule = costRule(limit);
      for (const limiter of [...this.#limiters.values()]) limiter.retune();
    };
    const { limit, perMs } = this.#window;
    const { cost, key, actualCost } = this.settings;
    const perSecond = (cost ?? key ?? actualCost) ? undefined : (1000 * limit) / perMs;
    return { limit: { value: limit, perSecond, set } };
  }

  keyOf(value: T): Key {
    return keyFrom(this.#owner, this.settings.key?.(value));
  }

  costOf(value: T): number {
    const cost = this.settings.cost ? this.settings.cost(value) : 1;
    checkArgument(this.#owner, 'the cost of a value', cost, this.#costRule);
    if (Array.isArray(value) && value.length !== this.#lastBatch.length) {
      this.costsByRecord = cost !== this.#lastBatch.cost;
      this.#lastBatch = { length: value.length, cost };
    }
    return cost;
  }

  limiterFor(key: Key): Limiter {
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

  /** Charges or gives back what `actualCost` differs by from the `cost` that was charged. */
  correct(result: R, value: T, key: Key, cost: number, refund: Refund | undefined): void {
    const actual = this.settings.actualCost?.(result, value) ?? cost;
    checkArgument(this.#owner, 'the actual cost of a call', actual, actualCostRule);
    // A call may outlast the limiter that let it in.
    if (actual > cost) this.limiterFor(key).overdraw(actual - cost);
    else if (actual < cost) refund?.(cost - actual);
  }

  giveBack(): void {
    if (this.settings.redis) for (const limiter of this.#limiters.values()) limiter.giveBack();
  }

  #permitsFor(key: Key, events: PermitEvents): Permits {
    const { redis, key: isKeyed } = this.settings;
    if (!redis) return new LocalPermits(this.#window, events);
    const id = isKeyed ? `${this.#id}:${String(key)}` : this.#id;
    const ledger = new Ledger(redis, id, this.#window);
    return new SharedPermits(this.#owner, ledger, this.#window, events, this.#outage);
  }
}
