// Acknowledges the finished records of a delivery whose others take long, or never finish.
import { after, type Timer } from '../../base/clock.js';
import { withDeadline } from '../../base/deadline.js';
import type { SourceHooks } from '../../kernel/flow/source.js';

/** Most deliveries finish sooner, and need only one acknowledgement. */
const GATHER_MS = 500;
const CLOSING_MS = 2000;

/** Acknowledges the records at these indexes of a delivery. */
export type AckPart<D> = (delivery: D, indexes: readonly number[]) => unknown;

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

  note(delivery: D, index: number): void {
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
