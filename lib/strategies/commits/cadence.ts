import { wallTime } from '../../base/clock.js';
import type { Run } from '../../kernel/runs/run.js';

const INTERVAL_MS = 1000;
/** A run works this many times as long as a cut keeps it idle. */
const WORK_PER_STALL = 10;
/** How long a cut is put off for calls that are slow now. */
const LONGEST_WAIT_MS = 30_000;

/**
 * When a busy run is cut. A cut waits for the slowest call under way while the other slots stand
 * empty, so cuts are rarer where calls are slow.
 */
export class Cadence {
  readonly #run: Run;
  #since: number | undefined;
  /** How long the last cut kept the run idle, and the age of the oldest call seen since. */
  #stallMs = 0;
  #slowestMs = 0;
  #lookedAt = 0;

  constructor(run: Run) {
    this.#run = run;
  }

  get overdueMs(): number {
    return Math.max(0, wallTime() - (this.#since ?? Infinity) - INTERVAL_MS);
  }

  get hasSlowCalls(): boolean {
    return Math.max(this.#stallMs, this.#slowestMs) >= INTERVAL_MS;
  }

  /** There is work to commit. */
  isDue(): boolean {
    const now = wallTime();
    for (const { watched } of this.#run.members) {
      this.#slowestMs = Math.max(this.#slowestMs, now - (watched.hooks.slowest?.()?.since ?? now));
    }
    const forSlowCalls = Math.min(WORK_PER_STALL * this.#slowestMs, LONGEST_WAIT_MS);
    const interval = Math.max(INTERVAL_MS, WORK_PER_STALL * this.#stallMs, forSlowCalls);
    return now - (this.#since ??= now) >= interval;
  }

  beginCut(): void {
    this.#stallMs = 0;
    this.#lookedAt = wallTime();
    this.#since ??= this.#lookedAt;
  }

  /** The cut is still waiting. */
  noteWait(): void {
    let busiest = 0;
    for (const { counters } of this.#run.members) {
      busiest = Math.max(busiest, Math.min(1, counters.active / counters.concurrency));
    }
    const now = wallTime();
    this.#stallMs += (now - this.#lookedAt) * (1 - busiest);
    this.#lookedAt = now;
  }

  endCut(): void {
    this.#since = undefined;
    this.#slowestMs = 0;
  }
}
