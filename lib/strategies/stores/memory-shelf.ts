import { OrderedMap } from '@js-sdsl/ordered-map';
import { LRUCache } from 'lru-cache';
import { wallTime } from '../../base/clock.js';
import type { DueKey, Stored } from './backend.js';
import { Entry, type Shelf } from './shelf.js';

/** Keys that last as long as their stage. Past `maxKeys`, the one that was idle longest is forgotten. */
export class MemoryShelf implements Shelf {
  readonly isStored = false;
  readonly #entries: LRUCache<string, Entry>;
  readonly #byDue = new OrderedMap<number, Set<string>>();
  #sweptAt = wallTime();

  constructor(maxKeys = Number.MAX_SAFE_INTEGER) {
    // `max` would allocate room for all the keys at once.
    this.#entries = new LRUCache({ maxSize: maxKeys, sizeCalculation: () => 1 });
  }

  get size(): number {
    return this.#entries.size;
  }

  isReady(): boolean {
    return true;
  }

  afterLoad(then: () => void): void {
    then();
  }

  open(key: string): Entry {
    const entry = this.#entries.get(key);
    return entry && !hasExpired(entry) ? entry : new Entry(key, undefined);
  }

  put(entry: Entry, text: Stored | (() => string), due?: number, expires?: number): void {
    if (due !== entry.due) this.#moveDue(entry, due);
    entry.set(text, due, expires);
    if (text === undefined) this.#entries.delete(entry.key);
    else this.#entries.set(entry.key, entry);
    if (expires !== undefined) this.#sweepOncePerLifetime(expires);
  }

  due(upTo: number, most: number): DueKey[] {
    const keys: DueKey[] = [];
    for (const [due, those] of this.#byDue) {
      if (due > upTo) break;
      for (const key of those) if (keys.push({ key, due }) === most) return keys;
    }
    return keys;
  }

  #moveDue({ key, due: old }: Entry, due: number | undefined): void {
    const left = old === undefined ? undefined : this.#byDue.getElementByKey(old);
    if (left?.delete(key) && left.size === 0) this.#byDue.eraseElementByKey(old as number);
    if (due === undefined) return;
    const joined = this.#byDue.getElementByKey(due);
    if (joined) joined.add(key);
    else this.#byDue.setElement(due, new Set([key]));
  }

  #sweepOncePerLifetime(expires: number): void {
    const now = wallTime();
    if (now - this.#sweptAt < expires - now) return;
    this.#sweptAt = now;
    for (const entry of [...this.#entries.values()]) {
      if (hasExpired(entry)) this.#entries.delete(entry.key);
    }
  }
}

export const hasExpired = ({ expires }: { readonly expires?: number | undefined }): boolean =>
  expires !== undefined && expires < wallTime();
