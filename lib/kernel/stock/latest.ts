// Operators that keep only an input's latest value. The one that it replaces was dropped.
import type { Receipt } from '../runs/receipt.js';
import { Holder, isJoinable } from './holder.js';
import { objectionToDrop } from './passing.js';

/** `debounce`, `audit` and `sample`. */
export class Latest extends Holder {
  override take(value: unknown): void {
    this.drop(this.size);
    super.take(value);
  }

  collect(_value: unknown, parts: Receipt[]): void {
    this.move(1, parts);
  }

  override objection(): string | undefined {
    return objectionToDrop(this);
  }

  /** But for a drain, it would have been emitted. */
  protected override isSpent(isFlushing: boolean): boolean {
    return isFlushing && !this.isDraining;
  }
}

/** A value that `throttle` does not emit as its duration or its input ends, it never will. */
export class Throttle extends Latest {
  override signalled(): void {
    this.drop(this.size);
  }

  protected override isSpent(isFlushing: boolean): boolean {
    return isFlushing;
  }
}

/** `combineLatest`, `forkJoin` and the other inputs of `withLatestFrom` use a value many times. */
export class Combining extends Latest {
  static override fits = isJoinable;
  override readonly pacesEmissions = false;

  override collect(_value: unknown, parts: Receipt[]): void {
    this.copy(parts);
  }

  protected override isSpent(isFlushing: boolean): boolean {
    return this.fresh === 0 || super.isSpent(isFlushing);
  }
}
