import { bufferCount, bufferTime, Observable, Subscription, take, type Subscriber } from 'rxjs';
import { after, wallTime } from '../../base/clock.js';
import { Receipt } from '../../kernel/runs/receipt.js';
import { splittable } from '../../kernel/runs/record-receipts.js';

export interface BatchLimits {
  readonly size: number;
  /** From the first element. */
  readonly waitMs: number | undefined;
  /** From the latest element. */
  readonly idleMs: number | undefined;
}

/**
 * A batch that is being filled. It has a `bufferTime` or `bufferCount` of its own, so its age runs
 * from its first element, and no timer runs between batches.
 */
export class OpenBatch<T> {
  /** For the owner's own measure, such as bytes. */
  weight = 0;
  readonly #receipts: Receipt[] = [];
  /** Of each element, in a run that has commits. */
  /** Those of its elements that have partitions or traces. */
  readonly #origins: Pick<Receipt, 'partitions' | 'traces'>[] = [];
  readonly #subscription = new Subscription();
  readonly #idleMs: number | undefined;
  #input: Subscriber<T> | undefined;
  #lastAddedAt = 0;

  constructor(limits: BatchLimits, onClosed: (elements: T[], receipt?: Receipt) => void) {
    const { size, waitMs, idleMs } = limits;
    this.#idleMs = idleMs;
    const input = new Observable<T>((subscriber) => {
      this.#input = subscriber;
    });
    const buffer = waitMs === undefined ? bufferCount<T>(size) : bufferTime<T>(waitMs, null, size);
    this.#subscription.add(
      input.pipe(buffer, take(1)).subscribe((elements) => {
        this.#subscription.unsubscribe();
        onClosed(elements, Receipt.gather(this.#receipts));
      }),
    );
    if (idleMs !== undefined) this.#watchForQuiet(idleMs, idleMs);
  }

  add(element: T, receipt: Receipt | undefined): void {
    if (receipt !== undefined && receipt.partitions.length + receipt.traces.length > 0)
      this.#origins.push(receipt);
    // The records of one delivery share a receipt, and one claim is enough for all of them.
    if (receipt && receipt === this.#receipts.at(-1)) receipt.release();
    else if (receipt) this.#receipts.push(receipt);
    if (this.#idleMs !== undefined) this.#lastAddedAt = wallTime();
    this.#input?.next(element);
  }

  /** Lets `unbatch` give each element its own partition and trace back, so that none moves the time of another. */
  keepingPartitions(elements: readonly T[], receipt: Receipt | undefined): Receipt | undefined {
    const isMixed =
      receipt !== undefined && Math.max(receipt.partitions.length, receipt.traces.length) > 1;
    if (!isMixed || this.#origins.length !== elements.length) return receipt;
    const slices = elements.map((element, at) => ({
      records: [element],
      offset: 0,
      partitions: this.#origins[at]?.partitions,
      traces: this.#origins[at]?.traces,
      onFinished: undefined,
    }));
    return splittable(elements, slices, receipt);
  }

  close(): void {
    this.#input?.complete();
  }

  abandon(): void {
    this.#subscription.unsubscribe();
    for (const receipt of this.#receipts) receipt.abandon();
  }

  // One timer that looks at the clock is cheaper than a new timer for each element.
  #watchForQuiet(idleMs: number, delay: number): void {
    const look = (): void => {
      const left = this.#lastAddedAt + idleMs - wallTime();
      timer.unsubscribe();
      if (left > 0 && left <= idleMs) this.#watchForQuiet(idleMs, left);
      else this.close();
    };
    const timer = after(delay, look);
    this.#subscription.add(timer);
  }
}
