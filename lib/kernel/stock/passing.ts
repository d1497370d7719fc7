// Operators that keep no value, and those that no receipt can pass.
import type { Cargo } from './cargo.js';
import { apart, Port } from './port.js';
import { dropAfterScan, UNSHARED_PARTITION } from './refusals.js';

/** `filter` and its like: what is not passed on was dropped. */
export class Filtering extends Port {
  /** It is one half of a `partition`, so what it drops is meant for the other. */
  isHalf = false;
  /** Whether another filter of the same Observable lets other values through. */
  hasCounterpart: (() => boolean) | undefined = undefined;

  override objection(): string | undefined {
    const { isUnstored, forks } = this.cargo;
    const readsAlone = isUnstored && forks.length === 0 && !this.isDropping;
    const isHalf = readsAlone && (this.isHalf || this.hasCounterpart?.() === true);
    return isHalf ? UNSHARED_PARTITION : objectionToDrop(this);
  }
}

/** Behind `scan`, a dropped value may stand for records that have yet to be written. */
export function objectionToDrop({ cargo, isDropping, name }: Port): string | undefined {
  return cargo.isScanned && !isDropping ? dropAfterScan(name) : undefined;
}

export const scanned = (cargo: Cargo): Cargo => ({ ...cargo, isScanned: true });

/** The input that only tells an operator when, as the notifier of `takeUntil` or `buffer` does. */
export class Signal extends Port {
  override readonly onlySignals = true;

  override take(value: unknown): void {
    if (this.isSideInput) {
      apart(() => {
        this.pass(value);
      });
    } else {
      this.pass(value);
    }
  }

  override complete(): void {
    this.feeder?.end?.();
    apart(() => {
      this.passCompletion();
    });
  }

  override onward(): Iterable<Port> {
    return [];
  }
}

/** The rule for operators that are refused wherever there are receipts. */
export const refusing = (problem: string): typeof Port =>
  class Refusing extends Port {
    static override fits = (): boolean => true;

    override take(value: unknown): void {
      if (!this.refuse(problem)) this.pass(value);
    }

    override objection(): string {
      return problem;
    }
  };
