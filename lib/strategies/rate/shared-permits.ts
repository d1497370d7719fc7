import { after, steadyTime, type Timer } from '../../base/clock.js';
import { messageOf, SluiceError } from '../../base/errors.js';
import type { Outage } from '../../base/outage.js';
import { outageRetry, retryDelay } from '../../base/retry.js';
import { isTransient } from '../redis/replies.js';
import { LOAN_MS, type Ledger, type Loan } from './ledger.js';
import {
  blockSizes,
  type PermitEvents,
  type Permits,
  type Refund,
  type Window,
} from './limiter.js';

const RETRY = outageRetry(undefined, isTransient);

interface HeldLoan extends Loan {
  /** Once it is settled, the field in which its used permits count. */
  settledIn?: Promise<string | null>;
}

/** No record is at fault, so this fails the run whatever `onError` says. */
export class LimiterError extends SluiceError {
  override name = 'LimiterError';
}

/**
 * The permits that one process has borrowed from a limit on Redis. Bottleneck's own Redis mode would
 * need a second connection, trust each process's clock, and keep the process alive for a window.
 */
export class SharedPermits implements Permits {
  readonly #owner: string;
  readonly #ledger: Ledger;
  readonly #events: PermitEvents;
  readonly #outage: () => Outage | undefined;
  /** Stages take turns at asking, so several may have heard of one outage. */
  readonly #told = new Set<Outage>();
  readonly #nextBlock: () => number;
  /** Permits that are not used in this time go back to the other processes. */
  readonly #keepMs: number;
  #loan: HeldLoan | undefined;
  #used = 0;
  /** What calls have used beyond their permits, and Redis does not know of yet. */
  #debt = 0;
  #usableUntil = 0;
  #isAsking = false;
  #failures = 0;
  #settling: Timer | undefined;
  #pause: Timer | undefined;

  constructor(
    owner: string,
    ledger: Ledger,
    window: Window,
    events: PermitEvents,
    outage: () => Outage | undefined,
  ) {
    this.#outage = outage;
    this.#owner = owner;
    this.#ledger = ledger;
    this.#events = events;
    this.#nextBlock = blockSizes(window);
    this.#keepMs = Math.min(window.perMs / 20, LOAN_MS / 2);
  }

  available(): number {
    if (!this.#loan || steadyTime() >= this.#usableUntil) return 0;
    return this.#loan.permits - this.#used;
  }

  spend(cost: number): Refund {
    const loan = this.#loan as HeldLoan;
    this.#used += cost;
    // The window starts once the caller has used the permit, not before.
    if (this.available() <= 0) queueMicrotask(this.#settleAndRest);
    // A refund that fails leaves the estimate counted, which is safe.
    return (permits) => void this.#refund(loan, permits).catch(() => undefined);
  }

  overdraw(cost: number): void {
    this.#debt += cost;
    this.giveBack();
    this.#payDebt().then(this.#events.changed, this.#events.changed);
  }

  request(cost: number): void {
    if (this.#isAsking || this.#pause) return;
    this.#isAsking = true;
    this.#borrow(cost).then(this.#onReply, this.#onError);
  }

  retune(): void {
    this.#usableUntil = 0;
    this.#endPause();
  }

  cancel(): void {
    this.#endPause();
    if (!this.#loan && !this.#isAsking && this.#debt === 0) this.#events.idle();
  }

  giveBack(): void {
    if (this.#loan) this.#settleAndRest();
  }

  async #borrow(cost: number): Promise<Loan | number> {
    await Promise.resolve(); // A permit that was just spent must be used before it is settled.
    this.#settle();
    if (this.#debt > 0) await this.#payDebt();
    this.#usableUntil = steadyTime() + LOAN_MS;
    return this.#ledger.borrow(cost, this.#nextBlock());
  }

  async #payDebt(): Promise<void> {
    const debt = this.#debt;
    this.#debt = 0;
    await this.#ledger.settle(undefined, debt).catch((error: unknown) => {
      this.#debt += debt;
      throw error;
    });
  }

  async #refund(loan: HeldLoan, permits: number): Promise<void> {
    if (loan === this.#loan) {
      this.#used -= permits;
    } else {
      const field = await loan.settledIn;
      if (field) await this.#ledger.refund(field, permits);
      this.#endPause();
    }
    this.#events.changed();
  }

  #endPause(): void {
    this.#pause?.unsubscribe();
    this.#pause = undefined;
  }

  readonly #onReply = (reply: Loan | number): void => {
    this.#isAsking = false;
    for (const outage of this.#told) outage.end();
    this.#told.clear();
    this.#failures = 0;
    if (typeof reply === 'number') {
      this.#wait(reply);
    } else {
      this.#loan = reply;
      this.#settling = after(this.#keepMs, this.#settleAndRest, { isBackground: true });
    }
    this.#events.changed();
  };

  readonly #onError = (cause: unknown): void => {
    this.#isAsking = false;
    const outage = this.#outage();
    if (outage) this.#told.add(outage);
    const delay = retryDelay(RETRY, cause, ++this.#failures, outage);
    if (delay === undefined) {
      this.#failures = 0;
      const message = `${this.#owner}: the rate limit on Redis cannot be had: ${messageOf(cause)}`;
      this.#events.failed(new LimiterError(message));
    } else {
      this.#wait(delay);
      this.#events.changed();
    }
  };

  #wait(ms: number): void {
    this.#pause = after(ms, () => {
      this.#pause = undefined;
      this.#events.changed();
    });
  }

  readonly #settleAndRest = (): void => {
    this.#settle();
    this.#events.changed();
  };

  #settle(): void {
    this.#settling?.unsubscribe();
    // If this fails, the whole loan counts until it runs out, which is safe.
    const loan = this.#loan;
    if (loan) loan.settledIn = this.#ledger.settle(loan, this.#used).catch(() => null);
    this.#loan = undefined;
    this.#used = 0;
  }
}
