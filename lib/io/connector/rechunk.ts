import type { Subscriber } from 'rxjs';
import {
  either,
  LONGEST_DELAY_MS,
  milliseconds,
  oneOf,
  text,
  whole,
  type Rules,
} from '../../base/options.js';
import { roomFor } from '../../kernel/flow/inlet.js';
import type { Item } from '../../kernel/flow/item.js';
import type { Observation } from '../../kernel/meters/meter.js';
import type { Knobs } from '../../kernel/meters/watched.js';
import { BatchingStage } from '../../strategies/batching/batching-stage.js';
import { OpenBatch, type BatchLimits } from '../../strategies/batching/open-batch.js';

/** What every connector's source takes. */
export interface BatchSourceOptions {
  /** Its name in `stats()` and in errors. */
  readonly name?: string;
  /** Records in a batch. 1,000 by default. */
  readonly batchSize?: number;
}

/** What a source takes if its records may come slowly. */
export interface StreamSourceOptions extends BatchSourceOptions {
  /** A partial batch leaves after this much quiet. 1,000 by default; `null` is off. */
  readonly flushMs?: number | null;
  /** A partial batch leaves at this age. Five times `flushMs` by default; `null` is off. */
  readonly maxWaitMs?: number | null;
}

export const batchSourceRules: Rules<BatchSourceOptions> = { name: text, batchSize: whole(1) };

export const streamSourceRules: Rules<StreamSourceOptions> = {
  ...batchSourceRules,
  flushMs: either(milliseconds(), oneOf(null)),
  maxWaitMs: either(milliseconds(), oneOf(null)),
};

/** What a system hands over at once. It is finished when every batch with a part of it is. */
export interface Delivery<T> {
  readonly records: readonly T[];
  /** Asked once its last record is in a batch. If so, that batch leaves without waiting for more. */
  readonly endsBatch?: () => boolean;
}

/** Batches hold slices of deliveries, so the cost is for each delivery and not for each record. */
export class RechunkStage<T> extends BatchingStage<Delivery<T>, readonly T[], T> {
  /** Set by a connector whose broker knows it. */
  lag: (() => number | undefined) | undefined;
  #limits: BatchLimits;
  /** How much of the first waiting delivery is in batches already. */
  #offset = 0;

  constructor(subscriber: Subscriber<T[]>, name: string, options: StreamSourceOptions) {
    super(subscriber, { name, kind: 'source', room: roomFor(1) });
    const { batchSize = 1000, flushMs = 1000 } = options;
    const { maxWaitMs = flushMs && Math.min(5 * flushMs, LONGEST_DELAY_MS) } = options;
    this.#limits = {
      size: batchSize,
      waitMs: maxWaitMs ?? undefined,
      idleMs: flushMs ?? undefined,
    };
  }

  override observe(): Observation {
    return this.outlet.isBlocked ? super.observe() : { slots: 1, busy: 1 };
  }

  override detail(): { lag: number | undefined } {
    return { lag: this.hasInputEnded ? undefined : this.lag?.() };
  }

  knobs(): Knobs {
    const set = (size: number): void => {
      this.#limits = { ...this.#limits, size };
      this.flush();
    };
    return { size: { value: this.#limits.size, set } };
  }

  protected override enqueue(delivery: Item<Delivery<T>>): void {
    super.enqueue(delivery);
    // Users know of records, and not of deliveries.
    this.counters.received += delivery.value.records.length - 1;
  }

  protected fill(delivery: Item<Delivery<T>>): void {
    const { size } = this.#limits;
    const { records } = delivery.value;
    const slice = records.slice(this.#offset, this.#offset + size - this.openRecords);
    this.#offset += slice.length;
    if (slice.length > 0) {
      this.openRecords += slice.length;
      (this.open.get(null) ?? this.#openBatch()).add(slice, delivery.receipt?.claim());
      if (this.openRecords === size) this.flush();
    }
    if (this.#offset < records.length) return;
    if (delivery.value.endsBatch?.()) this.flush();
    this.#offset = 0;
    this.line.shift();
    delivery.receipt?.release();
    this.inlet.free(delivery);
  }

  override unfinished(): number {
    let records = super.unfinished() - this.line.size - this.#offset;
    for (const { value } of this.line) records += value.records.length;
    return records;
  }

  #openBatch(): OpenBatch<readonly T[]> {
    const batch = new OpenBatch<readonly T[]>(this.#limits, (slices, receipt) => {
      this.onClosed(null, joined(slices), receipt);
    });
    this.open.set(null, batch);
    return batch;
  }
}

// Array.prototype.flat is ten times slower, and concat(...slices) overflows the stack.
function joined<T>(slices: readonly (readonly T[])[]): T[] {
  const records: T[] = [];
  for (const slice of slices) for (const record of slice) records.push(record);
  return records;
}
