import { after } from '../../../base/clock.js';

/** Wakes those who wait for something to change. */
export class Bell {
  readonly #waiting = new Set<() => void>();

  readonly ring = (): void => {
    for (const wake of this.#waiting) wake();
  };

  /** Until it rings, or at most `ms`. */
  wait(ms?: number): Promise<void> {
    return new Promise((resolve) => {
      const wake = (): void => {
        timer?.unsubscribe();
        this.#waiting.delete(wake);
        resolve();
      };
      const timer = ms === undefined ? undefined : after(ms, wake);
      this.#waiting.add(wake);
    });
  }
}
