// Operators that keep only an input's latest value. The one that it replaces was dropped.
import type { Receipt } from '../runs/receipt.js';
import { Holder, isJoinable } from './holder.js';
import { portOf } from './hooks.js';
import { objectionToDrop, Signal } from './passing.js';
import { inputsOf } from './rxjs-internals.js';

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

  /** A drain does not wait for the signal that would send the value, but gives it. */
  override passCompletion(): void {
    const inputs = this.isDraining && this.size > 0 ? inputsOf(this.output.subscriber) : [];
    for (const port of inputs.map(portOf)) {
      if (port instanceof Signal && port.name === this.name) port.subscriber.next(undefined);
    }
    super.passCompletion();
  }

  protected override isSpent(isFlushing: boolean): boolean {
    return isFlushing;
  }
}

/** A value that `throttle` does not emit as its duration or its input ends, it never will. */
export class Throttle extends Latest {
  override signalled(): void {
    this.drop(this.size);
  }
}

/** `combineLatest`, `forkJoin` and the other inputs of `withLatestFrom` use a value many times. */
export class Combining extends Latest {
  static override fits = isJoinable;
  override readonly pacesEmissions = false;
  protected override readonly needsLaterValues = true;

  override collect(_value: unknown, parts: Receipt[]): void {
    this.copy(parts);
  }

  protected override isSpent(isFlushing: boolean): boolean {
    return this.fresh === 0 || (isFlushing && !this.isDraining);
  }
}
