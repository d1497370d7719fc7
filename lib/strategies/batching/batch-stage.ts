import type { Observable, Subscriber, Subscription } from 'rxjs';
import { after, wallTime, type Timer } from '../../base/clock.js';
import { Fifo } from '../../base/fifo.js';
import { keyFrom, type Key } from '../../base/key.js';
import { checkArgument, whole } from '../../base/options.js';
import { MOST_BYTES, Scale } from '../../base/size.js';
import { roomFor } from '../../kernel/flow/room.js';
import { Item, type Held } from '../../kernel/flow/item.js';
import { isolated } from '../../kernel/runs/link.js';
import type { Receipt } from '../../kernel/runs/receipt.js';
import { Stage, type StageOptions } from '../../kernel/flow/stage.js';
import type { Knobs, WaitingItems } from '../../kernel/meters/watched.js';
import { OpenBatch } from './open-batch.js';

export interface BatchOptions<T> extends StageOptions {
  /** The most records in a batch. 1,000 by default. */
  readonly size?: number;
  /** A batch leaves this long after its first record. 1,000 unless `everyMs` is set; `null` is off. */
  readonly maxWaitMs?: number | null;
  /** Batches leave on a fixed beat, counted from subscription. */
  readonly everyMs?: number;
  /** A batch leaves this long after its latest record. */
  readonly idleMs?: number;
  /** The most bytes in a batch. A larger record leaves alone. About 4 MiB by default. */
  readonly maxBytes?: number;
  /** A record's bytes. By default its own length if binary, or its UTF-8 length as text or JSON. */
  readonly sizeOf?: (record: T) => number;
  /** Keeps one open batch for each key. */
  readonly key?: (record: T) => Key;
  /** With this many batches open, a new key makes the oldest leave. 1,000 by default. */
  readonly maxKeys?: number;
  /** All open batches leave each time this emits. */
  readonly flushOn?: Observable<unknown>;
}

/** In the open batches of all keys together, unless `maxBytes` is set. */
const MOST_OPEN_BYTES = 4 * MOST_BYTES;

/** Of the one batch that is open without `key`. A Map finds a number fastest. */
const ONLY_KEY = 0;

const bytesRule = whole(0, Number.MAX_SAFE_INTEGER);

export class BatchStage<T> extends Stage<T, T[]> {
  readonly #line = new Fifo<Item<T>>();
  /** By key, oldest first. */
  readonly #open = new Map<Key, OpenBatch<T>>();
  #openRecords = 0;
  #openBytes = 0;
  readonly #closed = new Fifo<Item<T[]>>();
  readonly #name: string;
  readonly #options: BatchOptions<T>;
  readonly #startedAt = wallTime();
  readonly #scale = new Scale();
  #beat: Timer | undefined;
  #size: number;
  readonly #requests: Subscription | undefined;

