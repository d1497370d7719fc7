// Operators that emit each value once, later and in order.
import type { Origin } from '../runs/link.js';
import type { Receipt } from '../runs/receipt.js';
import { Holder, isJoinable } from './holder.js';

class Queueing extends Holder {
  /** A value that it queued unseen would put the receipts out of step. */
  static override canJoinLate = (): boolean => false;

  collect(_value: unknown, parts: Receipt[]): void {
    this.move(1, parts);
  }
}

/** What is left when the other input ends has no partner, and is not acknowledged. */
export class Zip extends Queueing {
  static override fits = isJoinable;
  protected override readonly needsLaterValues = true;

  override collect(value: unknown, parts: Receipt[]): void {
    super.collect(value, parts);
    this.brake.ease('maxQueued', this.load);
  }

  protected override checkRoom(sender: Origin): void {
    this.brake.check(sender, 'maxQueued', this.load);
  }
}

export class ObserveOn extends Queueing {
  override collect(value: unknown, parts: Receipt[]): void {
    super.collect(value, parts);
    this.brake.ease('maxActive', this.load);
  }

  protected override checkRoom(sender: Origin): void {
    this.brake.check(sender, 'maxActive', this.load);
  }
}

export class SkipLast extends Queueing {
  protected override readonly needsLaterValues = true;

  /** What is last at a drain is not the last of the input. */
  protected override isSpent(isFlushing: boolean): boolean {
    return isFlushing && !this.isDraining;
  }
}
