// The three tables of a store. A change here needs a new FORMAT, and a way to read the old one.
import { sql, type RawBuilder } from 'kysely';
import type { DueKey, Row, ShelfName, Sweep } from '../../../strategies/stores/backend.js';
import { LONGEST_KEY, shortened } from '../../../strategies/stores/format.js';
import { LONGEST_NAME } from '../../../strategies/stores/store.js';
import type { Column } from '../columns/column.js';
import { ask } from '../connection.js';
import type { AnyKysely, Ask, Database, Sql, Target, Writer } from '../dialect.js';
import { inParts } from '../rows.js';
import { columnNames, listOf, plainTarget, LONGEST_NAME as LONGEST_TABLE } from '../target.js';
import { ownTableOpener } from '../writing/own-table.js';

const FORMAT = 1;
/** Stands for no time in `expires` and `due`. */
const NEVER = Number.MAX_SAFE_INTEGER;
const KEYS_IN_A_QUERY = 5000;
/** A table of ids is too large to look at every row's format at each start. */
const IDS_LOOKED_AT = 1000;

const ALL_COLUMNS = ['version', 'name', 'key', 'expires', 'state', 'due'] as const;
type Name = (typeof ALL_COLUMNS)[number];

const LAYOUTS = {
  keys: { suffix: '', width: 5, indexed: [] },
  entries: { suffix: '_entries', width: 6, indexed: ['due', 'expires'] },
  ids: { suffix: '_ids', width: 4, indexed: ['expires'] },
} as const;

const timeOf = (value: unknown): number | undefined =>
  value === undefined || Number(value) === NEVER ? undefined : Number(value);

/** A name that the server would cut could be that of the table beside it. */
function fitted(name: string): string {
  if (Buffer.byteLength(name) <= LONGEST_TABLE) return name;
  return shortened(name.padEnd(LONGEST_TABLE, '_'), 42);
}

/** One table of a store. Plugins choose its names, and see none of its rows. */
export class StateTable {
  readonly #kind: ShelfName['kind'];
  readonly #target: Target;
  readonly #columns: readonly string[];
  readonly #ids: Readonly<Record<Name, Sql>>;
  readonly #insert: Writer;
  readonly #upsert: Writer;
  readonly #open: (signal: AbortSignal) => Promise<void>;
  /** With these, a writer can send each column as one array. */
  #known: readonly (Column | undefined)[] | undefined;

