import { Fifo } from '../../base/fifo.js';
import { current, type Origin } from '../runs/link.js';
import { Receipt } from '../runs/receipt.js';
import type { Run } from '../runs/run.js';
import { isEmptyArray, Keeper, recordsIn } from './keeper.js';
import { Signal } from './passing.js';
import { apart, carry, chainFrom, isUnfed, stretchFrom, type Feeder, type Port } from './port.js';
import type { AnySubscriber } from './rxjs-internals.js';

interface Entry {
  readonly receipt: Receipt | undefined;
  readonly records: number;
}

/**
 * An input whose values leave within what the operator emits later, as those of a buffer do.
 * A subclass says which of the held receipts go with each emission.
 */
export abstract class Holder extends Keeper {
  readonly #held = new Fifo<Entry>();
  /** How many records it holds, and how many of them have not been in any emission. */
  protected load = 0;
  protected fresh = 0;
  /** Emissions stop, or come empty, once this input is paused. */
  readonly pacesEmissions: boolean = true;
  /** No time and no signal makes it let a value go, but only another value. */
  protected readonly needsLaterValues: boolean = false;
  /** It is within a call of the operator's, which may subscribe to a duration. */
  isBusy = false;
  protected readonly outflow: Outflow;
  #isSpare: boolean | undefined = undefined;
  #cargoSeen = this.cargo;

  constructor(subscriber: AnySubscriber, output: Port, name: string) {
    super(subscriber, output, name);
    this.outflow = output.feeder instanceof Outflow ? output.feeder : new Outflow(output);
    this.outflow.holders.push(this);
  }

  /** The operator is emitting `value`. Puts a claim into `parts` for each record that is in it. */
  abstract collect(value: unknown, parts: Receipt[]): void;

  /** The operator is completing. Whether what it still holds was dropped, and not cut off. */
  protected isSpent?(isFlushing: boolean): boolean;

  /** A value has entered, so the sender may have to be paused. */
  protected checkRoom?(sender: Origin): void;

  /** Whether the pause of its source is all that this emission shows. */
  isIdle?(value: unknown): boolean;

  /** The duration that a value began has ended. */
  signalled?(): void;

  override take(value: unknown): void {
    const { sender, receipt } = current;
    if ((sender ?? receipt) !== undefined && this.isSideInput) {
      apart(() => {
        this.take(value);
      });
      return;
    }
    this.noteSender();
    const records = recordsIn(value);
    const isSpare = this.isSpare;
    this.#held.push({ receipt: isSpare ? undefined : receipt?.claim(), records });
    this.load += records;
    this.fresh += records;
    current.receipt = undefined;
    this.isBusy = true;
    try {
      this.pass(value);
    } finally {
      this.isBusy = false;
      current.receipt = receipt;
    }
    if (sender === undefined || isSpare || this.subscriber.closed || !this.checkRoom) return;
    this.brake.weigh(value, records);
    this.checkRoom(sender);
  }

