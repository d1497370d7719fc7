const REST_MS = 1000;
/** A slow server gets this many times as long to itself as it took to answer. */
const REST_FACTOR = 3;
const LONGEST_REST_MS = 10_000;

/** Repeats `round`, which must not reject: one at a time, and not at all in a hidden tab. */
export class Poller {
  readonly #round: () => Promise<void>;
  #timer: ReturnType<typeof setTimeout> | undefined;
  #isBusy = false;
  #isOwed = false;

  constructor(round: () => Promise<void>) {
    this.#round = round;
    document.addEventListener('visibilitychange', this.now);
  }

  /** Starts a round at once, or as soon as the present one is over. */
  readonly now = (): void => {
    clearTimeout(this.#timer);
    this.#isOwed = this.#isBusy;
    if (!this.#isBusy && !document.hidden) void this.#run();
  };

  async #run(): Promise<void> {
    const began = performance.now();
    this.#isBusy = true;
    await this.#round();
    this.#isBusy = false;
    const rest = Math.min(REST_FACTOR * (performance.now() - began), LONGEST_REST_MS);
    this.#timer = setTimeout(this.now, this.#isOwed ? 0 : Math.max(rest, REST_MS));
  }
}
