import { sql, type RawBuilder } from 'kysely';
import { identifying } from './changes.js';
import type { AnyDatabase, Dialect, TableNames, Target, Writer } from '../dialect.js';
import { namesOf, placeIn } from '../target.js';
import { pick, type RowGroup } from '../rows.js';
import { convertAll } from '../values.js';

/** Longer lists of conditions take longer to plan than they save, and pass SQLite's caps. */
const MOST_OPERANDS = 250;

type Sql = RawBuilder<unknown>;

/** A condition on the stored row's version, given the version of the change. */
export type VersionTest = (stored: Sql, given: unknown) => Sql;

/** The statements on one table. Its methods take groups of one row each, except `write`. */
export class Table {
  readonly write: Writer;
  readonly names: TableNames;
  readonly #target: Target;
  readonly #dialect: Dialect;

  constructor(target: Target, dialect: Dialect) {
    this.write = dialect.writerFor(target);
    this.names = namesOf(target);
    this.#target = target;
    this.#dialect = dialect;
  }

  /** Deletes the stored rows that have the keys of `rows`, and pass `test` if there are versions. */
  async delete(trx: AnyDatabase, rows: readonly RowGroup[], test: VersionTest): Promise<void> {
    const bare = trx.withoutPlugins();
    for (const part of this.#partsOf(rows)) {
      const matches = part.map((row) => this.#matches(row, test));
      const query = sql`delete from ${this.names.table} where ${sql.join(matches, sql` or `)}`;
      const compiled = query.compile(bare);
      await (this.#dialect.execute?.(bare, compiled) ?? bare.executeQuery(compiled));
    }
  }

  /** Those of `rows` for whose key no stored row passes `test`. The database does the comparing. */
  async unmatched(
    trx: AnyDatabase,
    rows: readonly RowGroup[],
    test: VersionTest,
  ): Promise<RowGroup[]> {
    const left: RowGroup[] = [];
    for (const part of this.#partsOf(rows)) {
      const selects = part.map(
        (row, at) =>
          sql`select ${sql.lit(at)} as place from ${this.names.table} where ${this.#matches(row, test)}`,
      );
      const union = sql<{ place: unknown }>`${sql.join(selects, sql` union all `)}`;
      const found = await union.execute(trx.withoutPlugins());
      const places = new Set(found.rows.map(({ place }) => Number(place)));
      left.push(...part.filter((_, at) => !places.has(at)));
    }
    return left;
  }

  #matches(row: RowGroup, test: VersionTest): Sql {
    const { keys, version } = this.names;
    const columns = identifying(this.#target);
    const placeOf = placeIn(this.#target.table, columns);
    const operands = convertAll(pick(row, columns), this.#dialect.toOperand, placeOf);
    const conditions = keys.map((key, at) => sql`${sql.id(key)} = ${operands[at]}`);
    if (version !== undefined) conditions.push(test(sql.id(version), operands.at(-1)));
    return sql`(${sql.join(conditions, sql` and `)})`;
  }

  *#partsOf(rows: readonly RowGroup[]): Generator<readonly RowGroup[]> {
    const size = Math.ceil(MOST_OPERANDS / identifying(this.#target).length);
    for (let start = 0; start < rows.length; start += size) yield rows.slice(start, start + size);
  }
}
