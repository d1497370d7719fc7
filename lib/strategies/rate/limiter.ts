import { keepAlive, type Timer } from '../../base/clock.js';

/** Asking for permits one by one would be slow, so they come in blocks. */
const MOST_BLOCKS = 50;
const SHORTEST_BLOCK_MS = 10;

/** At most `limit` permits in every window of `perMs`. */
export interface Window {
  readonly limit: number;
  readonly perMs: number;
}

/** Takes back some of the permits of one spending, which were not used after all. */
export type Refund = (permits: number) => void;

/** Where a limiter's permits come from. */
export interface Permits {
  available(): number;
  spend(cost: number): Refund;
  /** Counts permits that were used without being asked for. */
  overdraw(cost: number): void;
  /** Sets about making `cost` available, unless that is under way. */
  request(cost: number): void;
  /** The window's limit has changed. */
  retune(): void;
  /** Nobody waits any more. */
  cancel?(): void;
  /** Lets others have what is not used yet. */
  giveBack?(): void;
}

/** What `Permits` tells its limiter. */
export interface PermitEvents {
  /** More permits are available, or it is time to request again. */
  readonly changed: () => void;
  /** Nothing is held that a new limiter would not know of. */
  readonly idle: () => void;
  readonly failed: (error: Error) => void;
}

/** Sizes of blocks. They differ by one at most, so that a round of them adds up to the limit. */
export function blockSizes(window: Window): () => number {
  let asked = 0;
  return () => {
    const { limit, perMs } = window;
    const blocks = Math.min(limit, MOST_BLOCKS, Math.ceil(perMs / SHORTEST_BLOCK_MS));
    return Math.floor((limit + (asked++ % blocks)) / blocks);
  };
}

/** Hands out permits, first come, first served. */
export class Limiter {
  readonly #permits: Permits;
  readonly #waiting = new Map<() => void, number>();
  #isServing = false;
  /** The first in line, if it has had its turn and waits for another limit. */
  #keeper: (() => void) | undefined;
  #failure: Error | undefined;
  #keepAlive: Timer | undefined;

  constructor(makePermits: (events: PermitEvents) => Permits, onIdle: () => void) {
    this.#permits = makePermits({
      changed: this.#serve,
      idle: () => {
        if (this.#waiting.size === 0) onIdle();
      },
      failed: (error) => {
        this.#failure = error;
        this.#serve();
        this.#failure = undefined;
      },
    });
  }

  /** It has called the first in its line, who has yet to spend. */
  get isServing(): boolean {
    return this.#isServing;
  }

  /** Whether this caller may spend `cost` now. If not, `retry` is called when it is its turn. */
  offers(cost: number, retry: () => void): boolean {
    if (this.#failure) throw this.#failure;
    const isTurn = this.#isServing || this.#keeper === retry || this.#waiting.size === 0;
    if (isTurn && cost <= this.#permits.available()) return true;
    this.#waiting.set(retry, cost);
    this.#askForMore();
    return false;
  }

  spend(cost: number): Refund {
    this.#isServing = false;
    return this.#permits.spend(cost);
  }

  /** It is this caller's turn, and stays so until it withdraws. */
  keepTurn(cost: number, retry: () => void): void {
    if (this.#keeper === retry) return;
    this.#keeper = retry;
    const line = [[retry, cost] as const, ...this.#waiting];
    this.#waiting.clear();
    for (const entry of line) this.#waiting.set(...entry);
    this.#askForMore();
  }

  overdraw(cost: number): void {
    this.#permits.overdraw(cost);
  }

  /** Those who wait are called, since what they cost may now be more than the limit. */
  retune(): void {
    this.#permits.retune();
    const waiting = [...this.#waiting.keys()];
    this.#waiting.clear();
    for (const retry of waiting) retry();
    this.#askForMore();
  }

  withdraw(retry: () => void): void {
    this.#waiting.delete(retry);
    if (this.#keeper === retry) this.#keeper = undefined;
    if (this.#waiting.size === 0) this.#askForMore();
    // Not at once: the teardown under way may be about to withdraw the next caller too.
    queueMicrotask(this.#serve);
  }

  giveBack(): void {
    this.#permits.giveBack?.();
  }

  readonly #serve = (): void => {
    for (const [retry, cost] of this.#waiting) {
      if (!this.#failure && cost > this.#permits.available()) break;
      if (retry !== this.#keeper) this.#waiting.delete(retry);
      this.#isServing = true;
      retry();
      this.#isServing = false;
      if (this.#keeper) break;
    }
    this.#askForMore();
  };

  #askForMore(): void {
    const [cost] = this.#waiting.values();
    if (cost === undefined) {
      this.#keepAlive?.unsubscribe();
      this.#keepAlive = undefined;
      this.#permits.cancel?.();
      return;
    }
    this.#keepAlive ??= keepAlive();
    if (cost > this.#permits.available()) this.#permits.request(cost);
  }
}
