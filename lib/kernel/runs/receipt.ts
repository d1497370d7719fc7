import { MOST_LINKS, type Trace } from './tracing.js';

/** What is at stake if a value cannot be followed: nothing, a commit that covers it, or an acknowledgement. */
export const Stake = { none: 0, commit: 1, ack: 2 } as const;
export type Stake = (typeof Stake)[keyof typeof Stake];

/** `wasApplied` says that the value has changed state, or rows that wait for a commit. */
export type Settle = (finished: boolean, wasApplied: boolean, receipt: Receipt) => void;

const NOWHERE: readonly object[] = [];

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
  /** Set by a stage whose work on the value is part of the next commit. */
  wasApplied = false;
  /** Tells apart the receipts that share a `Settle`. */
  index = 0;
  #claims = 1;
  #finished = true;
  readonly #settle: Settle;

  /** `partitions` are those that its records come from, in a run that has commits, and `traces` theirs in one that has a tracer. */
  constructor(
    settle: Settle,
    readonly stake: Stake = Stake.ack,
    readonly partitions = NOWHERE,
    readonly traces: readonly Trace[] = NOWHERE,
  ) {
    this.#settle = settle;
  }

  /** One receipt that stands for several, taking over a claim on each. */
  static gather(parts: readonly Receipt[]): Receipt | undefined {
    if (parts.length < 2) return parts[0];
    let { stake, partitions, traces } = parts[0] as Receipt;
    for (const part of parts) {
      if (part.stake > stake) stake = part.stake;
      if (part.partitions !== partitions) partitions = union(partitions, part.partitions);
      if (part.traces !== traces && traces.length < MOST_LINKS) traces = union(traces, part.traces);
    }
    const settle: Settle = (finished, wasApplied) => {
      for (const part of parts) part.settle(finished, wasApplied);
    };
    return new Receipt(settle, stake, partitions, traces);
  }

  /** Takes over a claim on `receipt`, if there is one. */
  static traced(receipt: Receipt | undefined, traces: readonly Trace[]): Receipt {
    const settle: Settle = (finished, wasApplied) => receipt?.settle(finished, wasApplied);
    return new Receipt(settle, receipt?.stake ?? Stake.none, receipt?.partitions, traces);
  }

  /** A receipt that stands in for this one, and has to settle a claim on it. */
  standIn(settle: Settle): Receipt {
    return new Receipt(settle, this.stake, this.partitions, this.traces);
  }

  /** Whoever asks has the only claim, and nobody has given up. */
  get isSole(): boolean {
    return this.#claims === 1 && this.#finished && !this.wasApplied;
  }

  claim(): this {
    this.claimed++;
    this.#claims++;
    return this;
  }

  /** Gives up a claim because the work is done. */
  release(): void {
    if (--this.#claims === 0) this.#settle(this.#finished, this.wasApplied, this);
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

  settle(finished: boolean, wasApplied = false): void {
    this.wasApplied ||= wasApplied;
    if (finished) this.release();
    else this.abandon();
  }
}

const union = (known: readonly object[], more: readonly object[]): readonly object[] =>
  more.every((one) => known.includes(one)) ? known : [...new Set([...known, ...more])];
