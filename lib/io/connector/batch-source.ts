import type { Subscriber } from 'rxjs';
import { Fifo } from '../../base/fifo.js';
import { LONGEST_DELAY_MS } from '../../base/options.js';
import type { Held } from '../../kernel/flow/item.js';
import type { Receipt } from '../../kernel/runs/receipt.js';
import { Source } from '../../kernel/flow/source.js';
import type { Knobs } from '../../kernel/meters/watched.js';
import { OpenBatch, type BatchLimits } from '../../strategies/batching/open-batch.js';
import { streamSourceOptions, type StreamSourceOptions } from './options.js';

/** What a system hands over at once. It is finished when every batch with a part of it is. */
export interface Delivery<T> {
  readonly records: readonly T[];
  /** Asked once its last record is in a batch. If so, that batch leaves without waiting for more. */
  readonly endsBatch?: () => boolean;
}

/**
 * Reads deliveries, one ahead, and emits batches of one size. Batches hold slices of deliveries, so
 * the cost is for each delivery and not for each record.
 */
export class BatchSource<T, D extends Delivery<T>> extends Source<D, T[]> {
  #limits: BatchLimits;
  #delivery: Held<D> | undefined;
  /** How much of the delivery is in batches already. */
  #offset = 0;
  #open: OpenBatch<readonly T[]> | undefined;
  #openRecords = 0;
  readonly #closed = new Fifo<Held<T[]>>();

  constructor(subscriber: Subscriber<T[]>, name: string, options: StreamSourceOptions) {
    super(subscriber, name);
    const { batchSize: size = streamSourceOptions.batchSize.default } = options;
    const { flushMs = streamSourceOptions.flushMs.default } = options;
    const { maxWaitMs = flushMs && Math.min(5 * flushMs, LONGEST_DELAY_MS) } = options;
    this.#limits = { size, waitMs: maxWaitMs ?? undefined, idleMs: flushMs ?? undefined };
  }

  knobs(): Knobs {
    const set = (size: number): void => {
      this.#limits = { ...this.#limits, size };
      this.#open?.close();
    };
    return { size: { value: this.#limits.size, set } };
  }

  override unfinished(): number {
    let records = this.#openRecords + (this.#delivery?.value.records.length ?? 0) - this.#offset;
    for (const { value } of this.#closed) records += value.length;
    return records + super.unfinished();
  }

  override stop(): void {
    const held = [...this.#closed, this.#delivery];
    this.#open?.abandon();
    this.#closed.replace([]);
    this.#open = this.#delivery = undefined;
    this.#openRecords = this.#offset = 0;
    for (const one of held) one?.receipt?.abandon();
    super.stop();
  }

  protected override get canTake(): boolean {
    // What `stop` hands back frees the place, and its `nack` wakes the source.
    return this.#delivery === undefined && !this.outlet.isStopped;
  }

  protected override take(value: D, receipt: Receipt | undefined): void {
    this.outlet.member.counters.received += value.records.length;
    this.#delivery = { value, receipt };
    this.outlet.shareEventLoop();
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

  #fill({ value: { records, endsBatch }, receipt }: Held<D>): void {
    const { size } = this.#limits;
    const slice = records.slice(this.#offset, this.#offset + size - this.#openRecords);
    this.#offset += slice.length;
    if (slice.length > 0) {
      this.#openRecords += slice.length;
      (this.#open ??= new OpenBatch(this.#limits, this.#onClosed)).add(slice, receipt?.claim());
      if (this.#openRecords === size) this.#open.close();
    }
    if (this.#offset < records.length) return;
    if (endsBatch?.()) this.#open?.close();
    this.#offset = 0;
    this.#delivery = undefined;
    receipt?.release();
  }

  readonly #onClosed = (slices: (readonly T[])[], receipt?: Receipt): void => {
    // Array.prototype.flat is ten times slower, and concat(...slices) overflows the stack.
    const value: T[] = [];
    for (const slice of slices) for (const record of slice) value.push(record);
    this.#closed.push({ value, receipt });
    this.#open = undefined;
    this.#openRecords = 0;
    this.wake();
  };
}
