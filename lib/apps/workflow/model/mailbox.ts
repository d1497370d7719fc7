import type { Observable } from 'rxjs';
import { pull } from '../../../../sources/pull.js';

interface Parcel<T> {
  readonly items: T[];
  readonly delivered: Promise<void>;
  readonly settle: () => void;
}

/** A source that is fed by calls. What is put in one turn of the event loop leaves as one batch. */
export class Mailbox<T> {
  readonly batches$: Observable<readonly T[]>;
  readonly #underWay = new Map<readonly T[], Parcel<T>>();
  #open: Parcel<T> | undefined;
  #wake: (() => void) | undefined;
  #isEnded = false;

  constructor(name: string) {
    this.batches$ = pull(() => this.#read(), {
      name,
      ack: this.#settle,
      nack: this.#settle,
      onDrain: this.#end,
      close: () => {
        this.#end();
        for (const items of this.#underWay.keys()) this.#settle(items);
      },
    });
  }

  /** Resolves when the pipeline has finished with the item, or has ended. */
  put(item: T): Promise<void> {
    if (this.#isEnded) return Promise.resolve();
    const parcel = (this.#open ??= this.#newParcel());
    parcel.items.push(item);
    this.#wake?.();
    return parcel.delivered;
  }

  #newParcel(): Parcel<T> {
    let settle!: () => void;
    const delivered = new Promise<void>((resolve) => (settle = resolve));
    const parcel = { items: [], delivered, settle };
    this.#underWay.set(parcel.items, parcel);
    return parcel;
  }

  async *#read(): AsyncGenerator<readonly T[]> {
    while (this.#open ?? !this.#isEnded) {
      if (!this.#open) await new Promise<void>((resolve) => (this.#wake = resolve));
      this.#wake = undefined;
      await new Promise((resolve) => setImmediate(resolve));
      const parcel = this.#open;
      this.#open = undefined;
      if (parcel) yield parcel.items;
    }
  }

  readonly #settle = (items: readonly T[]): void => {
    this.#underWay.get(items)?.settle();
    this.#underWay.delete(items);
  };

  readonly #end = (): void => {
    this.#isEnded = true;
    this.#wake?.();
  };
}
