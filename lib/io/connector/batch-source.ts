import type { Subscriber } from 'rxjs';
import { Fifo } from '../../base/fifo.js';
import type { Key } from '../../base/key.js';
import { LONGEST_DELAY_MS } from '../../base/options.js';
import { MOST_BYTES, Scale } from '../../base/size.js';
import type { Held } from '../../kernel/flow/item.js';
import type { SourceInput } from '../../kernel/flow/reader.js';
import type { Admitted, CommitHooks } from '../../kernel/runs/commits.js';
import { Receipt } from '../../kernel/runs/receipt.js';
import { splittable, type Slice } from '../../kernel/runs/record-receipts.js';
import { MOST_LINKS, type Trace } from '../../kernel/runs/tracing.js';
import { Source, type SourceHooks } from '../../kernel/flow/source.js';
import type { Knobs } from '../../kernel/meters/watched.js';
import { OpenBatch, type BatchLimits } from '../../strategies/batching/open-batch.js';
import { noteSourceParts } from '../../strategies/scheduler/source-parts.js';
import { streamSourceOptions, type StreamSourceOptions } from './options.js';
import { Outstanding } from './outstanding.js';
import { Pace } from './pace.js';
import { PartialAcks, type AckPart } from './partial-acks.js';

/** What a system hands over at once. It is finished when every batch with a part of it is. */
export interface Delivery<T> {
  readonly records: readonly T[];
  /** The W3C header that the record at this index has come with. Asked only in a run that has a `tracer`. */
  readonly traceparentAt?: (index: number) => unknown;
  /** Asked once its last record is in a batch. If so, that batch leaves without waiting for more. */
  readonly endsBatch?: () => boolean;
  /** Names its partition for `scheduled`, which makes one part of each partition of a batch. */
  readonly batchPart?: Key;
}

/** What a connector may add to the hooks of `pull`. */
export interface DeliveryHooks<D> extends Omit<SourceHooks<D>, 'traceparent'>, CommitHooks<D> {
  /**
   * Acknowledges some of a delivery's records, by their indexes, when its others take long or are
   * given up. `ack` or `nack` still follows for the whole. A failure is ignored.
   */
  readonly ackPart?: AckPart<D>;
  /** Whether the record at this index has met `onError` already, and so is left out. */
  readonly isRejected?: (delivery: D, index: number) => boolean;
}

/** In a run that has a tracer, the headers of the messages that `decoder` has made some records of. */
export const traceparents = new WeakMap<readonly unknown[], readonly unknown[]>();

type PartSlice<T> = Slice<T> & { readonly partition: Key };

const sizeOf = ({ records }: Delivery<unknown>): number => records.length;

const isSplit = ({ onFinished, partitions, traces }: Slice<unknown>): boolean =>
  (onFinished ?? traces) !== undefined || (partitions?.length ?? 0) > 0;

/** Reads deliveries, one ahead, and emits batches, which hold slices of them. */
export class BatchSource<T, D extends Delivery<T>> extends Source<D, T[]> {
  #limits: BatchLimits;
  #delivery: Held<D> | undefined;
  /** Those of its records that go on, and who to tell of each that finishes. */
  #records: readonly T[] = [];
  #onFinished: Slice<T>['onFinished'];
  #traces: readonly Trace[] | undefined;
  #close: (() => unknown) | undefined;
  /** What each of its records weighs. */
  readonly #weights: number[] = [];
  /** How much of the delivery is in batches already. */
  #offset = 0;
  #open: OpenBatch<PartSlice<T>> | undefined;
  #openSize = 0;
  #openRecords = 0;
  readonly #closed = new Fifo<Held<T[]>>();
  readonly #scale = new Scale();
  readonly #outstanding = new Outstanding(this.member, this.wake.bind(this));
  readonly #pace = new Pace(() => this.outlet.member.run);
  #partialAcks: PartialAcks<D> | undefined;

  constructor(subscriber: Subscriber<T[]>, name: string, options: StreamSourceOptions) {
    super(subscriber, name);
    const { batchSize: size = streamSourceOptions.batchSize.default } = options;
    const { flushMs = streamSourceOptions.flushMs.default } = options;
    const { maxWaitMs = flushMs && Math.min(5 * flushMs, LONGEST_DELAY_MS) } = options;
    this.#limits = { size, waitMs: maxWaitMs ?? undefined, idleMs: flushMs ?? undefined };
  }

  /** How many records to ask the system for now. */
  get wanted(): number {
    return this.#pace.readSize(this.#limits.size);
  }

