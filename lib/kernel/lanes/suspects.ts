import { after, steadyTime, type Timer } from '../../base/clock.js';
import type { Receipt } from '../runs/receipt.js';

/** With this many failures in a row, or failures for this long, the system is down. */
const MOST_HELD = 25;
const LONGEST_TRIAL_MS = 30_000;
/** How long to wait for another record. A source may send none until these are acknowledged. */
const PATIENCE_MS = 1000;

/** A record whose write has failed in a way that may be its own fault, or an outage. */
export interface Suspect {
  /** What `begin` gave for its write. */
  readonly turn: number;
  readonly error: unknown;
  /** The error is more often a record's doing than the system's. */
  readonly isLikely: boolean;
  readonly receipt: Receipt | undefined;
  readonly reject: () => Promise<void>;
}

/**
 * Tells a bad record from an outage by what becomes of the records after it. Suspects are held,
 * unacknowledged, while those are tried. If one is written, the suspects are rejected. If none is,
 * the run fails, and they come again.
 */
export class Suspects {
  #held: Suspect[] = [];
  #heldAt = { turn: 0, time: 0 };
  #turns = 0;
  #lastWritten = 0;
  /** Since a record was last rejected with no later one to go by. */
  #hasWritten = false;
  #underWay = 0;
  #timer: Timer | undefined;
  #rejections: Promise<unknown> = Promise.resolve();

  constructor(private readonly fail: (error: unknown) => void) {}

  get areHeld(): boolean {
    return this.#held.length > 0;
  }

  begin(): number {
    this.#timer?.unsubscribe();
    this.#underWay++;
    return ++this.#turns;
  }

  end(turn: number, isWritten: boolean): void {
    this.#underWay--;
    if (isWritten) {
      this.#hasWritten = true;
      this.#lastWritten = Math.max(this.#lastWritten, turn);
      // One that began earlier may only have outlasted the outage.
      if (this.areHeld && turn > this.#heldAt.turn) this.#rejectAll();
    }
    this.#awaitMore();
  }

  hold(suspect: Suspect): void {
    if (!this.areHeld) this.#heldAt = { turn: this.#turns, time: steadyTime() };
    this.#held.push(suspect);
    const isOver =
      this.#held.length > MOST_HELD || steadyTime() - this.#heldAt.time > LONGEST_TRIAL_MS;
    if (isOver) this.fail(suspect.error);
    else this.#awaitMore();
  }

  /** Decides with no more records to go by. Resolves once `onError` has had those that are bad. */
  async settle(): Promise<void> {
    this.#timer?.unsubscribe();
    const [last, ...others] = this.#held.filter(({ turn }) => turn > this.#lastWritten);
    if (last && (others.length > 0 || !last.isLikely || !this.#hasWritten)) {
      this.fail(last.error);
      return;
    }
    // So an outage costs one dead letter at most.
    if (last) this.#hasWritten = false;
    this.#rejectAll();
    await this.#rejections;
  }

  cancel(): void {
    this.#timer?.unsubscribe();
    for (const { receipt } of this.#held.splice(0)) receipt?.abandon();
  }

  #awaitMore(): void {
    if (!this.areHeld || this.#underWay > 0) return;
    this.#timer?.unsubscribe();
    this.#timer = after(PATIENCE_MS, () => void this.settle());
  }

  #rejectAll(): void {
    for (const { reject, receipt } of this.#held.splice(0)) {
      this.#rejections = this.#rejections.then(reject).then(
        () => receipt?.release(),
        (error: unknown) => {
          receipt?.abandon();
          this.fail(error);
        },
      );
    }
  }
}
