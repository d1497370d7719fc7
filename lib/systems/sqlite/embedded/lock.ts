import { after, type Timer } from '../../../base/clock.js';
import { InUseError } from '../../sql/errors.js';

interface Waiter {
  readonly resolve: () => void;
  readonly reject: (error: Error) => void;
}

/** First come, first served. Those who wait fail when one holder keeps the lock for too long. */
export class Lock {
  readonly #waiters: Waiter[] = [];
  #isHeld = false;
  #timer: Timer | undefined;

  constructor(private readonly timeoutMs: number) {}

  async acquire(): Promise<void> {
    if (!this.#isHeld) {
      this.#isHeld = true;
      return;
    }
    await new Promise<void>((resolve, reject) => {
      if (this.#waiters.push({ resolve, reject }) === 1) this.#watchHolder();
    });
  }

  release(): void {
    this.#timer?.unsubscribe();
    const next = this.#waiters.shift();
    this.#isHeld = next !== undefined;
    if (this.#waiters.length > 0) this.#watchHolder();
    next?.resolve();
  }

  // The holder may itself be waiting for one of the waiters, which would never end.
  #watchHolder(): void {
    this.#timer = after(this.timeoutMs, () => {
      const error = new InUseError(
        `The database is locked: a transaction on this instance has held it for ${this.timeoutMs} ms. ` +
          'Inside a transaction, query through the transaction. Otherwise raise busyTimeoutMs.',
      );
      for (const { reject } of this.#waiters.splice(0)) reject(error);
    });
  }
}
