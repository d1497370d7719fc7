import { Fifo } from '../../base/fifo.js';
import type { Key } from '../../base/key.js';
import { KeyTurns, type Item } from '../flow/item.js';
import type { StageStats } from '../meters/stats.js';

/** How many records a keyed stage holds by default, to see past a busy key. */
export const LOOK_AHEAD = 1000;

/** The items that wait in a stage, and the rule for which may start next. */
export interface Line<T> extends Iterable<Item<T>> {
  push(item: Item<T>): void;
  /** As `push`, but an item that may start now is not put in the line. Says whether it may. */
  letThrough?(item: Item<T>): boolean;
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

/** To forget each key as it falls idle would take longer than all else that a line does. */
const IDLE_KEYS_KEPT = 1024;

/** Lets out one item for each key at a time. Keys take turns, and idle ones are soon forgotten. */
export class KeyedLine<T> implements Line<T> {
  readonly #keyOf: (value: T) => Key;
  readonly #ready = new Fifo<Item<T>>();
  #keys = new Map<unknown, KeyTurns<T>>();
  #busyKeys = 0;

  constructor(keyOf: (value: T) => Key) {
    this.#keyOf = keyOf;
  }

  push(item: Item<T>): void {
    if (this.letThrough(item)) this.#ready.push(item);
  }

  letThrough(item: Item<T>): boolean {
    try {
      item.key = this.#keyOf(item.value);
    } catch (error) {
      item.key = new Unkeyed(error);
    }
    let turns = this.#keys.get(item.key);
    if (turns === undefined) this.#keys.set(item.key, (turns = new KeyTurns()));
    item.turns = turns;
    if (turns.isBusy) {
      turns.push(item);
      return false;
    }
    turns.isBusy = true;
    this.#busyKeys++;
    return true;
  }

  /** Puts an item before all others of its key that have not started. */
  putBack(item: Item<T>): void {
    this.push(item);
    const turns = item.turns as KeyTurns<T>;
    if (turns.isEmpty) return;
    const others = [...turns].slice(0, -1);
    const ready = [...this.#ready].find(({ key }) => key === item.key);
    turns.replace([ready ?? item, ...others]);
    this.#ready.replace([...this.#ready].map((one) => (one === ready ? item : one)));
  }

  shift(): Item<T> | undefined {
    return this.#ready.shift();
  }

  finish(item: Item<T>): void {
    const turns = item.turns as KeyTurns<T>;
    const next = turns.shift();
    if (next !== undefined) {
      this.#ready.push(next);
      return;
    }
    turns.isBusy = false;
    this.#busyKeys--;
    if (this.#keys.size > IDLE_KEYS_KEPT + 2 * this.#busyKeys) this.#sweep();
  }

  remove(unwanted: ReadonlySet<unknown>): void {
    for (const turns of this.#keys.values()) {
      turns.replace([...turns].filter((item) => !unwanted.has(item)));
    }
    const firsts = [...this.#ready].filter((item) => unwanted.has(item));
    this.#ready.remove(unwanted);
    for (const item of firsts) this.finish(item);
  }

  *[Symbol.iterator](): Iterator<Item<T>> {
    yield* this.#ready;
    for (const turns of this.#keys.values()) if (!turns.isEmpty) yield* turns;
  }

  #sweep(): void {
    const busy = new Map<unknown, KeyTurns<T>>();
    this.#keys.forEach((turns, key) => {
      if (turns.isBusy) busy.set(key, turns);
    });
    this.#keys = busy;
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
