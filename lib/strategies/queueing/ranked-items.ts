import { OrderedMap } from '@js-sdsl/ordered-map';
import type { Item } from '../../kernel/flow/item.js';

interface Entry<T> {
  readonly item: Item<T>;
  readonly priority: number;
  readonly arrival: number;
  readonly bytes: number;
  /** Given by hand, and before any priority. */
  place: number;
}

const byAge = <T>(a: Entry<T>, b: Entry<T>): number => a.arrival - b.arrival;

const byRank = <T>(a: Entry<T>, b: Entry<T>): number => {
  if (a.place !== b.place) return a.place - b.place;
  if (a.priority === b.priority) return byAge(a, b);
  return a.priority > b.priority ? -1 : 1;
};

/** Items that can be taken by priority or by age. */
export class RankedItems<T> implements Iterable<Item<T>> {
  readonly #byRank = new OrderedMap<Entry<T>, null>([], byRank);
  readonly #byAge = new OrderedMap<Entry<T>, null>([], byAge);
  #arrivals = 0;
  /** The sum of what the items were said to weigh. */
  bytes = 0;

  get size(): number {
    return this.#byAge.size();
  }

  add(item: Item<T>, priority: number, bytes = 0): void {
    const entry = {
      item,
      priority,
      bytes,
      arrival: this.#arrivals++,
      place: Number.MAX_SAFE_INTEGER,
    };
    this.bytes += bytes;
    this.#byRank.setElement(entry, null);
    this.#byAge.setElement(entry, null);
  }

  takeHighest(): Item<T> | undefined {
    return this.#remove(this.#byRank.front()?.[0]);
  }

  takeOldest(): Item<T> | undefined {
    return this.#remove(this.#byAge.front()?.[0]);
  }

  remove(unwanted: ReadonlySet<unknown>): void {
    for (const entry of this.#entries()) if (unwanted.has(entry.item)) this.#remove(entry);
  }

  /** Sorts the items, and ranks them above all that come later. They keep their ages. */
  putFirst(compare: (a: Item<T>, b: Item<T>) => number): void {
    const entries = this.#entries().sort((a, b) => compare(a.item, b.item));
    this.#byRank.clear();
    for (const [at, entry] of entries.entries()) {
      entry.place = at;
      this.#byRank.setElement(entry, null);
    }
  }

  *[Symbol.iterator](): Iterator<Item<T>> {
    for (const [entry] of this.#byRank) yield entry.item;
  }

  #entries(): Entry<T>[] {
    return [...this.#byRank].map(([entry]) => entry);
  }

  #remove(entry: Entry<T> | undefined): Item<T> | undefined {
    if (entry === undefined) return undefined;
    this.#byRank.eraseElementByKey(entry);
    this.#byAge.eraseElementByKey(entry);
    this.bytes -= entry.bytes;
    return entry.item;
  }
}
