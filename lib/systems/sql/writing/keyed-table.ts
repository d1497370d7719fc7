import { sql } from 'kysely';
import { identity } from 'rxjs';
import type { AnyKysely, Sql, Target } from '../dialect.js';
import { inParts, pick, type RowGroup } from '../rows.js';
import { columnNames } from '../target.js';
import { convertAll, placeIn } from '../values.js';
import { identifying } from './changes.js';

/** Longer lists of conditions take longer to plan than they save, and pass SQLite's caps. */
const MOST_OPERANDS = 250;

/** A condition on a stored row, given a row with its key. */
export type RowTest = (row: RowGroup) => Sql;

/** Finds stored rows by the keys of single rows. The database does the comparing. */
export class KeyedTable {
  /** `partSize` is the most rows in one statement. */
  constructor(
    private readonly target: Target,
    readonly partSize = Math.ceil(MOST_OPERANDS / identifying(target).length),
  ) {}

  /** Deletes the stored rows that have the keys of `rows`, and pass `test`. */
  async delete(trx: AnyKysely, rows: readonly RowGroup[], test: RowTest): Promise<void> {
    for (const part of inParts(rows, this.partSize)) {
      await this.#run(
        trx,
        sql`delete from ${this.target.names.id} where ${this.matching(part, test)}`,
      );
    }
  }

  /** Sets these columns of the stored row that has the key of `row`, if it passes `test`. */
  async update(
    trx: AnyKysely,
    row: RowGroup,
    columns: readonly string[],
    test: RowTest,
  ): Promise<void> {
    const { names, dialect, table } = this.target;
    const operands = this.operands(row, columns);
    const sets = columnNames(this.target, columns).map(
      (name, at) => sql`${sql.id(name)} = ${operands[at]}`,
    );
    const update = sql`update ${names.id} set ${sql.join(sets)} where ${this.matching([row], test)}`;
    await this.#run(trx, update).catch((error: unknown) => {
      const placeOf = placeIn(table, [...columns, ...identifying(this.target)]);
      throw dialect.errors.namingColumn?.(error, placeOf) ?? error;
    });
  }

  async #run(trx: AnyKysely, statement: Sql): Promise<void> {
    const bare = trx.withoutPlugins();
    const query = statement.compile(bare);
    await (this.target.dialect.execute?.(bare, query) ?? bare.executeQuery(query));
  }

  /** For each of `rows`, how many stored rows of its key pass `test`. */
  async count(trx: AnyKysely, rows: readonly RowGroup[], test: RowTest): Promise<number[]> {
    const counts: number[] = [];
    for (const part of inParts(rows, this.partSize)) {
      const selects = part.map(
        (row, at) => sql`select ${sql.lit(at)} as place, count(*) as found
          from ${this.target.names.id} where ${this.matching([row], test)}`,
      );
      const union = sql<{ found: unknown }>`${sql.join(selects, sql` union all `)} order by place`;
      const answer = await union.execute(trx.withoutPlugins());
      for (const { found } of answer.rows) counts.push(Number(found));
    }
    return counts;
  }

  /** The condition that a stored row has the key of one of `rows`, and passes `test` for it. */
  matching(rows: readonly RowGroup[], test: RowTest): Sql {
    const { upsertOn = [], names } = this.target;
    const matches = rows.map((row) => {
      const operands = this.operands(row, upsertOn);
      const keys = names.keys.map((key, at) => sql`${sql.id(key)} = ${operands[at]}`);
      return sql`(${sql.join([...keys, test(row)], sql` and `)})`;
    });
    return sql.join(matches, sql` or `);
  }

  /** Tests the stored row's version against the given row's. Without versions, all rows pass. */
  byVersion(test: (stored: unknown, given: unknown) => Sql): RowTest {
    const { versionColumn, names, dialect } = this.target;
    if (versionColumn === undefined) return () => sql`true`;
    const inOrder = dialect.inOrder ?? identity;
    const stored = inOrder(sql.id(names.version ?? ''));
    return (row) => test(stored, inOrder(this.operands(row, [versionColumn])[0]));
  }

  /** The row's values for these columns, as they are compared. */
  operands(row: RowGroup, columns: readonly string[]): unknown[] {
    const { dialect, table } = this.target;
    return convertAll(pick(row, columns), dialect.toOperand, placeIn(table, columns));
  }
}
