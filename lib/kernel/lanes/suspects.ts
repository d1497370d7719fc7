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
  /** What was written, to be written again. */
  readonly value: unknown;
  readonly error: unknown;
  /** The error is more often a record's doing than the system's. */
  readonly isLikely: boolean;
  readonly receipt: Receipt | undefined;
  /** Missing for what has not failed, and only has to keep its place behind what has. */
  readonly reject: (() => Promise<void>) | undefined;
}

/** The sink that has the suspects. */
interface Court {
  fail(error: unknown): void;
  /** More records may come, and an outage of any length is waited out. */
  waitsOut(): boolean;
  /** Makes these the next to be written, and gives their items. */
  putBack(suspects: readonly Suspect[]): readonly object[];
}

/**
 * Tells a bad record from an outage by what becomes of the records after it. Suspects are held,
 * unacknowledged, while those are tried. If one is written, the suspects are rejected. If none is,
 * the run fails, and they come again.
 *
 * Where an outage is waited out, they go back into line instead of failing the run. The outage may
 * then end at any time, so they also get a last try before they are rejected.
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

  /** What the trial has shown of the system. The suspects go back once every lane has come to rest. */
  #verdict: 'up' | 'down' | undefined;
  readonly #lastTries = new Set<unknown>();
  #salvaging = 0;
  readonly #resting: (() => void)[] = [];

  constructor(private readonly court: Court) {}

  get areOnTrial(): boolean {
    return this.#areHeld || this.#lastTries.size > 0;
  }

  get waitsOut(): boolean {
    return this.court.waitsOut();
  }

  get areGoingBack(): boolean {
    return this.#verdict !== undefined;
  }

  get #areHeld(): boolean {
    return this.#held.length > 0;
  }

  /** An item's write is over. Says whether it was a suspect's last try. */
  closeCase(item: unknown): boolean {
    return this.#lastTries.delete(item);
  }

  /** Keeps a lane from its next item until the suspects of this one could be put before that. */
  async during<R>(salvage: () => Promise<R>): Promise<R> {
    this.#salvaging++;
    const result = await salvage();
    this.#salvaging--;
    if (this.areGoingBack) {
      await new Promise<void>((resolve) => {
        this.#resting.push(resolve);
        this.#awaitMore();
      });
    }
    return result;
  }

  begin(): number {
    this.#timer?.unsubscribe();
    this.#underWay++;
    return ++this.#turns;
  }

  /** Call it before `end` for a write that has succeeded. Says whether suspects will be written after it. */
  noteOvertaking(turn: number): boolean {
    if (!this.#followsHeld(turn) || !(this.areGoingBack || this.waitsOut)) return false;
    this.#verdict = 'up';
    return true;
  }

  /** A write that began earlier may only have outlasted the outage. */
  #followsHeld(turn: number): boolean {
    return this.#areHeld && turn > this.#heldAt.turn;
  }

  end(turn: number, isWritten: boolean): void {
    this.#underWay--;
    if (isWritten) {
      this.#hasWritten = true;
      this.#lastWritten = Math.max(this.#lastWritten, turn);
      if (this.#followsHeld(turn) && !this.areGoingBack) this.#rejectAll();
    }
    this.#awaitMore();
  }

  hold(suspect: Suspect): void {
    if (!this.#areHeld) this.#heldAt = { turn: this.#turns, time: steadyTime() };
    this.#held.push(suspect);
    const isOver =
      this.#held.length > MOST_HELD || steadyTime() - this.#heldAt.time > LONGEST_TRIAL_MS;
    if (isOver && this.waitsOut) this.#verdict ??= 'down';
    if (isOver && !this.areGoingBack) this.court.fail(suspect.error);
    else this.#awaitMore();
  }

  /** Decides with no more records to go by. Resolves once `onError` has had those that are bad. */
  async settle(): Promise<void> {
    this.#timer?.unsubscribe();
    if (this.waitsOut) {
      this.#putBack();
      return;
    }
    const [last, ...others] = this.#held.filter(({ turn }) => turn > this.#lastWritten);
    if (last && (others.length > 0 || !last.isLikely || !this.#hasWritten)) {
      this.court.fail(last.error);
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
    if (!this.#areHeld || this.#underWay > 0) return;
    this.#timer?.unsubscribe();
    if (!this.areGoingBack) this.#timer = after(PATIENCE_MS, () => void this.settle());
    else if (this.#salvaging === 0) this.#putBack();
  }

  #putBack(): void {
    const held = this.#held.splice(0);
    const isLastTry = this.#verdict === 'up';
    this.#verdict = undefined;
    for (const [at, item] of this.court.putBack(held).entries()) {
      if (isLastTry && held[at]?.reject) this.#lastTries.add(item);
    }
    for (const resolve of this.#resting.splice(0)) resolve();
  }

  #rejectAll(): void {
    for (const { reject, receipt } of this.#held.splice(0)) {
      this.#rejections = this.#rejections.then(reject).then(
        () => receipt?.release(),
        (error: unknown) => {
          receipt?.abandon();
          this.court.fail(error);
        },
      );
    }
  }
}
