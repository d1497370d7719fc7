// Acknowledges the finished records of a delivery whose others take long, or never finish.
import { after, type Timer } from '../../base/clock.js';
import { withDeadline } from '../../base/deadline.js';
import type { SourceHooks } from '../../kernel/flow/source.js';
import { Receipt } from '../../kernel/runs/receipt.js';

/** Most deliveries finish sooner, and need only one acknowledgement. */
const GATHER_MS = 500;
const CLOSING_MS = 2000;

/** Acknowledges the records at these indexes of a delivery. */
export type AckPart<D> = (delivery: D, indexes: readonly number[]) => unknown;

/** The records that one delivery has in a batch. */
export interface Slice<T, D> {
  readonly delivery: D;
  readonly offset: number;
  readonly records: readonly T[];
}

export class PartialAcks<D> {
  readonly #ackPart: AckPart<D>;
  readonly #finished = new Map<D, number[]>();
  readonly #underWay = new Set<Promise<unknown>>();
  #timer: Timer | undefined;

  constructor(ackPart: AckPart<D>) {
    this.#ackPart = ackPart;
  }

  around({ ack, nack, close }: SourceHooks<D>): SourceHooks<D> {
    return {
      ack: (delivery) => {
        this.#finished.delete(delivery);
        return ack?.(delivery);
      },
      nack: (delivery) => {
        this.#send(delivery);
        return nack?.(delivery);
      },
      close: async () => {
        this.#timer?.unsubscribe();
        const sent = () => Promise.all(this.#underWay);
        await withDeadline(sent, { timeoutMs: CLOSING_MS }).catch(() => undefined);
        await close?.();
      },
    };
  }

  /** The receipt of `batch`, which `unbatch` can split into one for each record. */
  receiptFor<T>(batch: readonly T[], slices: readonly Slice<T, D>[], whole: Receipt): Receipt {
    const receipt = new Receipt((finished) => {
      whole.settle(finished);
    });
    receipt.split = (records) => {
      if (records !== batch || !receipt.isSole) return undefined;
      let [at, index] = [0, 0];
      return (record) => {
        if (index === slices[at]?.records.length) [at, index] = [at + 1, 0];
        const [slice, own] = [slices[at], index++];
        receipt.claim();
        // A stage may have sorted the batch in place.
        if (!slice || slice.records[own] !== record) return receipt;
        return new Receipt((finished) => {
          if (finished) this.#note(slice.delivery, slice.offset + own);
          receipt.settle(finished);
        });
      };
    };
    return receipt;
  }

  #note(delivery: D, index: number): void {
    const indexes = this.#finished.get(delivery);
    if (indexes) indexes.push(index);
    else this.#finished.set(delivery, [index]);
    this.#timer ??= after(GATHER_MS, () => {
      this.#timer = undefined;
      for (const one of [...this.#finished.keys()]) this.#send(one);
    });
  }

  #send(delivery: D): void {
    const indexes = this.#finished.get(delivery);
    if (!indexes) return;
    this.#finished.delete(delivery);
    // If it fails, the whole delivery is acknowledged later, or comes again.
    const sending = new Promise((resolve) => {
      resolve(this.#ackPart(delivery, indexes));
    })
      .catch(() => undefined)
      .finally(() => this.#underWay.delete(sending));
    this.#underWay.add(sending);
  }
}
