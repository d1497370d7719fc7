import { after, type Timer } from '../../base/clock.js';

const FIRST_LOOK_MS = 4;
const SLOWEST_LOOK_MS = 1000;

/** While a read waits, asks again and again whether its system first needs acknowledgements. */
export class StarvationWatch {
  /** As of the last answer, during the read under way. */
  isStarved = false;
  readonly #isStarved: () => PromiseLike<boolean> | boolean;
  readonly #relieve: () => void;
  #timer: Timer | undefined;

  constructor(isStarved: () => PromiseLike<boolean> | boolean, relieve: () => void) {
    this.#isStarved = isStarved;
    this.#relieve = relieve;
  }

  start(delayMs = FIRST_LOOK_MS): void {
    const look = async (): Promise<void> => {
      // An outage is for the read to report.
      const isStarved = await Promise.resolve()
        .then(this.#isStarved)
        .catch(() => false);
      if (this.#timer !== timer) return;
      this.start(Math.min(1.5 * delayMs, SLOWEST_LOOK_MS));
      this.isStarved = isStarved;
      if (isStarved) this.#relieve();
    };
    const timer = (this.#timer = after(delayMs, () => void look()));
  }

  stop(): void {
    this.#timer?.unsubscribe();
    this.#timer = undefined;
    this.isStarved = false;
  }
}