  constructor(
    subscriber: Subscriber<T[]>,
    options: BatchOptions<T>,
    room = roomFor(options.prefetch),
  ) {
    const { name = 'batch', flushOn } = options;
    super(subscriber, { name, room });
    this.#name = name;
    this.#options = options;
    this.#size = options.size ?? 1000;
    this.#requests = flushOn?.subscribe({
      next: () => {
        isolated(() => {
          this.#onSignal();
        });
      },
      error: (error: unknown) => {
        this.error(error);
      },
    });
  }

  knobs(): Knobs {
    const set = (size: number): void => {
      this.#size = size;
      // An open batch has its size built in.
      this.#flush();
    };
    return { size: { value: this.#size, set } };
  }

  flush(): void {
    const { commits } = this.outlet.member.run;
    if (this.#options.everyMs === undefined || commits?.isCutting) this.#flush();
  }

  /** A cut flushes it, so cuts keep to its beat. */
  setsPace(): boolean {
    const { everyMs, flushOn } = this.#options;
    return (everyMs ?? flushOn) !== undefined && this.#open.size > 0;
  }

  waiting(): WaitingItems {
    return this.waitingIn(this.#line);
  }

  override unfinished(): number {
    return super.unfinished() + this.#openRecords;
  }

  // In the usual case nothing waits and nothing can throw, so a record passes the line by.
  takeAtOnce(value: T, receipt: Receipt | undefined): boolean {
    const { key, maxBytes, sizeOf } = this.#options;
    if (key !== undefined || maxBytes !== undefined || sizeOf !== undefined) return false;
    if (!this.outlet.hasRoom || !this.beginWork()) return false;
    this.#add(value, receipt, ONLY_KEY, this.#scale.weigh(value));
    this.endWork();
    return true;
  }

  protected enqueue(item: Item<T>): void {
    this.#line.push(item);
  }

  // Nothing is filled while there is no room, or a slow sink would make batches time out half full.
  protected work(): void {
    while (this.outlet.hasRoom) {
      const batch = this.#closed.shift();
      if (batch) this.outlet.emit(batch.value, batch.receipt);
      else if (this.#line.first) this.#fill(this.#line.first);
      else if (this.hasInputEnded && this.#open.size > 0) this.#flush();
      else return;
    }
  }

  protected isEmpty(): boolean {
    return !this.#line.first && !this.#closed.first && this.#open.size === 0;
  }

  protected held(): Iterable<Held> {
    return [...this.#line, ...this.#closed];
  }

  protected override cancel(): void {
    this.#requests?.unsubscribe();
    this.#beat?.unsubscribe();
    for (const batch of this.#open.values()) batch.abandon();
  }

  #flush(): void {
    for (const batch of [...this.#open.values()]) batch.close();
  }

  /** With a store, the cut flushes, so that the records on their way here go with the batch. */
  #onSignal(): void {
    const { commits } = this.outlet.member.run;
    if (!commits?.stats) this.#flush();
    else if (this.#open.size > 0) commits.cutNow();
  }

  #closeOldest(): void {
    this.#open.values().next().value?.close();
  }

  #fill(item: Item<T>): void {
    const { key: keyOf } = this.#options;
    const key = keyOf ? keyFrom(this.#name, keyOf(item.value)) : ONLY_KEY;
    const bytes = this.#bytesOf(item.value);
    this.#line.shift();
    this.#add(item.value, item.receipt, key, bytes);
    this.inlet.free(item);
  }

  #add(record: T, receipt: Receipt | undefined, key: Key, bytes: number): void {
    const { maxBytes = MOST_BYTES, maxKeys = 1000 } = this.#options;
    let batch = this.#open.get(key);
    if (batch === undefined || batch.weight + bytes > maxBytes) {
      if (batch) batch.close();
      else if (this.#open.size >= maxKeys) this.#closeOldest();
      batch = this.#openBatch(key);
    }
    this.#openRecords++;
    batch.weight += bytes;
    this.#openBytes += bytes;
    batch.add(record, receipt);
    if (batch.weight >= maxBytes) batch.close();
    else if (this.#openBytes > MOST_OPEN_BYTES && this.#options.maxBytes === undefined)
      this.#closeOldest();
  }

  #openBatch(key: Key): OpenBatch<T> {
    const [size, { idleMs }] = [this.#size, this.#options];
    const batch: OpenBatch<T> = new OpenBatch<T>(
      { size, idleMs, waitMs: this.#waitMs() },
      (records, receipt) => {
        this.#open.delete(key);
        this.#openRecords -= records.length;
        this.#openBytes -= batch.weight;
        this.#closed.push(new Item(records, batch.keepingPartitions(records, receipt), 0));
        this.wake();
      },
    );
    this.#open.set(key, batch);
    if (this.#beatsByCut && (this.#beat?.closed ?? true)) {
      this.#beat = after(this.#untilBeat(), () => {
        this.#beat?.unsubscribe();
        this.#onSignal();
      });
    }
    return batch;
  }

  #waitMs(): number | undefined {
    const { everyMs, maxWaitMs = everyMs === undefined ? 1000 : null } = this.#options;
    if (everyMs === undefined || this.#beatsByCut) return maxWaitMs ?? undefined;
    return Math.min(this.#untilBeat(), maxWaitMs ?? Infinity);
  }

  get #beatsByCut(): boolean {
    return (
      this.#options.everyMs !== undefined && this.outlet.member.run.commits?.stats !== undefined
    );
  }

  #untilBeat(): number {
    const { everyMs = 0 } = this.#options;
    return everyMs - (Math.abs(wallTime() - this.#startedAt) % everyMs);
  }

  #bytesOf(record: T): number {
    const { maxBytes, sizeOf } = this.#options;
    if (maxBytes === Infinity) return 0;
    if (maxBytes === undefined && !sizeOf) return this.#scale.weigh(record);
    const bytes = (sizeOf ?? byteLength)(record);
    checkArgument(this.#name, 'the size of a record', bytes, bytesRule);
    return bytes;
  }
}

const utf8 = new TextEncoder();

function byteLength(record: unknown): number {
  if (ArrayBuffer.isView(record) || record instanceof ArrayBuffer) return record.byteLength;
  const bigintsAsText = (_key: string, value: unknown): unknown =>
    typeof value === 'bigint' ? String(value) : value;
  return utf8.encode(typeof record === 'string' ? record : JSON.stringify(record, bigintsAsText))
    .length;
}
