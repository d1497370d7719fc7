import { after, wallTime, type Timer } from '../../base/clock.js';

// Sources stop first. The stages then usually run dry, which is cheaper than stopping them full.
const SOURCE_TURN_MS = 8;
const STAGE_TURN_MS = 12;
const FIRST_STRIDE = 16;
const LONGEST_STRIDE = 128;

/**
 * Notices when a run has kept the event loop to itself, which instant handlers would do for ever.
 *
 * A timer is set as the work begins. If it is overdue and still has not fired, producers wait for
 * it, which costs no idle time. Virtual time stands still during work, so marble tests never wait.
 */
export class Turn {
  /** How many steps of work to take before asking again. Reading the clock costs as much as one. */
  stride = FIRST_STRIDE;
  #beganAt = 0;
  #lookedAt = 0;
  #timer: Timer | undefined;
  #waiting: (() => void)[] = [];

  isOver(forSource: boolean): boolean {
    const now = wallTime();
    const isQuick = now === this.#lookedAt;
    this.stride = isQuick ? Math.min(2 * this.stride, LONGEST_STRIDE) : Math.ceil(this.stride / 8);
    this.#lookedAt = now;
    if (!this.#timer) this.#begin();
    return Math.abs(now - this.#beganAt) >= (forSource ? SOURCE_TURN_MS : STAGE_TURN_MS);
  }

  /** Only for a caller that `isOver` has just told to wait. */
  onNext(resume: () => void): void {
    this.#waiting.push(resume);
  }

  dispose(): void {
    if (this.#waiting.length > 0) return;
    this.#timer?.unsubscribe();
    this.#timer = undefined;
  }

  #begin(): void {
    this.#beganAt = wallTime();
    this.#timer = after(0, () => {
      const waiting = this.#waiting;
      this.#waiting = [];
      this.#timer = undefined;
      if (waiting.length > 0) this.#begin();
      for (const resume of waiting) resume();
    });
  }
}
