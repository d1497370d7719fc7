import { steadyTime, wallTime } from '../../../base/clock.js';
import {
  ConflictError,
  type Backend,
  type Commit,
  type DueKey,
  type NewIds,
  type Row,
  type ShelfChanges,
  type ShelfName,
  type Sweep,
} from '../../../strategies/stores/backend.js';
import { ask, SHORT_DEADLINES } from '../connection.js';
import type { AnyKysely, Ask, Database, SqlWrite } from '../dialect.js';
import { InUseError } from '../errors.js';
import { SILENCE_MS } from '../options.js';
import { transact } from '../transact.js';
import { StateTable } from './table.js';

const TOKEN_MS = 86_400_000;
const COMMITS_IN_A_SWEEP = 100;
/** A commit that sends nothing for this long is ended by the server, which frees its lock. */
const FROZEN_MS = 20_000;
/** The table of `shard` has no index for sweeps. After a slow one, the next waits 50 times as long. */
const SLOW_SWEEP_MS = 20;

const within =
  (trx: AnyKysely): Ask =>
  async (query) =>
    (await query.execute(trx)).rows;

const placeOf = ({ table, name }: ShelfName): string => `${table}/${name}`;

/** Keeps a store in tables. Commits take turns by the lock on one row for each of their names. */
export class SqlBackend implements Backend {
  readonly #tables = new Map<string, StateTable>();
  readonly #sweepsKeysAt = new Map<string, number>();
  readonly #bare: Database;
  #commits = 0;

  constructor(
    private readonly database: Database,
    readonly client: object,
    private readonly frozenMs = FROZEN_MS,
  ) {
    this.#bare = { ...database, db: database.db.withoutPlugins() };
  }

  /** A read may have to wait for the only connection, behind a long commit. */
  readonly isTransient = (error: unknown): boolean =>
    error instanceof InUseError || this.database.dialect.errors.isTransientOrLate(error);

  async load(
    shelf: ShelfName,
    keys: readonly string[],
    signal: AbortSignal,
  ): Promise<Map<string, Row>> {
    return (await this.#opened(shelf, signal)).rowsOf(this.#asker(signal), shelf, keys);
  }

  async due(shelf: ShelfName, upTo: number, most: number, signal: AbortSignal): Promise<DueKey[]> {
    return (await this.#opened(shelf, signal)).due(this.#asker(signal), shelf, upTo, most);
  }

  async count(shelf: ShelfName, signal: AbortSignal): Promise<number> {
    return (await this.#opened(shelf, signal)).count(this.#asker(signal), shelf, wallTime());
  }

  async clear(shelf: ShelfName, signal: AbortSignal): Promise<void> {
    const shelves = shelf.part === '' ? [shelf, { ...shelf, kind: 'ids' } as const] : [shelf];
    for (const one of shelves) await this.#opened(one, signal);
    const work = async (trx: AnyKysely): Promise<void> => {
      for (const one of shelves) await this.#tableOf(one).clear(trx, one);
    };
    await transact(this.#bare, signal, work, 'read committed');
  }

  async commit({ home, token, shelves, ids, writes }: Commit, signal: AbortSignal): Promise<void> {
    const tokens: ShelfName = { ...home, kind: 'ids', part: 'commits' };
    const all = [tokens, ...[...shelves, ...ids].map(({ shelf }) => shelf)];
    const locks = [...new Map(all.map((shelf) => [placeOf(shelf), shelf]))]
      .sort(([a], [b]) => (a < b ? -1 : 1))
      .map(([, shelf]): ShelfName => ({ ...shelf, kind: 'ids', part: 'lock' }));
    for (const shelf of [...all, ...locks]) await this.#opened(shelf, signal);
    const work = async (trx: AnyKysely): Promise<void> => {
      for (const lock of locks) {
        await this.#tableOf(lock).put(trx, lock, [['lock', { text: '' }]], signal);
      }
      if ((await this.#tableOf(tokens).rowsOf(within(trx), tokens, [token])).size > 0) return;
      const now = wallTime();
      const isDue = this.#commits++ % COMMITS_IN_A_SWEEP === 0;
      const sweep = isDue ? { before: now, most: 10 * COMMITS_IN_A_SWEEP } : undefined;
      const own = { shelf: tokens, ids: [token], expires: now + TOKEN_MS, sweep };
      for (const some of [own, ...ids]) await this.#addIds(trx, some, signal);
      for (const some of shelves) await this.#change(trx, some, signal);
      for (const write of writes as SqlWrite[]) await write(trx, signal);
    };
    const silenceMs = writes.length > 0 ? SILENCE_MS : (SHORT_DEADLINES.timeoutMs as number);
    // After waiting for the lock, it must see what the commit before it did.
    await transact({ ...this.#bare, silenceMs }, signal, work, 'read committed', this.frozenMs);
  }

  async #addIds(
    trx: AnyKysely,
    { shelf, ids, expires, sweep }: NewIds,
    signal: AbortSignal,
  ): Promise<void> {
    try {
      await this.#tableOf(shelf).addIds(trx, shelf, ids, expires, signal);
    } catch (error) {
      if (!this.database.dialect.errors.isDuplicate(error)) throw error;
      throw new ConflictError(`Another process has committed records of ${shelf.part} first.`);
    }
    if (sweep) await this.#sweep(trx, shelf, sweep);
  }

  async #change(
    trx: AnyKysely,
    { shelf, changes, sweep }: ShelfChanges,
    signal: AbortSignal,
  ): Promise<void> {
    const table = this.#tableOf(shelf);
    const keys = changes.map(({ key }) => key);
    const found = await table.rowsOf(within(trx), shelf, keys);
    const [stored, deleted]: [[string, Row][], string[]] = [[], []];
    for (const { key, expected, mayBeGone, row } of changes) {
      const text = found.get(key)?.text;
      if (text !== expected && !(mayBeGone && text === undefined)) {
        throw new ConflictError(`Another process has changed a key of the store '${shelf.name}'.`);
      }
      if (row) stored.push([key, row]);
      else if (row === null) deleted.push(key);
    }
    await table.put(trx, shelf, stored, signal);
    await table.delete(trx, shelf, deleted);
    if (sweep) await this.#sweep(trx, shelf, sweep);
  }

  async #sweep(trx: AnyKysely, shelf: ShelfName, sweep: Sweep): Promise<void> {
    if (shelf.kind !== 'keys') return this.#tableOf(shelf).sweep(trx, shelf, sweep);
    const began = steadyTime();
    if (began < (this.#sweepsKeysAt.get(placeOf(shelf)) ?? -Infinity)) return;
    await this.#tableOf(shelf).sweep(trx, shelf, { ...sweep, most: Infinity });
    const ms = steadyTime() - began;
    if (ms > SLOW_SWEEP_MS) this.#sweepsKeysAt.set(placeOf(shelf), began + 50 * ms);
  }

  #asker(signal: AbortSignal): Ask {
    return (query) => ask(this.#bare, query, { ...SHORT_DEADLINES, signal });
  }

  async #opened(shelf: ShelfName, signal: AbortSignal): Promise<StateTable> {
    const table = this.#tableOf(shelf);
    await table.open(signal);
    return table;
  }

  #tableOf(shelf: ShelfName): StateTable {
    const key = `${shelf.kind} ${shelf.table}`;
    let table = this.#tables.get(key);
    if (!table) this.#tables.set(key, (table = new StateTable(this.database, shelf)));
    return table;
  }
}