  /** All that comes here is written, or is left to another branch, and nothing after it writes. */
  get isSpare(): boolean {
    if (this.#cargoSeen !== this.cargo) this.#isSpare = undefined;
    const { isStored, isUnstored, isBranch } = (this.#cargoSeen = this.cargo);
    return (this.#isSpare ??=
      (isBranch && this.onlySignals) || (isStored && !isUnstored && !this.leadsToWork));
  }

  get unfinished(): number {
    return this.isSpare ? 0 : this.fresh;
  }

  get waitsForMore(): boolean {
    return this.needsLaterValues && this.hasReceipts;
  }

  protected get hasReceipts(): boolean {
    return [...this.#held].some(({ receipt }) => receipt !== undefined);
  }

  protected get size(): number {
    return this.#held.size;
  }

  protected get isDraining(): boolean {
    return this.sender?.member.run.isDraining ?? false;
  }

  end(isFlushing: boolean): void {
    if (this.isSpent?.(isFlushing)) this.drop(this.size);
  }

  /** The oldest `count` values leave with this emission. */
  protected move(count: number, parts: Receipt[]): void {
    for (let left = count; left > 0; left--) {
      const entry = this.#held.shift();
      if (entry === undefined) break;
      this.load -= entry.records;
      if (entry.receipt !== undefined) parts.push(entry.receipt);
    }
    this.fresh = Math.min(this.fresh, this.load);
  }

  /** All values are in this emission, and may be in a later one too. */
  protected copy(parts: Receipt[]): void {
    for (const { receipt } of this.#held) if (receipt) parts.push(receipt.claim());
    this.fresh = 0;
  }

  /** The oldest `count` values will be in no more emissions. */
  protected drop(count: number): void {
    const parts: Receipt[] = [];
    this.move(count, parts);
    for (const receipt of parts) receipt.release();
  }

  protected abandon(): void {
    for (const { receipt } of this.#held) receipt?.spoil();
    this.drop(this.size);
  }
}

/** For the inputs of an operator such as `zip`, which share their output. */
export const isJoinable = (output: Port | undefined): boolean =>
  isUnfed(output) || output?.feeder instanceof Outflow;

/** The output of an operator whose inputs are holders. */
class Outflow implements Feeder {
  readonly holders: Holder[] = [];
  isFlushing = false;
  isEmitting = false;
  readonly #output: Port;

  constructor(output: Port) {
    this.#output = output;
    output.feeder = this;
  }

  emit(value: unknown): void {
    if (this.holders[0]?.isIdle?.(value) && !this.isFlushing) return;
    const parts = current.receipt ? [current.receipt.claim()] : [];
    let { sender } = current;
    current.depth++;
    this.isEmitting = true;
    try {
      for (const holder of this.holders) {
        holder.collect(value, parts);
        if (holder.pacesEmissions) sender ??= holder.sender;
      }
      if (parts.length === 0 && isEmptyArray(value)) this.#emitEmpty(value, sender);
      else carry(this.#output, 'take', { value, sender, receipt: Receipt.gather(parts) });
    } finally {
      this.isEmitting = false;
      current.depth--;
    }
  }

  /**
   * A store takes a value with no receipt for one that cannot come again, and so cannot redo a commit.
   * An empty buffer holds no record, whatever is made of it, so it gets a receipt that says that.
   */
  #emitEmpty(value: unknown, sender: Origin | undefined): void {
    const send = (receipt?: Receipt): void => {
      carry(this.#output, 'take', { value, sender, receipt });
    };
    const commits = this.isFlushing ? undefined : this.#commitsFor(sender);
    if (commits) commits.admit(send, true);
    else send();
  }

  #commitsFor(sender: Origin | undefined): Run['commits'] {
    const { member } = this.#output.home ?? {};
    if (!member?.run.commits?.stats || !member.drains) return undefined;
    // Within a record's work, it must not wait for a cut.
    if ([...chainFrom(this.#output)].some(({ anchor }) => anchor?.isInner)) return undefined;
    // A cut can flush only a holder that has met a sender.
    const mayStick = !sender && [...stretchFrom(this.#output)].some((one) => one instanceof Holder);
    return mayStick ? undefined : member.run.commits;
  }

  adopt(subscriber: AnySubscriber): Port | undefined {
    const holder = this.holders.find(({ isBusy }) => isBusy);
    return holder && new Duration(subscriber, holder);
  }

  end(): void {
    for (const holder of this.holders) holder.end(this.isFlushing);
  }
}

/** What `debounce`, `audit` and `throttle` subscribe to for a value. */
class Duration extends Signal {
  readonly #holder: Holder;

  constructor(subscriber: AnySubscriber, holder: Holder) {
    super(subscriber, holder.output, holder.name);
    this.#holder = holder;
  }

  override take(value: unknown): void {
    this.#holder.isBusy = true;
    super.take(value);
    this.#holder.isBusy = false;
    this.#holder.signalled?.();
  }
}