  /** `open` is called again after a rollback. */
  openWith(open: () => { readonly input: SourceInput<D>; readonly hooks: DeliveryHooks<D> }): void {
    this.open(() => {
      const { input, hooks } = open();
      this.#partialAcks = hooks.ackPart && new PartialAcks(hooks.ackPart);
      const own = { ...hooks, ...this.#partialAcks?.around(hooks), sizeOf };
      let closing: Promise<unknown> | undefined;
      this.#close = () => (closing ??= Promise.resolve().then(own.close));
      return { input, hooks: { ...own, close: own.close && this.#close } };
    });
  }

  position(partition: string): Promise<string | undefined> {
    return this.account?.position?.(partition) ?? Promise.resolve(undefined);
  }

  refresh(): Promise<void> {
    return this.account?.refresh() ?? Promise.resolve();
  }

  get hasStore(): boolean {
    return this.account?.hasStore ?? false;
  }

  protected override closeToReopen(): unknown {
    return this.#close?.();
  }

  knobs(): Knobs {
    const set = (size: number): void => {
      this.#limits = { ...this.#limits, size };
      this.#open?.close();
    };
    return { size: { value: this.#limits.size, set } };
  }

  override unfinished(): number {
    let records = this.#openRecords + (this.#delivery ? this.#records.length : 0) - this.#offset;
    for (const { value } of this.#closed) records += value.length;
    return records + super.unfinished();
  }

  override stop(): void {
    const held = [...this.#closed, this.#delivery];
    this.#open?.abandon();
    this.#outstanding.cancel();
    this.#closed.replace([]);
    this.#open = this.#delivery = undefined;
    this.#openRecords = this.#offset = 0;
    for (const one of held) one?.receipt?.abandon();
    super.stop();
  }

  protected override get canTake(): boolean {
    // What `stop` hands back frees the place, and its `nack` wakes the source.
    return this.#delivery === undefined && !this.outlet.isStopped && !this.#outstanding.isFull;
  }

  protected override take(value: D, receipt: Receipt | undefined, admitted?: Admitted<D>): void {
    const { repeats } = admitted ?? {};
    const { isRejected } = this.hooks as DeliveryHooks<D>;
    const goesOn = (_: T, at: number): boolean => !repeats?.has(at) && !isRejected?.(value, at);
    const records = (repeats ?? isRejected) ? value.records.filter(goesOn) : value.records;
    // With records left out, an index in a batch is no longer one in the delivery.
    const onFinished = records.length === value.records.length ? admitted?.onFinished : undefined;
    const acks = this.hasStore ? undefined : this.#partialAcks;
    this.outlet.member.counters.received += records.length;
    this.#records = records;
    this.#traces = this.#tracesOf(value)?.filter((_, at) => goesOn(value.records[at] as T, at));
    this.#onFinished = acks ? acks.note.bind(acks, value) : onFinished;
    let bytes = 0;
    for (let at = 0; at < records.length; at++) {
      bytes += this.#weights[at] = this.#scale.weigh(records[at]);
    }
    this.#delivery = { value, receipt: this.#outstanding.follow(receipt, bytes) };
    this.#pace.noteRead(records.length, bytes);
    this.outlet.shareEventLoop();
  }

  /** The records that came without a trace share that of their reading. */
  #tracesOf({ records, traceparentAt }: D): Trace[] | undefined {
    const { tracing } = this.member.run;
    let own: Trace | undefined;
    const traceAt = (at: number) =>
      tracing?.traceOf(traceparentAt?.(at) ?? traceparents.get(records)?.[at]) ??
      (own ??= tracing?.newTrace(this.member.label));
    return tracing && records.map((_, at) => traceAt(at) as Trace);
  }

  override flushOwn(): void {
    this.#open?.close();
  }

  // Nothing is filled while there is no room, or a slow sink would make batches time out half full.
  protected override passOn(all: boolean): boolean {
    while (this.outlet.hasRoom) {
      const batch = this.#closed.shift();
      if (batch) this.outlet.emit(batch.value, batch.receipt);
      else if (this.#delivery) this.#fill(this.#delivery);
      else if (all && this.#open) this.#open.close();
      else break;
    }
    return !this.#delivery && !this.#open && this.#closed.size === 0;
  }

  #fill({ value: delivery, receipt }: Held<D>): void {
    const [records, { endsBatch }] = [this.#records, delivery];
    if (this.#offset < records.length) this.#addSlice(receipt, delivery.batchPart);
    if (this.#offset < records.length) return;
    if (endsBatch?.()) this.#open?.close();
    this.#offset = 0;
    this.#delivery = undefined;
    receipt?.release();
  }

  #addSlice(receipt: Receipt | undefined, partition: Key): void {
    if (!this.#open) this.#openSize = this.#pace.batchSize(this.#limits.size);
    const open = (this.#open ??= new OpenBatch(this.#limits, this.#onClosed));
    const offset = this.#offset;
    const end = Math.min(this.#records.length, offset + this.#openSize - this.#openRecords);
    while (this.#offset < end && open.weight < MOST_BYTES) {
      open.weight += this.#weights[this.#offset++] as number;
    }
    const records = this.#records.slice(offset, this.#offset);
    this.#openRecords += records.length;
    const traces = this.#traces?.slice(offset, this.#offset);
    const claim = receipt?.claim();
    open.add(
      {
        records,
        offset,
        partition,
        partitions: receipt?.partitions,
        traces,
        onFinished: this.#onFinished,
      },
      traces ? Receipt.traced(claim, [...new Set(traces)].slice(0, MOST_LINKS)) : claim,
    );
    if (this.#openRecords === this.#openSize || open.weight >= MOST_BYTES) open.close();
  }

  readonly #onClosed = (slices: PartSlice<T>[], whole?: Receipt): void => {
    // Array.prototype.flat is ten times slower, and concat(...slices) overflows the stack.
    const value = new Array<T>(this.#openRecords);
    let at = 0;
    for (const { records } of slices) for (const record of records) value[at++] = record;
    if (slices[0]?.partition !== undefined) noteSourceParts(value, slices, this.member.run);
    const receipt = whole && slices.some(isSplit) ? splittable(value, slices, whole) : whole;
    this.#closed.push({ value, receipt });
    this.#pace.noteBatch(value.length);
    this.#open = undefined;
    this.#openRecords = 0;
    this.wake();
  };
}
