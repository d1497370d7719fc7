import { wallTime } from '../../base/clock.js';
import { OptionError } from '../../base/errors.js';
import { Outage } from '../../base/outage.js';
import { outageRetry, retrying } from '../../base/retry.js';
import { MOST_BYTES } from '../../base/size.js';
import type { Run } from '../../kernel/runs/run.js';
import type { Backend, Commit, ShelfChanges, ShelfName } from '../stores/backend.js';
import { randomText } from '../stores/format.js';
import type { StoreSettings } from '../stores/store.js';
import { StoredShelf } from '../stores/stored-shelf.js';
import type { Statement } from './account.js';
import { Marks, type MarkKeeper } from './marks.js';
import type { Staged } from './participant.js';

/** A commit is made at once when what waits for it takes this much memory, or twice that behind slow calls. */
const FULL_BYTES = 4 * MOST_BYTES;
/** After this long with no work, another process may have had the cached keys. */
const STALE_MS = 1000;

/** By client: the last commits of runs whose stages have left, which a new run must not overtake. */
const retiring = new WeakMap<object, Promise<unknown>>();

interface Owner {
  readonly waitsForEnd: boolean;
  readonly hasSlowCalls: boolean;
  cutNow(): void;
  wake(): void;
  fail(error: unknown): void;
}

/** A run's dealings with its store: what is cached, what has changed, and writing it. */
export class Ledger implements MarkKeeper {
  readonly marks: Marks;
  readonly backend: Backend;
  /** Tells this run from another process's. */
  readonly writer = randomText();
  /** The time operators for which it has committed as the only writer. */
  readonly owned = new Set<string>();
  readonly #home: StoreSettings;
  readonly #run: Run;
  readonly #owner: Owner;
  readonly #outage: Outage;
  readonly #shelves = new Map<string, StoredShelf>();
  readonly #aborting = new AbortController();
  /** Each question has its own signal, since Node warns of a leak when more than ten listen to one. */
  readonly #asking = new Set<AbortController>();
  readonly #earlier: Promise<unknown> | undefined;
  #writing: Promise<unknown> | undefined;
  #bytes = 0;
  #isFull = false;
  #idleSince: number | undefined;

  constructor(home: StoreSettings, run: Run, owner: Owner) {
    this.#home = home;
    this.backend = home.backend as Backend;
    this.#run = run;
    this.#owner = owner;
    this.#outage = new Outage(`The store '${home.name}'`, () => run);
    this.#earlier = retiring.get(this.backend.client);
    this.marks = new Marks(this, this.shelfName('entries', 'marks'));
  }

  /** Fires when the run is aborted. */
  get signal(): AbortSignal {
    return this.#aborting.signal;
  }

