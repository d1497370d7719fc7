/** Below this, a handler waited for nothing. */
const SHORTEST_MS = 0.001;

/** What the attempts at one concurrency came to. */
export class Round {
  attempts = 0;
  /** Those that are measured. */
  successes = 0;
  /** Those that this concurrency can be blamed for. */
  failures = 0;
  readonly #setAt: number;
  #toSkip: number;
  #beganAt: number;
  #elapsedMs = 0;
  #whileFull = 0;
  #ms = 0;
  #logs = 0;
  #squaredLogs = 0;

  /** The first `toSkip` successes still show the load of the round before. */
  constructor(
    readonly concurrency: number,
    now: number,
    toSkip: number,
    private readonly usualVariance = 0,
  ) {
    this.#setAt = this.#beganAt = now;
    this.#toSkip = toSkip;
  }

  add(ms: number, hasFailed: boolean, active: number, now: number): void {
    this.attempts++;
    if (hasFailed) {
      if (now - ms >= this.#setAt && active <= this.concurrency) this.failures++;
    } else if (this.#toSkip > 0) {
      this.#toSkip--;
      this.#beganAt = now;
    } else {
      const log = Math.log(Math.max(ms, SHORTEST_MS));
      this.successes++;
      if (active >= this.concurrency) this.#whileFull++;
      this.#elapsedMs = now - this.#beganAt;
      this.#ms += ms;
      this.#logs += log;
      this.#squaredLogs += log * log;
    }
  }

  /** The mean of logarithms, which a few very slow attempts do not sway. */
  get logLatency(): number {
    return this.#logs / this.successes;
  }

  get variance(): number {
    return Math.max(0, this.#squaredLogs / this.successes - this.logLatency ** 2);
  }

  /** The standard error of `logLatency`. A shared queue hides variance, so the usual is a floor. */
  get noise(): number {
    return Math.sqrt(Math.max(this.variance, this.usualVariance) / this.successes);
  }

  /** A slot's time for each success, with failures and waits for a retry, a permit or room. */
  get logSlotTime(): number {
    return Math.log(Math.max((this.concurrency * this.#elapsedMs) / this.successes, SHORTEST_MS));
  }

  /** Much of its slots' time is missing from the latency of successes. */
  get hasHiddenWaits(): boolean {
    return this.concurrency * this.#elapsedMs > 1.25 * this.#ms;
  }

  get wasFull(): boolean {
    return this.#whileFull >= this.successes / 2;
  }
}
