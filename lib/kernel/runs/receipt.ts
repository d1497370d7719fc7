/**
 * Counts the claims on one value from a source. When the last claim is given up, the source learns
 * whether every holder finished its work.
 */
export class Receipt {
  /** How often it has been claimed. It shows whether a value was taken up on its way. */
  claimed = 0;
  /** For a batch as its source sent it: gives what claims it for each record in turn. */
  split: ((batch: readonly unknown[]) => ((record: unknown) => Receipt) | undefined) | undefined =
    undefined;
  #claims = 1;
  #finished = true;
  readonly #settle: (finished: boolean) => void;

  /** `isForTiming` says that no source waits for it, so it may go where a real one may not. */
  constructor(
    settle: (finished: boolean) => void,
    readonly isForTiming = false,
  ) {
    this.#settle = settle;
  }

  /** One receipt that stands for several, taking over a claim on each. */
  static gather(parts: readonly Receipt[]): Receipt | undefined {
    if (parts.length < 2) return parts[0];
    const settle = (finished: boolean): void => {
      for (const part of parts) part.settle(finished);
    };
    return new Receipt(
      settle,
      parts.every((part) => part.isForTiming),
    );
  }

  /** Whoever asks has the only claim, and nobody has given up. */
  get isSole(): boolean {
    return this.#claims === 1 && this.#finished;
  }

  claim(): this {
    this.claimed++;
    this.#claims++;
    return this;
  }

  /** Gives up a claim because the work is done. */
  release(): void {
    if (--this.#claims === 0) this.#settle(this.#finished);
  }

  /** Some of its work will never be done, so the value is never acknowledged. */
  spoil(): void {
    this.#finished = false;
  }

  /** Gives up a claim with the work undone. */
  abandon(): void {
    this.spoil();
    this.release();
  }

  settle(finished: boolean): void {
    if (finished) this.release();
    else this.abandon();
  }
}
