import { wallTime } from '../../../base/clock.js';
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
import type { AnyKysely, Database, SqlWrite } from '../dialect.js';
import { inParts } from '../rows.js';
import { transact } from '../transact.js';
import { FORMAT, nameOf, NEVER, stateTable, type StateTable } from './tables.js';

const KEYS_IN_A_QUERY = 2000;
const TOKEN_MS = 86_400_000;

const timeOf = (value: unknown): number | undefined =>
  value === undefined || Number(value) === NEVER ? undefined : Number(value);

/** Keeps a store in tables. Commits take turns by the lock on one row for each of their names. */
export class SqlBackend implements Backend {
  readonly client: object;
  readonly isTransient: Backend['isTransient'];
  readonly #database: Database;
  readonly #tables = new Map<string, StateTable>();

  constructor(database: Database, client: object) {
    this.#database = database;
    this.client = client;
    this.isTransient = database.dialect.errors.isTransientOrLate;
  }

  load(shelf: ShelfName, keys: readonly string[], signal: AbortSignal): Promise<Map<string, Row>> {
    return this.#read(shelf, signal, (trx) => this.#rowsOf(trx, shelf, keys));
  }

  async due(shelf: ShelfName, upTo: number, most: number, signal: AbortSignal): Promise<DueKey[]> {
    const rows = await this.#read(shelf, signal, (trx) =>
      this.#from(trx, shelf)
        .select(['key', 'due'])
        .where('due', '<=', Math.min(upTo, NEVER - 1))
        .orderBy('due')
        .limit(most)
        .execute(),
    );
    return rows.map(({ key, due }) => ({ key: String(key), due: Number(due) }));
  }

  async count(shelf: ShelfName, signal: AbortSignal): Promise<number> {
    const [row] = await this.#read(shelf, signal, (trx) =>
      this.#from(trx, shelf)
        .select(({ fn }) => fn.countAll().as('count'))
        .where('expires', '>=', wallTime())
        .execute(),
    );
    return Number(row?.count);
  }

  async commit({ home, token, shelves, ids, writes }: Commit, signal: AbortSignal): Promise<void> {
    const tokens: ShelfName = { ...home, kind: 'ids', part: 'commits' };
    const all = [tokens, ...[...shelves, ...ids].map(({ shelf }) => shelf)];
    const locks = new Map(
      all.map((shelf) => [
        `${shelf.table}/${shelf.name}`,
        { ...shelf, kind: 'ids', part: 'lock' } as const,
      ]),
    );
    for (const shelf of [...all, ...locks.values()]) await this.#tableOf(shelf).open(signal);
    const work = async (trx: AnyKysely): Promise<void> => {
      for (const [, lock] of [...locks].sort(([a], [b]) => (a < b ? -1 : 1))) {
        await this.#store(trx, lock, [['lock', { text: '' }]], signal);
      }
      if ((await this.#rowsOf(trx, tokens, [token])).size > 0) return;
      const now = wallTime();
      await this.#store(trx, tokens, [[token, { text: '', expires: now + TOKEN_MS }]], signal);
      await this.#sweep(trx, tokens, { before: now, most: 100 });
      for (const some of ids) await this.#addIds(trx, some, signal);
      for (const some of shelves) await this.#change(trx, some, signal);
      for (const write of writes as SqlWrite[]) await write(trx, signal);
    };
    // After waiting for the lock, it must see what the commit before it did.
    await transact(this.#database, signal, work, 'read committed');
  }

  async #addIds(
    trx: AnyKysely,
    { shelf, ids, expires, sweep }: NewIds,
    signal: AbortSignal,
  ): Promise<void> {
    if ((await this.#rowsOf(trx, shelf, ids)).size > 0) {
      throw new ConflictError(`Another process has committed records of ${shelf.part} first.`);
    }
    const row = { text: '', expires };
    await this.#store(
      trx,
      shelf,
      ids.map((id) => [id, row]),
      signal,
    );
    await this.#sweep(trx, shelf, sweep);
  }

  async #change(
    trx: AnyKysely,
    { shelf, changes, sweep }: ShelfChanges,
    signal: AbortSignal,
  ): Promise<void> {
    const found = await this.#rowsOf(
      trx,
      shelf,
      changes.map(({ key }) => key),
    );
    const [stored, deleted]: [[string, Row][], string[]] = [[], []];
    for (const { key, expected, mayBeGone, row } of changes) {
      const text = found.get(key)?.text;
      if (text !== expected && !(mayBeGone && text === undefined)) {
        throw new ConflictError(`Another process has changed a key of the store '${shelf.name}'.`);
      }
      if (row) stored.push([key, row]);
      else if (row === null) deleted.push(key);
    }
    await this.#store(trx, shelf, stored, signal);
    for (const keys of inParts(deleted, KEYS_IN_A_QUERY)) {
      await this.#deleteFrom(trx, shelf).where('key', 'in', keys).execute();
    }
    await this.#sweep(trx, shelf, sweep);
  }

  async #store(
    trx: AnyKysely,
    shelf: ShelfName,
    rows: readonly [string, Row][],
    signal: AbortSignal,
  ): Promise<void> {
    if (rows.length === 0) return;
    const { columns, upsert } = this.#tableOf(shelf);
    const name = nameOf(shelf);
    const values: unknown[] = [];
    for (const [key, { text, expires = NEVER, due = NEVER }] of rows) {
      if (shelf.kind === 'ids') values.push(FORMAT, name, key, expires);
      else values.push(FORMAT, name, key, text, expires);
      if (shelf.kind === 'entries') values.push(due);
    }
    await upsert(trx, { columns, values }, signal);
  }

  async #sweep(trx: AnyKysely, shelf: ShelfName, sweep: Sweep | undefined): Promise<void> {
    if (!sweep) return;
    const expired = this.#from(trx, shelf).select('expires').where('expires', '<', sweep.before);
    const [last] = await expired.orderBy('expires').limit(1).offset(sweep.most).execute();
    const upTo = last ? Number(last.expires) : sweep.before - 1;
    await this.#deleteFrom(trx, shelf).where('expires', '<=', upTo).execute();
  }

  async #rowsOf(
    trx: AnyKysely,
    shelf: ShelfName,
    keys: readonly string[],
  ): Promise<Map<string, Row>> {
    const query = this.#from(trx, shelf).select(this.#tableOf(shelf).columns.slice(2));
    const rows = new Map<string, Row>();
    for (const part of inParts(keys, KEYS_IN_A_QUERY)) {
      for (const { key, state = '', due, expires } of await query
        .where('key', 'in', part)
        .execute()) {
        rows.set(String(key), { text: String(state), due: timeOf(due), expires: timeOf(expires) });
      }
    }
    return rows;
  }

  async #read<R>(
    shelf: ShelfName,
    signal: AbortSignal,
    work: (trx: AnyKysely) => Promise<R>,
  ): Promise<R> {
    await this.#tableOf(shelf).open(signal);
    return transact(this.#database, signal, work);
  }

  #from(trx: AnyKysely, shelf: ShelfName) {
    return trx.selectFrom(this.#tableOf(shelf).target.table).where('name', '=', nameOf(shelf));
  }

  #deleteFrom(trx: AnyKysely, shelf: ShelfName) {
    return trx.deleteFrom(this.#tableOf(shelf).target.table).where('name', '=', nameOf(shelf));
  }

  #tableOf(shelf: ShelfName): StateTable {
    const key = `${shelf.kind} ${shelf.table}`;
    let table = this.#tables.get(key);
    if (!table) this.#tables.set(key, (table = stateTable(this.#database, shelf)));
    return table;
  }
}
