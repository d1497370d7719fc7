import type { Receipt } from '../runs/receipt.js';

/** A value that a stage holds, with the stage's claim on its receipt. */
export interface Held<T = unknown> {
  readonly value: T;
  readonly receipt: Receipt | undefined;
}

/** A value in a stage's queue. */
export class Item<T> implements Held<T> {
  /** These three are set by stages that keep order for each key. */
  key: unknown = undefined;
  turns: KeyTurns<T> | undefined = undefined;
  nextOfKey: Item<T> | undefined = undefined;

  constructor(
    readonly value: T,
    readonly receipt: Receipt | undefined,
    /** How much of the inlet's capacity it takes. */
    public weight: number,
  ) {}
}

/** The items that wait behind one key. They are chained, since a queue for each key misses the cache. */
export class KeyTurns<T> implements Iterable<Item<T>> {
  /** The key has an item that is ready or started. */
  isBusy = false;
  #first: Item<T> | undefined = undefined;
  #last: Item<T> | undefined = undefined;

  get isEmpty(): boolean {
    return this.#first === undefined;
  }

  push(item: Item<T>): void {
    item.nextOfKey = undefined;
    if (this.#last === undefined) this.#first = item;
    else this.#last.nextOfKey = item;
    this.#last = item;
  }

  shift(): Item<T> | undefined {
    const item = this.#first;
    if (item === undefined) return undefined;
    this.#first = item.nextOfKey;
    if (this.#first === undefined) this.#last = undefined;
    item.nextOfKey = undefined;
    return item;
  }

  replace(items: readonly Item<T>[]): void {
    this.#first = this.#last = undefined;
    for (const item of items) this.push(item);
  }

  *[Symbol.iterator](): Iterator<Item<T>> {
    for (let item = this.#first; item; item = item.nextOfKey) yield item;
  }
}
