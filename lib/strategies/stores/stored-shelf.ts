import { wallTime } from '../../base/clock.js';
import type { Change, DueKey, Row, ShelfChanges, ShelfName, Stored } from './backend.js';
import { Loader, type StoreAccess } from './loader.js';
import { hasExpired } from './memory-shelf.js';
import { Entry, type Shelf } from './shelf.js';

/** What an entry takes beside its key and text. */
const ENTRY_BYTES = 600;
/** The cache has two generations of about this size, and what one commit adds. */
const GENERATION_BYTES = 12 * 2 ** 20;

/** A text may begin with `@` and the tag of its home. */
const HOME_END = 13;

class CachedEntry extends Entry {
  /** What the store has, once the commit that is under way is confirmed. */
  stored: Row | undefined;
  state: 'clean' | 'read' | 'changed' = 'clean';

  home: string | undefined;

  constructor(key: string, row: Row | undefined) {
    const hasHome = row?.text.startsWith('@');
    super(key, hasHome ? row?.text.slice(HOME_END) : row?.text, row?.due, row?.expires);
    this.home = hasHome ? row?.text.slice(1, HOME_END) : undefined;
    this.stored = row;
  }
}

const bytesOf = ({ key, text }: Entry): number => ENTRY_BYTES + key.length + (text?.length ?? 0);

/** A bounded cache of a store's keys, which knows what has been read and changed since the last cut. */
export class StoredShelf implements Shelf {
  readonly isStored = true;
  /** While this is set, what is put is noted as coming from the partition with this `tagOf`. */
  home: string | undefined = undefined;
  readonly #store: StoreAccess;
  readonly #name: ShelfName;
  readonly #loader: Loader;
  #young = new Map<string, CachedEntry>();
  #old = new Map<string, CachedEntry>();
  #youngBytes = 0;
  #opened: CachedEntry[] = [];
  #hasExpiry = false;
  /** What the store was found to have, less `#taken` at that time. */
  #counted: number | undefined;
  #countAt = Infinity;
  /** Keys added less keys deleted: in all, and up to the last cut. */
  #added = 0;
  #taken = 0;

  constructor(store: StoreAccess, name: ShelfName) {
    this.#store = store;
    this.#name = name;
    this.#loader = new Loader(store, name, (key, row) => {
      if (!this.#young.has(key)) this.#keep(new CachedEntry(key, row));
    });
  }

  /** Known once `count` has been called. Keys that expire go unnoticed, so those are counted again. */
  get size(): number | undefined {
    if (this.#hasExpiry && wallTime() >= this.#countAt) void this.count();
    return this.#counted === undefined ? undefined : Math.max(0, this.#counted + this.#added);
  }

  get hasWork(): boolean {
    return this.#opened.length > 0;
  }

  isReady(key: string): boolean {
    if (this.#young.has(key)) return true;
    const entry = this.#old.get(key);
    if (entry) this.#keep(entry);
    else this.#loader.want(key);
    return entry !== undefined;
  }

  afterLoad(then: () => void): void {
    this.#loader.afterLoad(then);
  }

  open(key: string): Entry {
    const entry = this.#young.get(key) as CachedEntry;
    this.#note(entry);
    if (entry.expires !== undefined && hasExpired(entry)) this.put(entry, undefined);
    return entry;
  }

  /** For a key that is ready. No commit checks it, so another process may change it meanwhile. */
  peek(key: string): Readonly<Pick<CachedEntry, 'exists' | 'home'>> {
    return this.#young.get(key) as CachedEntry;
  }

  /** For a key that no store can have yet. */
  create(key: string): CachedEntry {
    return new CachedEntry(key, undefined);
  }

  put(entry: CachedEntry, text: Stored | (() => string), due?: number, expires?: number): void {
    this.#note(entry);
    const growth = typeof text === 'string' ? text.length - (entry.text?.length ?? 0) : 0;
    if (growth > 0) this.#store.grow(growth);
    this.#youngBytes += growth;
    this.#hasExpiry ||= expires !== undefined;
    this.#added += Number(text !== undefined) - Number(entry.exists);
    entry.state = 'changed';
    entry.home = this.home ?? entry.home;
    entry.set(text, due, expires);
  }

  due(upTo: number, most: number): Promise<DueKey[]> {
    return this.#store.ask((backend, signal) => backend.due(this.#name, upTo, most, signal));
  }

  /** At a cut, once the commit before is confirmed. What this gives stays cached until the next. */
  takeChanges(): ShelfChanges | undefined {
    const changes = this.#opened.map((entry) => this.#changeOf(entry));
    this.#opened = [];
    this.#taken = this.#added;
    if (this.#youngBytes > GENERATION_BYTES) this.#age();
    const sweep = { before: wallTime(), most: 1000 + 2 * changes.length };
    return changes.length > 0
      ? { shelf: this.#name, changes, sweep: this.#hasExpiry ? sweep : undefined }
      : undefined;
  }

  async count(): Promise<void> {
    const [began, taken] = [wallTime(), this.#taken];
    this.#countAt = Infinity;
    // A figure is no reason to fail a run.
    const found = await this.#store
      .ask((backend, signal) => backend.count(this.#name, signal).catch(() => undefined))
      .catch(() => undefined);
    if (found !== undefined) this.#counted = found - taken;
    this.#countAt = wallTime() + Math.max(10_000, 100 * (wallTime() - began));
  }

  /** Drops the cache, with any changes. */
  clear(): void {
    this.#age();
    this.#age();
    this.#opened = [];
    this.#loader.forget();
    this.#added = this.#taken;
  }

  #age(): void {
    [this.#old, this.#young, this.#youngBytes] = [this.#young, new Map<string, CachedEntry>(), 0];
  }

  #keep(entry: CachedEntry): void {
    this.#young.set(entry.key, entry);
    this.#youngBytes += bytesOf(entry);
  }

  #note(entry: CachedEntry): void {
    if (entry.state !== 'clean') return;
    entry.state = 'read';
    this.#opened.push(entry);
    if (this.#young.get(entry.key) !== entry) this.#keep(entry);
    this.#store.grow(bytesOf(entry));
  }

  #changeOf(entry: CachedEntry): Change {
    const { key, stored, due, expires, state } = entry;
    const own = entry.encode?.() ?? entry.text;
    const text = own === undefined || entry.home === undefined ? own : `@${entry.home}${own}`;
    this.#youngBytes += (own?.length ?? 0) - (entry.text?.length ?? 0);
    entry.set(own, due, expires);
    entry.state = 'clean';
    const isSame = text === stored?.text && due === stored?.due && expires === stored?.expires;
    const row = text === undefined ? null : { text, due, expires };
    if (state === 'changed') entry.stored = row ?? undefined;
    // It may expire while the commit is on its way.
    const mayBeGone = stored?.expires !== undefined && stored.expires < wallTime() + 60_000;
    return { key, expected: stored?.text, mayBeGone, row: isSame ? undefined : row };
  }
}