  constructor(database: Database, { kind, table = '' }: ShelfName) {
    const { suffix, width } = LAYOUTS[kind];
    const all = columnNames({ db: database.db, table }, ALL_COLUMNS);
    const rename = (name: string): string => (suffix ? fitted(name + suffix) : name);
    const plain = plainTarget(database, table, rename);
    this.#kind = kind;
    this.#target = plainTarget(database, table, rename, { upsertOn: all.slice(1, 3) });
    this.#columns = all.slice(0, width);
    this.#ids = Object.fromEntries(
      ALL_COLUMNS.map((name, at) => [name, sql.id(all[at] as string)]),
    ) as Record<Name, Sql>;
    this.#insert = database.dialect.writerFor(plain);
    this.#upsert = database.dialect.writerFor(this.#target);
    const mostRows = kind === 'ids' ? IDS_LOOKED_AT : undefined;
    this.#open = ownTableOpener(plain, [all[0] as string, FORMAT], this.#create, mostRows);
  }

  /** Creates it unless it exists, and refuses one of another format. */
  async open(signal: AbortSignal): Promise<void> {
    if (this.#known) return;
    await this.#open(signal);
    const target = this.#target;
    const found = await target.dialect.tables.columnsOf(target, (query) => ask(target, query));
    this.#known = this.#columns.map((name) => found.find((column) => column.name === name));
  }

  async rowsOf(ask: Ask, shelf: ShelfName, keys: readonly string[]): Promise<Map<string, Row>> {
    const { names, dialect } = this.#target;
    const wanted = ALL_COLUMNS.slice(2, this.#columns.length);
    const list = sql.join(wanted.map((name) => sql`${this.#ids[name]} as ${sql.id(name)}`));
    const select = sql`select ${list} from ${names.id} where ${this.#isOn(shelf)}`;
    const rows = new Map<string, Row>();
    for (const part of inParts(keys, KEYS_IN_A_QUERY)) {
      const query =
        dialect.store.lookUp?.(select, this.#ids.key, part) ??
        sql`${select} and ${dialect.store.isAmong(this.#ids.key, part)}`;
      const found = await ask(query as RawBuilder<Record<Name, string | undefined>>);
      for (const { key, state = '', due, expires } of found) {
        rows.set(String(key), { text: state, due: timeOf(due), expires: timeOf(expires) });
      }
    }
    return rows;
  }

  async due(ask: Ask, shelf: ShelfName, upTo: number, most: number): Promise<DueKey[]> {
    const { key, due } = this.#ids;
    const rows = await ask(sql<{ k: unknown; due: unknown }>`
      select ${key} as k, ${due} as due ${this.#upTo(shelf, 'due', upTo)}
      order by ${due} limit ${sql.lit(most)}`);
    return rows.map((row) => ({ key: String(row.k), due: Number(row.due) }));
  }

  async count(ask: Ask, shelf: ShelfName, now: number): Promise<number> {
    const [row] = await ask(sql<{ n: unknown }>`select count(*) as n from ${this.#target.names.id}
      where ${this.#isOn(shelf)} and ${this.#ids.expires} >= ${now}`);
    return Number(row?.n);
  }

  /** Fails if the table has one of them. */
  async addIds(
    trx: AnyKysely,
    shelf: ShelfName,
    ids: readonly string[],
    expires: number,
    signal: AbortSignal,
  ): Promise<void> {
    const { names, dialect } = this.#target;
    const name = nameOf(shelf);
    for (const part of inParts(ids, 10 * KEYS_IN_A_QUERY)) {
      const list = dialect.store.listOf?.(part);
      if (list) {
        await sql`insert into ${names.id} (${listOf(this.#columns)})
          select ${sql.lit(FORMAT)}, ${name}, value, ${sql.lit(expires)} from ${list}`.execute(trx);
      } else {
        const values = part.flatMap((id) => [FORMAT, name, id, expires]);
        await this.#insert(trx, { columns: this.#columns, values }, signal);
      }
    }
  }

  async put(
    trx: AnyKysely,
    shelf: ShelfName,
    rows: readonly (readonly [string, Row])[],
    signal: AbortSignal,
  ): Promise<void> {
    if (rows.length === 0) return;
    const [name, values] = [nameOf(shelf), [] as unknown[]];
    for (const [key, { text, expires = NEVER, due = NEVER }] of rows) {
      values.push(FORMAT, name, key, expires);
      if (this.#kind !== 'ids') values.push(text);
      if (this.#kind === 'entries') values.push(due);
    }
    await this.#upsert(trx, { columns: this.#columns, values, known: this.#known ?? [] }, signal);
  }

  async delete(trx: AnyKysely, shelf: ShelfName, keys: readonly string[]): Promise<void> {
    const { names, dialect } = this.#target;
    for (const part of inParts(keys, KEYS_IN_A_QUERY)) {
      await sql`delete from ${names.id}
        where ${this.#isOn(shelf)} and ${dialect.store.isAmong(this.#ids.key, part)}`.execute(trx);
    }
  }

  /** With an empty `part`, its name is how those of all the store's shelves begin. */
  async clear(trx: AnyKysely, shelf: ShelfName): Promise<void> {
    const name = nameOf(shelf);
    const isInStore = sql`substr(${this.#ids.name}, 1, ${sql.lit(name.length)}) = ${name}`;
    await sql`delete from ${this.#target.names.id}
      where ${shelf.part === '' ? isInStore : this.#isOn(shelf)}`.execute(trx);
  }

  /** Rows that expire at one time go together, so there may be more than `most`. */
  async sweep(trx: AnyKysely, shelf: ShelfName, { before, most }: Sweep): Promise<void> {
    const { expires } = this.#ids;
    let upTo = before - 1;
    if (most < Infinity) {
      const { rows } = await sql<{ t: unknown }>`
        select ${expires} as t ${this.#upTo(shelf, 'expires', upTo)}
        order by ${expires} limit 1 offset ${sql.lit(most - 1)}`.execute(trx);
      upTo = Number(rows[0]?.t ?? upTo);
    }
    await sql`delete ${this.#upTo(shelf, 'expires', upTo)}`.execute(trx);
  }

  #isOn(shelf: ShelfName): Sql {
    return sql`${this.#ids.name} = ${nameOf(shelf)}`;
  }

  /** Spelled as the index has it, or that would not be used. */
  #hasTime(column: Name): Sql {
    return sql`${this.#ids[column]} < ${sql.lit(NEVER)}`;
  }

  #upTo(shelf: ShelfName, column: Name, time: number): Sql {
    const bound = sql.lit(Math.max(-NEVER, Math.min(Math.floor(time), NEVER)));
    return sql`from ${this.#target.names.id}
      where ${this.#isOn(shelf)} and ${this.#hasTime(column)} and ${this.#ids[column]} <= ${bound}`;
  }

  readonly #create = async (bare: AnyKysely): Promise<void> => {
    const { dialect, names } = this.#target;
    const { keyText } = await dialect.store.keyTypes(bare);
    const types: Partial<Record<Name, string>> = {
      version: 'integer',
      name: keyText(LONGEST_NAME),
      key: keyText(LONGEST_KEY),
      state: dialect.tables.longText,
    };
    const columns = ALL_COLUMNS.slice(0, this.#columns.length).map(
      (name) => sql`${this.#ids[name]} ${sql.raw(types[name] ?? 'bigint')} not null`,
    );
    const body = sql.join([...columns, sql`primary key (${listOf(names.keys)})`]);
    const indexes = LAYOUTS[this.#kind].indexed.map((column) => ({
      name: fitted(`${names.name}_${column}`),
      columns: sql`${this.#ids.name}, ${this.#ids[column]}`,
      where: this.#hasTime(column),
    }));
    for (const one of dialect.store.creation(names, body, indexes)) await one.execute(bare);
  };
}

/** What a shelf's rows have as their `name`. */
const nameOf = ({ kind, name, part }: ShelfName): string =>
  kind === 'keys'
    ? name
    : shortened(
        `${encodeURIComponent(name.toWellFormed())}/${JSON.stringify(part).slice(1, -1)}`,
        LONGEST_NAME,
      );
