import { Receipt } from '../runs/receipt.js';
import type { Member } from '../runs/run.js';
import { attemptHook } from './attempt-hook.js';
import type { SourceHooks } from './source-hooks.js';

/** Calls a source's `ack` or `nack` once for each item that it has read. */
export class Acks<T> {
  /** Items that have had neither call yet. */
  unsettled = 0;
  /** Calls that are under way, and how many may be before reading pauses. */
  pending = 0;
  mostPending = 1000;
  /** The source has an `ack`. */
  areWanted = false;
  #ack: SourceHooks<T>['ack'] = undefined;
  #nack: SourceHooks<T>['nack'] = undefined;
  readonly #member: Member;
  readonly #fail: (error: unknown) => void;
  readonly #onEnd: () => void;

  /** `onEnd` follows each call. */
  constructor(member: Member, fail: (error: unknown) => void, onEnd: () => void) {
    this.#member = member;
    this.#fail = fail;
    this.#onEnd = () => {
      this.pending--;
      onEnd();
    };
  }

  use({ ack, nack, maxPendingAcks = 1000 }: SourceHooks<T>): void {
    this.#ack = ack;
    this.#nack = nack;
    this.areWanted = ack !== undefined;
    this.mostPending = maxPendingAcks;
  }

  receiptFor(item: T): Receipt {
    this.unsettled++;
    return new Receipt((finished) => {
      this.settle(item, finished);
    });
  }

  /** Acknowledges an item, but not before its changes are stored. */
  settle(item: T, finished: boolean): void {
    const { run, drains } = this.#member;
    if (finished && drains && this.areWanted) run.afterCommit(this.call.bind(this, item));
    else this.call(item, finished);
  }

  call(item: T, finished: boolean): void {
    const ack = this.#ack;
    const nack = this.#nack;
    if (ack === undefined) return;
    this.unsettled--;
    this.pending++;
    attemptHook(() => (finished ? ack(item) : nack?.(item)), this.#fail, this.#onEnd);
  }
}
