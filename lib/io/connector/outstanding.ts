import { after, type Timer } from '../../base/clock.js';
import { MOST_BYTES } from '../../base/size.js';
import { Receipt, Stake } from '../../kernel/runs/receipt.js';
import type { Member } from '../../kernel/runs/run.js';

const LIMIT = 6 * MOST_BYTES;
/** The stages' own bounds keep lighter deliveries within the limit. */
const HEAVY = MOST_BYTES / 8;
const LOOK_MS = 10;

/** The bytes of a source's unfinished deliveries. Each stage's bound alone would add up in a long pipeline. */
export class Outstanding {
  readonly #member: Member;
  readonly #wake: () => void;
  #bytes = 0;
  #timer: Timer | undefined;

  constructor(member: Member, wake: () => void) {
    this.#member = member;
    this.#wake = wake;
  }

  /** With no queue anywhere, the records are in slots or batches that the user asked for. */
  get isFull(): boolean {
    if (this.#bytes < LIMIT) return false;
    if (![...this.#member.run.members].some(({ counters }) => counters.queued > 0)) return false;
    this.#timer ??= after(LOOK_MS, () => {
      this.#timer = undefined;
      this.#wake();
    });
    return true;
  }

  follow(receipt: Receipt | undefined, bytes: number): Receipt | undefined {
    if (bytes < HEAVY) return receipt;
    this.#bytes += bytes;
    const settle = (finished: boolean, wasApplied: boolean): void => {
      this.#bytes -= bytes;
      receipt?.settle(finished, wasApplied);
    };
    return receipt?.standIn(settle) ?? new Receipt(settle, Stake.none);
  }

  cancel(): void {
    this.#timer?.unsubscribe();
  }
}
