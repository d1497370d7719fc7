import { Fifo } from '../../base/fifo.js';
import { Item, type Held } from '../../kernel/flow/item.js';
import type { Receipt } from '../../kernel/flow/receipt.js';
import { Stage } from '../../kernel/flow/stage.js';
import type { OpenBatch } from './open-batch.js';

/** What `batch` and the sources' re-chunker share: items go into open batches, closed ones leave. */
export abstract class BatchingStage<T, Element, R> extends Stage<T, R[]> {
  protected readonly line = new Fifo<Item<T>>();
  /** By key, oldest first. */
  protected readonly open = new Map<unknown, OpenBatch<Element>>();
  /** How many records the open batches hold. */
  protected openRecords = 0;
  readonly #closed = new Fifo<Item<R[]>>();

  /** Puts some or all of the first waiting item into a batch. */
  protected abstract fill(item: Item<T>): void;

  protected enqueue(item: Item<T>): void {
    this.line.push(item);
  }

  // Nothing is filled while there is no room, or a slow sink would make batches time out half full.
  protected work(): void {
    while (this.outlet.hasRoom) {
      const batch = this.#closed.shift();
      if (batch) this.outlet.emit(batch.value, batch.receipt);
      else if (this.line.first) this.fill(this.line.first);
      else if (this.hasInputEnded && this.open.size > 0) this.flush();
      else return;
    }
  }

  protected flush(): void {
    for (const batch of [...this.open.values()]) batch.close();
  }

  protected onClosed(key: unknown, records: R[], receipt: Receipt | undefined): void {
    this.open.delete(key);
    this.openRecords -= records.length;
    this.#closed.push(new Item(records, receipt, 0));
    this.wake();
  }

  protected isEmpty(): boolean {
    return !this.line.first && !this.#closed.first && this.open.size === 0;
  }

  protected *held(): Iterable<Held> {
    yield* this.line;
    yield* this.#closed;
  }

  protected override cancel(): void {
    for (const batch of this.open.values()) batch.abandon();
  }

  override unfinished(): number {
    return super.unfinished() + this.openRecords;
  }
}
