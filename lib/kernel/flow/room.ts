import { wallTime } from '../../base/clock.js';
import { MOST_BYTES, Scale } from '../../base/size.js';

/** How much work may wait in a stage, so that a drain ends soon. */
const AHEAD_MS = 2000;
const FASTEST_GROWTH = 4;
/**
 * While the stages after it are only filling up, any stage looks fast. So in an endless run, what
 * one holds is at most this share of all that it has passed on.
 */
export const SHARE_OF_PASSED = 1 / 16;

/** How much an inlet takes before it pauses its producers. */
export interface Room {
  readonly capacity: number;
  /** An array weighs its length, but within these. Anything else weighs 1. */
  readonly heaviest: number;
  readonly lightest?: number;
  /** A source reads again only at half the load, since pausing it for each record is slow. */
  readonly mayRunLow?: boolean;
  /** No user chose it, so it is full at `MOST_BYTES` too. */
  readonly countsBytes?: boolean;
  /** If set, this much is open at first, and later what the stage gets through in `AHEAD_MS`. */
  readonly openAtFirst?: number;
}

/** Room for `prefetch` items if given, or else for up to `records` records or a few batches. */
export function roomFor(prefetch: number | undefined, records = 16, batches = 2): Room {
  if (prefetch !== undefined) return { capacity: prefetch, heaviest: 1 };
  const heaviest = Math.ceil(records / batches);
  return { capacity: records, heaviest, countsBytes: true, openAtFirst: records };
}

/** For a stage that needs all its room however slow it is, to see past a busy key or branch. */
export const atAnyPace = (room: Room): Room => ({ ...room, openAtFirst: undefined });

/** What each item takes of one inlet's room, and how much of that room is open now. */
export class Allowance {
  open: number;
  /** The inlet has paused a producer since the last review, so its pace was the stage's own. */
  wasFull = false;
  readonly #most: number;
  readonly #heaviest: number;
  readonly #lightest: number;
  readonly #scale: Scale | undefined;
  #freed = 0;
  #passed = Infinity;
  #reviewAt: number;
  #reviewedAt: number;

  constructor({ capacity, heaviest, lightest = 1, countsBytes, openAtFirst }: Room) {
    this.open = openAtFirst ?? capacity;
    this.#most = capacity;
    this.#heaviest = heaviest;
    this.#lightest = lightest;
    this.#scale = countsBytes ? new Scale() : undefined;
    this.#reviewAt = openAtFirst === undefined ? Infinity : 2;
    this.#reviewedAt = openAtFirst === undefined ? 0 : wallTime();
  }

  weightOf(value: unknown): number {
    const count = Array.isArray(value)
      ? Math.min(Math.max(value.length, this.#lightest), this.#heaviest)
      : 1;
    const share = (this.#scale?.weigh(value) ?? 0) * this.#most;
    return share <= MOST_BYTES * count ? count : Math.ceil(share / MOST_BYTES);
  }

  free(weight: number): void {
    if ((this.#freed += weight) >= this.#reviewAt) this.#review();
  }

  /** Until its pace is known. Only a drain ends an endless run, and one may come at once. */
  startLow(): void {
    if (this.#reviewAt === Infinity) return;
    this.open = this.#reviewAt = 1;
    this.#passed = 0;
  }

  widen(): void {
    this.open = Math.min(2 * this.open, this.#most);
  }

  #review(): void {
    const now = wallTime();
    const paced = Math.ceil((this.#freed * AHEAD_MS) / Math.max(now - this.#reviewedAt, 1));
    const earned = Math.ceil((this.#passed += this.#freed) * SHARE_OF_PASSED);
    if (this.wasFull) this.open = Math.min(paced, earned, FASTEST_GROWTH * this.open, this.#most);
    // A fast stage looks at the clock seldom.
    this.#reviewAt = paced > 100 * this.open ? FASTEST_GROWTH * this.open : this.open;
    this.#reviewedAt = now;
    this.#freed = 0;
    this.wasFull = false;
  }
}
