import { wallTime } from '../../base/clock.js';
import { OptionError } from '../../base/errors.js';
import type { Key } from '../../base/key.js';
import { describe } from '../../base/options.js';
import type { Outage } from '../../base/outage.js';
import type { Gate, Pass } from '../../kernel/lanes/gate.js';
import type { Knobs } from '../../kernel/meters/watched.js';
import type { Splitter } from '../../kernel/runs/run.js';
import { Limit } from './limit.js';
import type { Limiter } from './limiter.js';
import { limitsIn, type CallLimit, type CallLimits } from './options.js';
import { LimiterError } from './shared-permits.js';

interface Charge<T, R> {
  readonly limit: Limit<T, R>;
  readonly key: Key;
  readonly cost: number;
  /** What costs nothing passes the limit by. */
  readonly limiter: Limiter | undefined;
}

const FINAL: Pass<unknown> = {};

/** A stage's rate limits. They belong to its operator, so every subscription draws on the same permits. */
export class RateGate<T, R = unknown> implements Gate<T, R> {
  /** Those with keys come first, so that a key at its limit holds no place in a line that all share. */
  readonly #limits: readonly Limit<T, R>[];
  readonly #isCorrected: boolean;
  /** That of the stage which asked last. */
  #outage: Outage | undefined;
  readonly #waiting = new WeakMap<() => void, readonly Charge<T, R>[]>();

  constructor(owner: string, limits: CallLimits<T, R>) {
    const all = limitsIn(limits);
    const ids = idsOf(owner, all);
    this.#limits = all
      .map((settings, at) => new Limit(owner, ids[at] as string, settings, () => this.#outage))
      .sort((a, b) => Number(!a.settings.key) - Number(!b.settings.key));
    this.#isCorrected = all.some(({ actualCost }) => actualCost);
  }

  /** With several limits, a tuning could not say which it means. */
  knobs(): Knobs {
    const [first, second] = this.#limits;
    return first && !second ? first.knobs() : {};
  }

  splitter(): Splitter | undefined {
    const costed = this.#limits.filter(({ settings }) => settings.cost);
    if (costed.length === 0) return undefined;
    return {
      get isSplitting() {
        return costed.some((limit) => limit.costsByRecord);
      },
      get isBehind() {
        return costed.some((limit) => limit.costsByRecord && limit.isReached);
      },
    };
  }

  keyOf(value: T): Key {
    return this.#limits[0]?.keyOf(value);
  }

  /**
   * Charges every limit for `value`, or none: one that was charged early would let calls bunch. If one
   * refuses, `retry` is called once it would not, and should call this again at once.
   * Throws if the value's cost or key is bad.
   */
  pass(value: T, retry: () => void, outage?: Outage): Pass<R> | undefined {
    this.#outage = outage;
    const charges = this.#limits.map((limit) => chargeOf(limit, value));
    const short = charges.findIndex(({ limiter, cost }) => limiter?.offers(cost, retry) === false);
    if (short >= 0) {
      this.#wait(charges, short, retry);
      return undefined;
    }
    const refunds = charges.map(({ limiter, cost }) => limiter?.spend(cost));
    if (charges.length > 1) this.withdraw(retry);
    if (!this.#isCorrected) return FINAL;
    return {
      settle(result) {
        for (const [at, { limit, key, cost }] of charges.entries()) {
          limit.correct(result, value, key, cost, refunds[at]);
        }
      },
    };
  }

  isOutage(error: unknown): boolean {
    return error instanceof LimiterError;
  }

  withdraw(retry: () => void): void {
    for (const { limiter } of this.#waiting.get(retry) ?? []) limiter?.withdraw(retry);
    this.#waiting.delete(retry);
  }

  /** For a stage that ends: its process may exit next, and an open loan would count in full. */
  giveBack(): void {
    for (const limit of this.#limits) limit.giveBack();
  }

  /** The caller keeps each turn that it has had, or cheaper ones could pass it for ever. */
  #wait(charges: readonly Charge<T, R>[], short: number, retry: () => void): void {
    (charges[short] as Charge<T, R>).limit.refusedAt = wallTime();
    for (const [at, { limiter }] of this.#waiting.get(retry)?.entries() ?? []) {
      if (limiter !== charges[at]?.limiter) limiter?.withdraw(retry);
    }
    this.#waiting.set(retry, charges);
    for (const [at, { limiter, cost }] of charges.entries()) {
      if (at < short || limiter?.isServing) limiter?.keepTurn(cost, retry);
    }
  }
}

function chargeOf<T, R>(limit: Limit<T, R>, value: T): Charge<T, R> {
  const cost = limit.costOf(value);
  const key = cost > 0 || limit.settings.actualCost ? limit.keyOf(value) : undefined;
  return { limit, key, cost, limiter: cost > 0 ? limit.limiterFor(key) : undefined };
}

function idsOf<T, R>(owner: string, limits: readonly CallLimit<T, R>[]): string[] {
  const ids = limits.map(({ limit, perMs, id }) => id ?? `${owner}:${limit}/${perMs}`);
  const shared = ids.filter((_, at) => limits[at]?.redis);
  const twice = shared.find((id, at) => shared.indexOf(id) < at);
  if (twice === undefined) return ids;
  throw new OptionError(
    `${owner}: two of its limits would be ${describe(twice)} on Redis. Give each an id of its own.`,
  );
}
