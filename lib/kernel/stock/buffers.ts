// Operators that emit many values in one.
import { SluiceError } from '../../base/errors.js';
import { current, type Origin } from '../runs/link.js';
import { Stake, type Receipt } from '../runs/receipt.js';
import type { Run } from '../runs/run.js';
import type { Cargo, Window } from './cargo.js';
import { Holder } from './holder.js';
import { isEmptyByPause, sharesSourceWithSibling } from './keeper.js';
import { scanned } from './passing.js';
import { drainedWhole, noSubscriber, wholeInput } from './refusals.js';
import { refuseIfResumable } from './remembering.js';
import { interceptsCompletion, rehearse, timersOn, type AnyOperator } from './rxjs-internals.js';

/** `buffer` and `bufferWhen`: all that came since the last emission is in the next. */
export class Gathering extends Holder {
  collect(_buffer: unknown, parts: Receipt[]): void {
    this.move(this.size, parts);
    this.brake.ease('maxBuffered', 0);
  }

  override isIdle(buffer: unknown): boolean {
    return isEmptyByPause(buffer, this.sender);
  }

  protected override checkRoom(sender: Origin): void {
    this.brake.check(sender, 'maxBuffered', this.fresh);
  }
}

/** A buffer is the latest values. If buffers may overlap, a value is held until one omits it. */
abstract class Sliding extends Holder {
  protected abstract mayOverlap(length: number): boolean;

  collect(buffer: unknown, parts: Receipt[]): void {
    const { length } = buffer as unknown[];
    const mayOverlap = this.mayOverlap(length);
    this.drop(this.size - length);
    if (mayOverlap) this.copy(parts);
    else this.move(length, parts);
    this.brake.ease('maxBuffered', 0);
  }

  protected override isSpent(isFlushing: boolean): boolean {
    return isFlushing;
  }
}

const FILLER = Symbol('filler');
const REHEARSED = 1000;

export class BufferCount extends Sliding {
  /** The operator itself, where it can be had. */
  operator: AnyOperator | undefined = undefined;
  #overlaps: boolean | undefined = undefined;
  #hasStride: boolean | undefined = undefined;
  #kept = 0;
  #isFilling = false;
  #hasFillers = false;

  /** Buffers that overlap or leave gaps are windows and not batches, so a cut must not shorten them. */
  override get waitsForMore(): boolean {
    const { operator } = this;
    this.#hasStride ??= operator && rehearse(operator, REHEARSED).flat().length !== REHEARSED;
    return (this.#hasStride === true || this.#overlaps === true) && this.hasReceipts;
  }

  /** RxJS lets a buffer go only when it is full, so this fills it, and `isIdle` takes that out again. */
  flush(): void {
    if (this.isSpare || this.size === 0) return;
    if (this.sender?.member.run.commits?.isCutting && this.waitsForMore) return;
    this.#isFilling = this.#hasFillers = true;
    // What is emitted may make room, and new records must not come between the fillers.
    current.depth++;
    try {
      while (this.size > 0 && !this.subscriber.closed) this.pass(FILLER);
    } finally {
      current.depth--;
      this.#isFilling = false;
      this.#kept = 0;
    }
  }

  override isIdle(buffer: unknown): boolean {
    if (!this.#hasFillers) return false;
    const values = buffer as unknown[];
    let kept = 0;
    for (const value of values) if (value !== FILLER) values[kept++] = value;
    values.length = kept;
    if (kept === 0) this.drop(this.size);
    return kept === 0;
  }

  protected mayOverlap(length: number): boolean {
    if (this.#overlaps !== undefined || this.outflow.isFlushing) return this.#overlaps ?? true;
    if (this.#isFilling) return true;
    // Without the operator, the second buffer shows it: it repeats a value of the first, or not.
    if (this.operator) this.#overlaps = rehearse(this.operator, length).length > 1;
    else if (this.#kept > 0) this.#overlaps = this.size - this.#kept < length;
    this.#kept = Math.min(this.size, length);
    return this.#overlaps ?? true;
  }
}

export class BufferTime extends Sliding {
  readonly #opensByTimer = timersOn(this.output.subscriber) > 1;

  override take(value: unknown): void {
    // It opens its next buffer only after it has emitted, and loses what comes back meanwhile.
    if (this.outflow.isEmitting && !this.#opensByTimer) this.refuse(noSubscriber(this.name));
    super.take(value);
  }

  /** Records that fell between two buffers are let go only by an emission. */
  override isIdle(buffer: unknown): boolean {
    return this.size === 0 && isEmptyByPause(buffer, this.sender);
  }

  protected mayOverlap(): boolean {
    return this.#opensByTimer;
  }

  protected override checkRoom(sender: Origin): void {
    this.brake.check(sender, 'maxBuffered', this.fresh);
  }
}

export class Pairwise extends Holder {
  protected override readonly needsLaterValues = true;

  collect(_pair: unknown, parts: Receipt[]): void {
    this.move(this.size - 1, parts);
    this.copy(parts);
  }

  /** After a drain the last record has to come again, for its pair with the next. */
  protected override isSpent(isFlushing: boolean): boolean {
    return isFlushing && !this.isDraining;
  }
}

/** `last`, `every` and the like answer for a whole input, so that must be a window which closes. */
export class Whole extends Holder {
  /** If not, only receipts pile up in it. */
  protected readonly keepsValues: boolean = false;
  #hasAnswered = false;
  /** Set if that run's store would resume the input after what has come here. */
  #resumed: Run | undefined = undefined;

  override get waitsForMore(): boolean {
    return this.#window?.closes === 'by count' && this.hasReceipts;
  }

  override take(value: unknown): void {
    if (!this.#window) {
      if (current.receipt?.stake === Stake.commit && !this.mayLetGo) {
        this.#resumed ??= (this.home ?? current.sender)?.member.run;
      }
      if (!this.refuse(wholeInput(this.name))) this.pass(value);
    } else if (this.keepsValues || current.receipt?.stake) {
      super.take(value);
    } else {
      this.noteSender();
      this.pass(value);
    }
  }

  override complete(): void {
    if (this.#resumed?.isDraining) this.#resumed.fail(new SluiceError(drainedWhole(this.name)));
    else super.complete();
  }

  collect(_answer: unknown, parts: Receipt[]): void {
    this.#hasAnswered = true;
    this.copy(parts);
  }

  override objection(): string | undefined {
    return this.#window ? undefined : wholeInput(this.name);
  }

  override waitsForItsSource(): boolean {
    return this.#window !== undefined && sharesSourceWithSibling(this.#window);
  }

  protected override checkRoom(sender: Origin): void {
    if (this.#window?.closes !== 'by count') this.brake.check(sender, 'maxBuffered', this.fresh);
  }

  protected override isSpent(): boolean {
    return this.#hasAnswered;
  }

  get #window(): Window | undefined {
    return this.cargo.windows.findLast(({ closes }) => closes !== 'never');
  }
}

export class ToArray extends Whole {
  protected override readonly keepsValues = true;
}

/** One line of RxJS subscribes for both `scan` and `reduce`. `scan` keeps no value back. */
export class Folding extends Whole {
  override take(value: unknown): void {
    if (!this.#isScan) super.take(value);
    else if (!refuseIfResumable(this, 'scan')) this.pass(value);
  }

  override objection(): string | undefined {
    return this.#isScan ? undefined : super.objection();
  }

  override forward(cargo: Cargo): Cargo {
    return this.#isScan ? scanned(cargo) : cargo;
  }

  get #isScan(): boolean {
    return !interceptsCompletion(this.subscriber);
  }
}
