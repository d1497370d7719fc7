import { Fifo } from '../../base/fifo.js';
import type { Key } from '../../base/key.js';
import type { Item } from '../flow/item.js';
import type { StageStats } from '../meters/stats.js';

/** How many records a keyed stage holds by default, to see past a busy key. */
export const LOOK_AHEAD = 1000;

/** The items that wait in a stage, and the rule for which may start next. */
export interface Line<T> extends Iterable<Item<T>> {
  push(item: Item<T>): void;
  shift(): Item<T> | undefined;
  /** The item's results have left the stage. */
  finish?(item: Item<T>): void;
  putBack?(item: Item<T>): void;
  remove?(unwanted: ReadonlySet<unknown>): void;
}

/** Stands in for a key that could not be worked out. */
export class Unkeyed {
  constructor(readonly error: unknown) {}
}

/** Lets out one item for each key at a time. Keys take turns, and an idle key costs nothing. */
export class KeyedLine<T> implements Line<T> {
  readonly #keyOf: (value: T) => Key;
  readonly #ready = new Fifo<Item<T>>();
  /** Each key with an item that is ready or started. */
  readonly #busy = new Set<unknown>();
  /** The further items of those keys. */
  readonly #behind = new Map<unknown, Fifo<Item<T>>>();

  constructor(keyOf: (value: T) => Key) {
    this.#keyOf = keyOf;
  }

  push(item: Item<T>): void {
    try {
      item.key = this.#keyOf(item.value);
    } catch (error) {
      item.key = new Unkeyed(error);
    }
    const busyKeys = this.#busy.size;
    if (this.#busy.add(item.key).size > busyKeys) {
      this.#ready.push(item);
      return;
    }
    let behind = this.#behind.get(item.key);
    if (!behind) this.#behind.set(item.key, (behind = new Fifo()));
    behind.push(item);
  }

  /** Puts an item before all others of its key that have not started. */
  putBack(item: Item<T>): void {
    this.push(item);
    const behind = this.#behind.get(item.key);
    if (!behind) return;
    const others = [...behind].slice(0, -1);
    const ready = [...this.#ready].find(({ key }) => key === item.key);
    behind.replace([ready ?? item, ...others]);
    this.#ready.replace([...this.#ready].map((one) => (one === ready ? item : one)));
  }

  shift(): Item<T> | undefined {
    return this.#ready.shift();
  }

  finish({ key }: Item<T>): void {
    const behind = this.#behind.size > 0 ? this.#behind.get(key) : undefined;
    const next = behind?.shift();
    if (next) this.#ready.push(next);
    else this.#busy.delete(key);
    if (behind?.size === 0) this.#behind.delete(key);
  }

  remove(unwanted: ReadonlySet<unknown>): void {
    for (const [key, behind] of this.#behind) {
      behind.remove(unwanted);
      if (behind.size === 0) this.#behind.delete(key);
    }
    const firsts = [...this.#ready].filter((item) => unwanted.has(item));
    this.#ready.remove(unwanted);
    for (const item of firsts) this.finish(item);
  }

  *[Symbol.iterator](): Iterator<Item<T>> {
    yield* this.#ready;
    for (const behind of this.#behind.values()) yield* behind;
  }
}

/** The key of most of `values`, and its share of them. */
export function commonestKey<T>(
  values: readonly T[],
  keysOf: (value: T) => readonly Key[],
): StageStats['hotKey'] {
  const counts = new Map<Key, number>();
  let [total, most, hottest]: [number, number, Key] = [0, 0, undefined];
  for (const value of values) {
    try {
      for (const key of keysOf(value)) {
        const count = (counts.get(key) ?? 0) + 1;
        counts.set(key, count);
        total++;
        if (count > most) [most, hottest] = [count, key];
      }
    } catch {
      // Its own turn will report a value that has no key.
    }
  }
  return total > 0 ? { key: hottest, share: most / total } : undefined;
}
