import { sql } from 'kysely';
import { describe } from '../../base/options.js';
import type { Dialect, Target, Writer } from '../sql/dialect.js';
import { codeOf, RowError } from '../sql/errors.js';
import { insertCompiler, onConflict } from '../sql/writing/inserts.js';
import { listOf, placeIn } from '../sql/target.js';
import { toSqlite, toSqliteValues } from './values.js';

/** The lowest cap of any SQLite release. Longer statements are no faster. */
const MOST_PARAMETERS = 999;
const MOST_COLUMNS = 2000;

const ROW_CODES = /^SQLITE_(CONSTRAINT|MISMATCH|TOOBIG)/;
// Some drivers give no code, and malformed JSON has none of its own. A missing column is not here:
// a forgotten migration must not drop every row.
const ROW_MESSAGES =
  /^(SQLITE_\w+: )?(\w+( \w+)? constraint failed|datatype mismatch|cannot store \w+ value|string or blob too big|malformed JSON)/;

export const sqlite: Dialect = {
  hasOneWriter: true,
  longText: 'text',
  writerFor,
  toOperand: toSqlite,
  // `create table … as select` would forget the collations.
  async createLike(trx, made, { schema = null, name, keys, version = '' }, more) {
    const columns = [];
    for (const column of [...keys, version]) {
      const { rows } = await sql<{ type: string; collation: string | null }>`
        select type, (
          select coll from pragma_index_list(${name}, ${schema}) as list,
            pragma_index_xinfo(list.name, ${schema}) as part
          where list."unique" and part.key and part.name = info.name
        ) as collation
        from pragma_table_info(${name}, ${schema}) as info
        where name = ${column} collate nocase`.execute(trx);
      if (!rows[0]) throw new Error(`${describe(name)} has no column ${describe(column)}.`);
      const type = /^(any)?$/i.test(rows[0].type) ? 'blob' : rows[0].type;
      const collation = sql.id(rows[0].collation ?? 'binary');
      columns.push(sql`${sql.id(column)} ${sql.id(type)} collate ${collation}`);
    }
    await sql`create table ${made.table} (
      ${sql.join(columns)}, ${sql.raw(more)}, unique (${listOf(keys)})
    )`.execute(trx);
  },
  blamesOrder: () => false,
  blamesRow: (error) =>
    ROW_CODES.test(codeOf(error)) || (error instanceof Error && ROW_MESSAGES.test(error.message)),
};

// SQLite upserts a statement's rows one after another, so it collapses repeated keys itself, and
// by the column's own collation.
function writerFor(target: Target): Writer {
  const compile = insertCompiler(target, onConflict);
  return async (trx, { columns, values }, signal) => {
    checkColumns(target.table, columns);
    const width = columns.length;
    const placeOf = placeIn(target.table, columns);
    for (let start = 0, end; start < values.length; start = end) {
      signal.throwIfAborted();
      end = start + width * rowsInStatement((values.length - start) / width, width);
      const query = compile({ columns, values: values.slice(start, end) });
      await trx.executeQuery({ ...query, parameters: toSqliteValues(query.parameters, placeOf) });
    }
  };
}

/** A power of two, so that a few prepared statements serve batches of every size. */
function rowsInStatement(rowsLeft: number, width: number): number {
  const most = Math.max(1, Math.min(rowsLeft, MOST_PARAMETERS / width));
  return 2 ** Math.floor(Math.log2(most));
}

function checkColumns(table: string, columns: readonly string[]): void {
  const refuse = (what: string): never => {
    throw new RowError(`A row for ${describe(table)} has ${what}.`);
  };
  if (columns.length > MOST_COLUMNS) {
    refuse(`${columns.length} columns, and SQLite takes ${MOST_COLUMNS}`);
  }
  // SQLite would store one of two such columns, and say nothing.
  const seen = new Map<string, string>();
  for (const column of columns) {
    if (column.includes('\0')) refuse('a NUL in the name of a column');
    const folded = column.replace(/[A-Z]/g, (letter) => letter.toLowerCase());
    const twin = seen.get(folded);
    if (twin) refuse(`both ${describe(twin)} and ${describe(column)}, one column to SQLite`);
    seen.set(folded, column);
  }
}