  get hasWork(): boolean {
    return this.marks.hasWork || [...this.#shelves.values()].some(({ hasWork }) => hasWork);
  }

  check({ backend, name }: StoreSettings): void {
    if (backend?.client === this.backend.client) return;
    throw new OptionError(
      `The stores '${this.#home.name}' and '${name}' have different clients, and one commit cannot ` +
        'cover two databases. Give all the stores of a run the same Kysely instance or Redis client.',
    );
  }

  shelfName(kind: ShelfName['kind'], part: string, { name, table } = this.#home): ShelfName {
    return { kind, name, table, part };
  }

  /** Stages that ask for the same one share it. */
  shelf(kind: 'keys' | 'entries', part: string, store?: StoreSettings): StoredShelf {
    const name = this.shelfName(kind, part, store);
    const key = JSON.stringify(name);
    let shelf = this.#shelves.get(key);
    if (shelf) return shelf;
    this.#shelves.set(key, (shelf = new StoredShelf(this, name)));
    // Only a run with a handle has stats to show the count in.
    if (this.#run.onFailure) void shelf.count();
    return shelf;
  }

  /** Before a record uses a shelf. */
  freshen(): void {
    if (this.#idleSince === undefined) return;
    const isStale = wallTime() - this.#idleSince > STALE_MS;
    this.#idleSince = undefined;
    if (isStale && !this.hasWork) for (const shelf of this.#shelves.values()) shelf.clear();
  }

  async ask<R>(question: (backend: Backend, signal: AbortSignal) => Promise<R>): Promise<R> {
    try {
      return await this.#retrying(question);
    } catch (error) {
      this.#owner.fail(error);
      throw error;
    }
  }

  grow(bytes: number): void {
    if (this.#bytes === 0) this.#owner.wake();
    this.#bytes += bytes;
    if (this.#bytes < FULL_BYTES || this.#isFull || this.#owner.waitsForEnd) return;
    this.#isFull = this.#bytes >= 2 * FULL_BYTES || !this.#owner.hasSlowCalls;
    if (this.#isFull) this.#owner.cutNow();
  }

  /** Takes what has changed before it returns. Says whether there was anything to write. */
  async commit(
    staged: readonly (Staged | undefined)[],
    statements: readonly Statement[],
    isLast: boolean,
  ): Promise<boolean> {
    const taken = [...this.#shelves.values()].map((shelf) => shelf.takeChanges());
    const shelves = [...taken, this.marks.takeChanges(isLast)].filter((one) => one !== undefined);
    const ids = statements.flatMap((statement) => statement.ids ?? []);
    const writes = staged.flatMap((one) => (one?.write === undefined ? [] : [one.write]));
    this.#bytes = 0;
    this.#isFull = false;
    this.#idleSince = undefined;
    if (shelves.length + ids.length + writes.length === 0) return false;
    const commit = this.#commitOf({ shelves, ids, writes });
    for (;;) {
      try {
        await (this.#writing = this.#retrying((backend, signal) => backend.commit(commit, signal)));
        break;
      } catch (error) {
        let isMended = false;
        for (const one of staged) isMended ||= (await one?.mend?.(error, this.signal)) ?? false;
        if (!isMended) throw error;
      }
    }
    this.#idleSince = wallTime();
    return true;
  }

  async commitAside(changes: ShelfChanges): Promise<void> {
    // It may expect a mark that is still on its way.
    await this.#writing?.catch(() => undefined);
    const commit = this.#commitOf({ shelves: [changes], ids: [], writes: [] });
    return this.#retrying((backend, signal) => backend.commit(commit, signal));
  }

  clear(): void {
    for (const shelf of this.#shelves.values()) shelf.clear();
    this.marks.clear();
    this.#bytes = 0;
    this.#isFull = false;
  }

  /** Other processes have had partitions of these sources, and so the keys in them. */
  forget(scopes: readonly string[]): void {
    for (const shelf of this.#shelves.values()) if (!shelf.hasWork) shelf.clear();
    this.marks.forget((name) => scopes.some((scope) => name.includes(`:${scope}/`)));
  }

  retire(lastCommit: Promise<unknown>): void {
    const { client } = this.backend;
    const all = Promise.all([retiring.get(client), lastCommit]).then(() => undefined);
    retiring.set(client, all);
  }

  abort(): void {
    this.#aborting.abort();
    for (const one of this.#asking) one.abort(this.signal.reason);
  }

  #commitOf(parts: Omit<Commit, 'home' | 'token'>): Commit {
    return { ...parts, home: this.shelfName('entries', ''), token: randomText() };
  }

  async #retrying<R>(question: (backend: Backend, signal: AbortSignal) => Promise<R>): Promise<R> {
    const [{ backend }, own] = [this, new AbortController()];
    await this.#earlier;
    this.signal.throwIfAborted();
    const retry = outageRetry(undefined, backend.isTransient);
    this.#asking.add(own);
    try {
      return await retrying(() => question(backend, own.signal), retry, own.signal, this.#outage);
    } finally {
      this.#asking.delete(own);
    }
  }
}
