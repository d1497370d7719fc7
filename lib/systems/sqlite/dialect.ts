import { sql } from 'kysely';
import { describe } from '../../base/options.js';
import type { AnyKysely, Dialect, Target, Writer } from '../sql/dialect.js';
import { RowError } from '../sql/errors.js';
import { convertAll, placeIn } from '../sql/values.js';
import { insertCompiler, onConflict } from '../sql/writing/inserts.js';
import { errors } from './errors.js';
import { reading } from './reading/portal.js';
import { store } from './store.js';
import { tables } from './tables.js';
import { toSqlite } from './values.js';

export const sqlite: Dialect = {
  hasOneWriter: true,
  errors,
  tables,
  store,
  toOperand: toSqlite,
  upsert: onConflict,
  writerFor,
  // As text, `00.1Z` would come after `00.15Z`.
  inOrder: (version) =>
    sql`case when ${version} like '____-__-__T%Z' then rtrim(${version}, 'Z') else ${version} end`,
  deferredCheck,
  reading,
};

/** SQLite cannot check them early, so this counts. Some rows may have broken theirs long ago. */
async function deferredCheck(trx: AnyKysely): Promise<() => Promise<void>> {
  const broken = sql<{ n: unknown }>`select count(*) as n from pragma_foreign_key_check`;
  const count = async () => Number((await broken.execute(trx.withoutPlugins())).rows[0]?.n);
  const before = await count();
  return async () => {
    if ((await count()) > before) throw new RowError('FOREIGN KEY constraint failed');
  };
}

/** The lowest cap of any SQLite release. Longer statements are no faster. */
const MOST_PARAMETERS = 999;
const MOST_COLUMNS = 2000;

// SQLite upserts a statement's rows one after another, so it collapses repeated keys itself, and
// by the column's own collation.
function writerFor(target: Target): Writer {
  const compile = insertCompiler(target);
  return async (trx, { columns, values }, signal) => {
    checkColumns(target.table, columns);
    const width = columns.length;
    const placeOf = placeIn(target.table, columns);
    for (let start = 0, end; start < values.length; start = end) {
      signal.throwIfAborted();
      end = start + width * rowsInStatement((values.length - start) / width, width);
      const query = compile({ columns, values: values.slice(start, end) });
      const parameters = convertAll(query.parameters, toSqlite, placeOf);
      await trx.executeQuery({ ...query, parameters });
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
    const folded = tables.fold(column);
    const twin = seen.get(folded);
    if (twin) refuse(`both ${describe(twin)} and ${describe(column)}, one column to SQLite`);
    seen.set(folded, column);
  }
}
