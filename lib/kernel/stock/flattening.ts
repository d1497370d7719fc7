// `mergeMap` and its family. A value's receipt is held until its inner Observable completes.
import { Fifo } from '../../base/fifo.js';
import { current, Relayed, type Origin } from '../runs/link.js';
import { Receipt } from '../runs/receipt.js';
import { partitioner } from '../runs/record-receipts.js';
import type { Anchor, Splitter } from '../runs/run.js';
import type { Cargo, Passed } from './cargo.js';
import { isEmptyByPause, Keeper, recordsIn } from './keeper.js';
import { objectionToDrop, scanned } from './passing.js';
import { apart, carry, chainFrom, Port, type Feeder, type Parcel } from './port.js';
import { refuseIfResumable } from './remembering.js';
import { inputsOf, type AnySubscriber } from './rxjs-internals.js';
import { isFromPromise } from './stack.js';

/** A batch counts as this many values at most, so that two may wait and a hundred may run. */
const HEAVIEST_QUEUED = 8;
const HEAVIEST_ACTIVE = 10;

const NOBODY = { sender: undefined, receipt: undefined };

const weightOf = (value: unknown, heaviest: number): number => Math.min(recordsIn(value), heaviest);

/** `mergeMap`, `concatMap`, `delay`, `merge` and the rest start their values in order. */
export class Flattening extends Keeper implements Feeder, Splitter {
  /** With no inner subscription, it has nothing queued either. */
  static override canJoinLate = (output: Port): boolean => inputsOf(output.subscriber).length < 2;

  isFlushing = false;
  override readonly onlySignals = false;
  /** How many inner Observables have been watched since the count of unknown operators was this. */
  watched = { inners: 0, unknowns: 0 };
  /** Told of each value that no source or stage has sent, before the operator sees it. */
  onStockValue: ((value: unknown) => void) | undefined = undefined;
  protected readonly waiting = new Fifo<Parcel>();
  /** In no order. A Set that changes this often doubles the cost of a record in garbage collection. */
  protected readonly running: Inner[] = [];
  /** Whether the latest batch gave several values. */
  hasSplit: boolean | undefined = undefined;
  #hasBlocked = false;
  #queued = 0;
  #active = 0;
  #depth = 0;
  #outerAnchor: Anchor | undefined = undefined;
  readonly #anchor = [...chainFrom(this)].find(({ anchor }) => anchor)?.anchor;
  #undrained: Anchor | undefined = undefined;

  constructor(subscriber: AnySubscriber, output: Port, name: string) {
    super(subscriber, output, name);
    output.feeder = this;
    const splitters = this.#anchor?.isInner ? undefined : this.#anchor?.member.run.splitters;
    if (splitters?.add(this)) subscriber.add(() => splitters.delete(this));
  }

  /** Until it is known, a run that can only end by a drain is careful. */
  get isSplitting(): boolean {
    return this.hasSplit ?? this.#anchor?.member.run.isEndless === true;
  }

  get isBehind(): boolean {
    return this.hasSplit === true && this.#hasBlocked;
  }

