/** Work that is quicker than these allow is not worth the cost of following it. */
const MOST_MOVES_IN_A_MS = 50;
const MOST_LAPS_IN_A_TICK = 4000;
const HOT_LOOP = 0.5;

/** Node has it. Browsers do not. */
export const loopTimes = (): { active: number; idle: number } | undefined =>
  (performance as Partial<typeof performance>).eventLoopUtilization?.();

/** Shared by all runs, so that none takes another's work for its own. */
let activeAtLastLap = 0;

/**
 * Finds the work that timing a call cannot see: after an `await`, or in a stock operator. While the
 * event loop is hot and items are few, each step of the run is a lap, and the loop's work since the
 * last lap is put down to the step that ends it.
 */
export class Profiler {
  #lapsLeft = 0;

  get isOn(): boolean {
    return this.#lapsLeft > 0;
  }

  /** Decides, from what the last `ms` were like, whether to follow the next tick. */
  review(ms: number, activeMs: number, moves: number): void {
    const isWorthIt = activeMs > HOT_LOOP * ms && moves < MOST_MOVES_IN_A_MS * ms;
    this.#lapsLeft = isWorthIt ? MOST_LAPS_IN_A_TICK : 0;
    this.lap();
  }

  lap(): number {
    if (!this.isOn) return 0;
    this.#lapsLeft--;
    const before = activeAtLastLap;
    activeAtLastLap = loopTimes()?.active ?? 0;
    return activeAtLastLap - before;
  }
}
