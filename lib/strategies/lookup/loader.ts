import { LRUCache } from 'lru-cache';
import { wallTime } from '../../base/clock.js';
import { OptionError } from '../../base/errors.js';
import { keyFrom, type Key } from '../../base/key.js';
import { describe } from '../../base/options.js';
import { Scale } from '../../base/size.js';
import type { HandlerContext } from '../../kernel/lanes/handler.js';
import type { LookupOptions } from './options.js';

const MOST_CACHED_BYTES = 64 * 2 ** 20;

/** Where the records of one key find its value. */
interface Cell<V> {
  value: V | undefined;
  /** By the wall clock. */
  staleAt: number;
}

export type Cache<V> = LRUCache<NonNullable<Key>, Cell<V>>;

export const cacheOf = <V>(maxKeys: number): Cache<V> =>
  new LRUCache({
    maxSize: MOST_CACHED_BYTES,
    // `max` would set aside room for all the keys at once.
    sizeCalculation: ({ value }, key) =>
      Math.max(new Scale().weigh([key, value]), Math.ceil(MOST_CACHED_BYTES / maxKeys)),
  });

/** A batch of records on its way through `lookup`. */
export interface Round<T, V> {
  readonly records: readonly T[];
  readonly keys: readonly Key[];
  /** One for each record that has a key, from its first attempt on. */
  cells?: readonly (Cell<V> | undefined)[];
  /** Those that it has to fill. */
  own?: Map<NonNullable<Key>, Cell<V>>;
  loaded?: ReadonlyMap<Key, V>;
}

type Loading<T, K, V> = LookupOptions<T, K, V> & { readonly name: string; readonly ttlMs: number };

/**
 * Loads what the rounds of one subscription lack. A round may share a cell that an earlier one has yet to
 * fill, so rounds must leave in order.
 */
export class Loader<T, K extends NonNullable<Key>, V> {
  readonly #settings: Loading<T, K, V>;
  readonly #cache: Cache<V> | undefined;
  readonly #underWay = new Map<Key, Cell<V>>();
  readonly #rounds = new WeakMap<readonly T[], Round<T, V>>();

  constructor(settings: Loading<T, K, V>, cache: Cache<V> | undefined) {
    this.#settings = settings;
    this.#cache = cache;
  }

  /** The keys that `load` would ask for now. */
  lacking(records: readonly T[]): K[] {
    const { keys, own } = this.#roundOf(records);
    if (own) return [...own.keys()] as K[];
    return [...new Set(keys)].filter((key) => key != null && !this.#known(key)) as K[];
  }

  async load(records: readonly T[], context: HandlerContext): Promise<Round<T, V>> {
    const round = this.#roundOf(records);
    const own = round.own ?? this.#claim(round);
    if (own.size === 0) return round;
    const staleAt = wallTime() + this.#settings.ttlMs;
    const loaded = await this.#settings.loadMany([...own.keys()] as K[], context);
    // An attempt that timed out must not overwrite what a later one has loaded.
    context.signal.throwIfAborted();
    const valueOf = this.#finderIn(loaded);
    round.loaded = loaded;
    for (const [key, cell] of own) {
      Object.assign(cell, { value: valueOf(key as K), staleAt });
      this.#underWay.delete(key);
      this.#cache?.set(key, cell);
    }
    return round;
  }

  #roundOf(records: readonly T[]): Round<T, V> {
    const known = this.#rounds.get(records);
    if (known) return known;
    const { name, key } = this.#settings;
    const keys = records.map((record) => {
      const made = keyFrom(name, key(record));
      if (made !== undefined || !Array.isArray(record)) return made;
      throw new OptionError(`${name} takes records, but got a batch. Put unbatch() before it.`);
    });
    const round = { records, keys };
    this.#rounds.set(records, round);
    return round;
  }

  #known(key: NonNullable<Key>): Cell<V> | undefined {
    const cached = this.#cache?.get(key);
    if (cached && cached.staleAt > wallTime()) return cached;
    // With no cache, a load that began before the record came could miss what the record refers to.
    return this.#cache && this.#underWay.get(key);
  }

  #claim(round: Round<T, V>): Map<NonNullable<Key>, Cell<V>> {
    const own = new Map<NonNullable<Key>, Cell<V>>();
    round.cells = round.keys.map((key) => {
      if (key == null) return undefined;
      let cell = own.get(key) ?? this.#known(key);
      if (cell) return cell;
      own.set(key, (cell = { value: undefined, staleAt: 0 }));
      this.#underWay.set(key, cell);
      return cell;
    });
    return (round.own = own);
  }

  /** A file's '7' and a database's 7 are one key, unless the map has both. */
  #finderIn(loaded: ReadonlyMap<K, V>): (key: K) => V | undefined {
    if (!(loaded instanceof Map)) {
      throw new OptionError(
        `${this.#settings.name}: loadMany must give a Map from key to value, but gave ` +
          `${describe(loaded)}. Of rows, make one with new Map(rows.map((row) => [row.id, row])).`,
      );
    }
    const map = loaded as ReadonlyMap<K, V>;
    let byText: Map<string, V> | undefined;
    return (key) => {
      if (map.has(key)) return map.get(key);
      byText ??= new Map([...map].map(([other, value]) => [String(other), value]));
      return byText.get(String(key));
    };
  }
}