  override take(value: unknown): void {
    const { sender } = current;
    this.enter(value);
    if (sender === undefined || this.subscriber.closed) return;
    this.brake.weigh(value, weightOf(value, HEAVIEST_QUEUED));
    this.brake.check(sender, 'maxQueued', this.#queued);
    this.brake.check(sender, 'maxActive', this.#active);
    this.#hasBlocked = sender.isBlocked;
  }

  adopt(subscriber: AnySubscriber): Port | undefined {
    const parcel = this.waiting.shift();
    if (parcel === undefined) return undefined;
    const inner = new Inner(subscriber, this, parcel);
    inner.index = this.running.push(inner) - 1;
    this.#queued -= weightOf(parcel.value, HEAVIEST_QUEUED);
    this.#active += inner.weight;
    let anchor = this.#anchor ?? this.#outerAnchor;
    // A drain that cut the inner Observable short would pass its record off as finished.
    if (parcel.receipt?.stake) {
      anchor = inner.anchor = this.#undrained ??= undrained(anchor, parcel.sender);
    }
    if (this.isDriving) current.anchor = anchor;
    return inner;
  }

  emit(value: unknown): void {
    this.output.take(value);
  }

  /** An inner Observable has emitted. */
  relay(inner: Inner, parcel: Parcel): void {
    carry(inner, 'pass', parcel);
  }

  /** It is within a call that may subscribe to an inner Observable. */
  get isDriving(): boolean {
    return this.#depth > 0;
  }

  finish(inner: Inner, isDone: boolean): void {
    if (this.running[inner.index] !== inner) return;
    const last = this.running.pop() as Inner;
    if (last !== inner) this.running[(last.index = inner.index)] = last;
    this.#active -= inner.weight;
    if (isDone) inner.parcel.receipt?.release();
    else inner.parcel.receipt?.abandon();
  }

  /** Passes on a value or a completion. The user's function may be called, so nothing is current. */
  drive(port: Port, value: unknown, isCompletion: boolean): void {
    const { sender, receipt, fork, anchor } = current;
    const outerAnchor = this.#outerAnchor;
    this.#outerAnchor = anchor ?? outerAnchor;
    current.sender = current.receipt = current.fork = current.anchor = undefined;
    this.#depth++;
    try {
      if (isCompletion) port.passCompletion();
      else port.pass(value);
    } finally {
      this.#depth--;
      this.#outerAnchor = outerAnchor;
      current.sender = sender;
      current.receipt = receipt;
      current.fork = fork;
      current.anchor = anchor;
    }
    if (!isCompletion) return;
    this.brake.ease('maxQueued', this.#queued);
    this.brake.ease('maxActive', this.#active);
  }

  override get leadsToWork(): boolean {
    return true;
  }

  get unfinished(): number {
    const parcels = [...this.waiting, ...this.running.map(({ parcel }) => parcel)];
    return parcels.reduce((sum, { sender, value }) => sum + (sender ? recordsIn(value) : 0), 0);
  }

  protected enter(value: unknown): void {
    this.noteSender();
    // As when a Subject asks for the next page of a source.
    const isRequest = this.isSideInput && this.output.cargo.hasReceipts;
    const { sender, receipt } = isRequest ? NOBODY : current;
    if (sender === undefined) this.onStockValue?.(value);
    this.enqueue({ value, sender, receipt: receipt?.claim() });
    this.drive(this, value, false);
  }

  protected enqueue(parcel: Parcel): void {
    this.waiting.push(parcel);
    this.#queued += weightOf(parcel.value, HEAVIEST_QUEUED);
  }

  /** Lets go of the values that have not been started. */
  protected dropWaiting(isDone: boolean): void {
    this.#queued = 0;
    for (let parcel = this.waiting.shift(); parcel; parcel = this.waiting.shift()) {
      if (isDone) parcel.receipt?.release();
      else parcel.receipt?.abandon();
    }
  }

  protected abandon(): void {
    this.dropWaiting(false);
    for (const inner of [...this.running]) if (!inner.isEmitting) this.finish(inner, false);
  }
}

function undrained(anchor: Anchor | undefined, sender: Origin | undefined): Anchor | undefined {
  const member = anchor?.member ?? sender?.member;
  return member && { member, branch: anchor?.branch, isEnd: anchor?.isEnd, isInner: true };
}

/** The subscription to one value's inner Observable. The operators in that see no receipt. */
export class Inner extends Port {
  readonly parcel: Parcel;
  readonly weight: number;
  readonly operator: Flattening;
  /** Its place among those that run. */
  index = 0;
  isEmitting = false;
  #hasEmitted = false;
  #hasSplit = false;
  #relayed: Relayed | undefined = undefined;
  /** Set for a batch of several partitions, each of which has a watermark of its own. */
  readonly #claimFor: ((record: unknown) => Receipt) | undefined;

  constructor(subscriber: AnySubscriber, operator: Flattening, parcel: Parcel) {
    super(subscriber, operator.output, operator.name);
    this.operator = operator;
    this.parcel = parcel;
    this.#claimFor = parcel.receipt === undefined ? undefined : partitioner(parcel.receipt);
    // A group has no sender. To pause a source for one would stop the records that end it.
    this.weight = parcel.sender === undefined ? 0 : weightOf(parcel.value, HEAVIEST_ACTIVE);
  }

  override take(value: unknown): void {
    if (isEmptyByPause(value, this.operator.feeder?.windowSender) && !current.receipt) return;
    const outer =
      this.#claimFor === undefined ? this.parcel.receipt?.claim() : this.#claimFor(value);
    const inner = outer && this.isSideInput ? undefined : current.receipt?.claim();
    const receipt = outer && inner ? Receipt.gather([outer, inner]) : (outer ?? inner);
    const sender = this.#sender();
    if (this.#hasEmitted)
      this.#hasSplit = this.operator.hasSplit = Array.isArray(this.parcel.value);
    this.#hasEmitted = this.isEmitting = true;
    this.operator.relay(this, { value, sender, receipt });
    this.isEmitting = false;
    // The value has ended the output, as it does for `take`. Only a promise is known to have no more.
    if (this.operator.output.subscriber.closed) {
      this.operator.finish(this, outer !== undefined && isFromPromise());
    }
  }

  override complete(): void {
    const { operator, parcel } = this;
    this.feeder?.end?.();
    if (recordsIn(parcel.value) > 1 || !Array.isArray(parcel.value))
      operator.hasSplit = this.#hasSplit;
    const objection = this.#hasEmitted ? undefined : objectionToDrop(operator);
    if (objection !== undefined) operator.refuse(objection, parcel.receipt);
    // What it shares with others is drained, and may have ended it early.
    const mayBeCut = this.cargo.forks.length > 0 && parcel.sender?.member.isDraining === true;
    operator.finish(this, !mayBeCut);
    operator.drive(this, undefined, true);
  }

  /** Here the records of a window or group come back together, if it is this operator's value. */
  override forward(cargo: Cargo): Cargo {
    const isOwn = (port: Passed | undefined): boolean =>
      port !== undefined && (port === this.operator || isOwn(port.output));
    return { ...cargo, windows: cargo.windows.filter((window) => !isOwn(window)) };
  }

  /** Who to pause if the value finds no room. */
  #sender(): Origin | undefined {
    const [inner, outer] = [current.sender, this.parcel.sender];
    if (outer === undefined || inner === outer) return inner;
    // The first value is an answer. Later ones are pushed, as far as can be told.
    if (inner === undefined && (!this.#hasEmitted || this.operator.isDriving)) return outer;
    if (!this.#relayed || this.#relayed.inner !== inner) this.#relayed = new Relayed(inner, outer);
    return this.#relayed;
  }
}

export class MergeScan extends Flattening {
  override forward = scanned;

  override take(value: unknown): void {
    if (!refuseIfResumable(this)) super.take(value);
  }
}

/** `expand` emits a value as it starts it, and queues what the inner Observable gives. */
export class Expand extends Flattening {
  override emit(value: unknown): void {
    const { waiting } = this;
    // With a scheduler, a new value may overtake those that wait.
    if (!Object.is(waiting.first?.value, value)) {
      const parcels = [...waiting];
      const at = parcels.findIndex((parcel) => Object.is(parcel.value, value));
      waiting.replace([...parcels.splice(at, 1), ...parcels]);
    }
    const { sender, receipt } = waiting.first ?? {};
    carry(this.output, 'take', { value, sender, receipt: receipt?.claim() });
  }

  override relay(inner: Inner, parcel: Parcel): void {
    this.enqueue(parcel);
    this.drive(inner, parcel.value, false);
  }
}

/** `switchMap` and `exhaustMap` never queue: what they cancel or ignore was dropped. */
export class Switching extends Flattening {
  static override canJoinLate = Port.canJoinLate;

  override take(value: unknown): void {
    this.enter(value);
    apart(() => {
      this.dropWaiting(true);
      for (const inner of [...this.running]) if (inner.subscriber.closed) this.finish(inner, true);
    });
  }

  override objection(): string | undefined {
    return objectionToDrop(this);
  }
}

export class SwitchScan extends Switching {
  override forward = scanned;

  override take(value: unknown): void {
    if (!refuseIfResumable(this)) super.take(value);
  }
}
