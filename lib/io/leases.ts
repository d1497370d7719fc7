import { every, steadyTime, type Timer } from '../base/clock.js';
import { LONGEST_DELAY_MS } from '../base/options.js';

/** How a `LeaseKeeper` deals with its broker. `T` is what the broker delivers, such as a message. */
export interface LeaseKeeperOptions<T> {
  /** Tells the broker that the work on a delivery goes on. It may be async. */
  readonly renew: (delivery: T) => unknown;
  /** Lets the broker deliver it again at once. If that fails, its lease runs out by itself. */
  readonly handBack?: (delivery: T) => unknown;
  /** For how long a lease is renewed. After that it is left to run out. No limit by default. */
  readonly maxMs?: number;
  /** Whether a failure of `renew` can be left to the next round. None can, by default. */
  readonly isTransient?: (error: unknown) => boolean;
}

/**
 * Keeps a broker from giving to another reader what this one has not finished, wherever that is in
 * the pipeline. Iterating it gives the deliveries that it holds, oldest first.
 */
export class LeaseKeeper<T> implements Iterable<T> {
  readonly #options: LeaseKeeperOptions<T>;
  /** Until when each lease is renewed, by `steadyTime()`. */
  readonly #until = new Map<T, number>();
  #timer: Timer | undefined;
  #renewing = 0;
  #failure: { readonly error: unknown } | undefined;
  #isStopped = false;

  constructor(options: LeaseKeeperOptions<T>) {
    this.#options = options;
  }

  /** Renews every `ms`, unless the last round is under way. Allow a few rounds in each lease. */
  renewEvery(ms: number): void {
    this.#timer?.unsubscribe();
    if (!this.#isStopped) this.#timer = every(Math.min(ms, LONGEST_DELAY_MS), this.#round);
  }

  /** Makes a round out of turn. */
  renewNow(): void {
    if (!this.#isStopped) this.#round();
  }

  /** For a close that must first wait for a read: what is held now stays held, to be handed back. */
  stopRenewing(): void {
    this.#isStopped = true;
    this.#timer?.unsubscribe();
  }

  /** Call it as a delivery arrives, and not only once that is read. */
  hold(delivery: T): void {
    this.#until.set(delivery, steadyTime() + (this.#options.maxMs ?? Infinity));
  }

  /** Forgets a delivery, as when it is acknowledged. */
  release(delivery: T): void {
    this.#until.delete(delivery);
  }

  /** It will never be finished. It is renewed for `graceMs` more, and handed back if the close comes first. */
  abandon(delivery: T, graceMs = 0): void {
    if (this.#until.has(delivery)) this.#until.set(delivery, steadyTime() + graceMs);
  }

  /** Throws the first failure of `renew` that was not transient. Call it before each read. */
  check(): void {
    if (this.#failure) throw this.#failure.error;
  }

  /** Hands back what is held. Stop reading first, or the broker may deliver it here again. */
  async close(): Promise<void> {
    this.stopRenewing();
    const held = [...this];
    this.#until.clear();
    await Promise.allSettled(held.map(async (one) => await this.#options.handBack?.(one)));
  }

  [Symbol.iterator](): Iterator<T> {
    return this.#until.keys();
  }

  readonly #round = (): void => {
    if (this.#renewing > 0) return;
    const now = steadyTime();
    for (const [delivery, until] of this.#until) {
      if (now < until) void this.#renew(delivery);
      else this.#until.delete(delivery);
    }
  };

  async #renew(delivery: T): Promise<void> {
    this.#renewing++;
    try {
      await this.#options.renew(delivery);
    } catch (error) {
      if (!this.#options.isTransient?.(error)) this.#failure ??= { error };
    } finally {
      this.#renewing--;
    }
  }
}
