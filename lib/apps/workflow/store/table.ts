import { sql } from 'kysely';
import { isAmong, type Sql, type StoreSession } from './session.js';

export type ColumnOf<Row> = keyof Row & string;

/** A column's type in SQL, which carries its type in JavaScript. */
export type ColumnType<Value> = ('bigint' | 'text') & { readonly holds?: [Value] };

type Types<Row> = { readonly [Name in keyof Row]: ColumnType<Row[Name]> };

const STATEMENT_ROWS = 5000;
const STATEMENT_CHARACTERS = 500_000;

/** Reads and writes many rows in a statement. They travel as JSON, so the statement stays the same. */
export class StoreTable<Row extends object> {
  readonly name: Sql;
  readonly columns: readonly ColumnOf<Row>[];
  readonly #types: Types<Row>;
  readonly #texts: readonly ColumnOf<Row>[];
  readonly #inSql: Readonly<Record<ColumnOf<Row>, string>>;

  constructor(name: string, types: Types<Row>) {
    this.name = sql.raw(`sluice_workflow_${name}`);
    this.columns = Object.keys(types) as ColumnOf<Row>[];
    this.#types = types;
    this.#texts = this.columns.filter((column) => types[column] === 'text');
    this.#inSql = Object.fromEntries(
      this.columns.map((column) => [column, column.replace(/[A-Z]/g, '_$&').toLowerCase()]),
    ) as Record<ColumnOf<Row>, string>;
  }

  /** `rest` is what follows the table's name. */
  async select<Name extends ColumnOf<Row> = ColumnOf<Row>>(
    session: StoreSession,
    rest: Sql,
    columns = this.columns as readonly Name[],
  ): Promise<Pick<Row, Name>[]> {
    const list = sql.raw(columns.map((name) => `${this.#inSql[name]} as "${name}"`).join());
    const rows = await session.run<Record<string, unknown>>(
      sql`select ${list} from ${this.name} ${rest}`,
    );
    // pg gives a bigint as text.
    for (const name of columns.filter((column) => this.#types[column] === 'bigint')) {
      for (const row of rows) if (row[name] !== null) row[name] = Number(row[name]);
    }
    return rows as Pick<Row, Name>[];
  }

  /** For rows of small values, which may come as one JSON text. */
  async selectSmall(session: StoreSession, rest: Sql): Promise<Row[]> {
    if (!session.dialect.prefersJson) return (await this.select(session, rest)) as Row[];
    const { columns } = this;
    const list = sql.raw(columns.map((name) => this.#inSql[name]).join());
    const [all] = await session.run<{ json: string }>(sql`
      select json_group_array(json_array(${list})) as json
      from (select ${list} from ${this.name} ${rest})`);
    const blank = Object.fromEntries(columns.map((name): [string, unknown] => [name, null]));
    return (JSON.parse(all?.json ?? '[]') as unknown[][]).map((cells) => {
      const row = { ...blank };
      columns.forEach((name, index) => (row[name] = cells[index]));
      return row as Row;
    });
  }

  async insert(
    session: StoreSession,
    rows: readonly Row[],
    onConflict: Sql = sql``,
  ): Promise<void> {
    for (const part of partsOf(rows, this.#texts)) {
      const { cells, from } = this.#given(session, part, this.columns);
      const list = sql.raw(this.columns.map((name) => this.#inSql[name]).join());
      // Without a `where`, SQLite would take `on conflict` for part of a join.
      await session.run(sql`insert into ${this.name} (${list})
        select ${sql.join(cells)} from ${from} where true ${onConflict}`);
    }
  }

  /** For a table whose key is `id`. */
  async update(
    session: StoreSession,
    rows: readonly (Row & { readonly id: string | number })[],
    changing: readonly ColumnOf<Row>[],
  ): Promise<void> {
    const texts = this.#texts.filter((name) => changing.includes(name));
    for (const part of partsOf(rows, texts)) {
      const ids = part.map(({ id }) => id);
      const among = isAmong(session, 'kept.id', ids);
      const { cells, from, varying } = this.#given(session, part, [
        ...changing,
        'id' as ColumnOf<Row>,
      ]);
      const changes = changing.map((name, at) => sql`${sql.raw(this.#inSql[name])} = ${cells[at]}`);
      const hint = session.dialect.needsIdHint ? among : sql`true`;
      const which = varying.some((name) => name !== 'id')
        ? sql`from ${from} where kept.id = ${cells.at(-1)} and ${hint}`
        : sql`where ${among}`;
      await session.run(sql`update ${this.name} as kept set ${sql.join(changes)} ${which}`);
    }
  }

  async remove(
    session: StoreSession,
    column: ColumnOf<Row>,
    values: readonly (string | number)[],
  ): Promise<void> {
    if (values.length === 0) return;
    const test = isAmong(session, this.#inSql[column], values);
    await session.run(sql`delete from ${this.name} where ${test}`);
  }

  /** A column that is the same in all the rows, as most are, goes once and outside the JSON. */
  #given({ dialect }: StoreSession, part: readonly Row[], columns: readonly ColumnOf<Row>[]) {
    const varying: ColumnOf<Row>[] = [];
    const cells = columns.map((name) => {
      const first = part[0]?.[name];
      if (part.every((row) => row[name] === first)) {
        return sql`cast(${first} as ${sql.raw(this.#types[name])})`;
      }
      const index = varying.push(name) - 1;
      return sql.raw(`cast(${dialect.itemAt(index)} as ${this.#types[name]})`);
    });
    const json = JSON.stringify(part.map((row) => varying.map((name) => row[name])));
    return { cells, from: dialect.elementsOf(json), varying };
  }
}

export type RowOf<Of> = Of extends StoreTable<infer Row> ? Readonly<Row> : never;

/** The rows in groups that are small enough for one statement. A large row goes alone, unescaped. */
function* partsOf<Row>(rows: readonly Row[], texts: readonly (keyof Row)[]): Generator<Row[]> {
  let part: Row[] = [];
  let characters = 0;
  for (const row of rows) {
    let own = 0;
    for (const name of texts) own += (row[name] as string | null)?.length ?? 0;
    const isFull = part.length === STATEMENT_ROWS || characters + own > STATEMENT_CHARACTERS;
    if (isFull && part.length > 0) {
      yield part;
      [part, characters] = [[], 0];
    }
    part.push(row);
    characters += own;
  }
  if (part.length > 0) yield part;
}
