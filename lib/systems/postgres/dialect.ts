import { sql } from 'kysely';
import type { Dialect, Target, Writer } from '../sql/dialect.js';
import { insertCompiler, onConflict } from '../sql/writing/inserts.js';
import { listOf, onlyRenames, placeIn } from '../sql/target.js';
import { statementsOf } from '../sql/rows.js';
import { convertAll, toClientValue } from '../sql/values.js';
import { blamesOrder, blamesRow } from './errors.js';
import { unnestCompiler } from './unnest.js';

/** The protocol counts parameters in 16 bits, which some clients and poolers read as signed. */
const MOST = { values: 32_767, size: 16_000_000 };
/** Below this many values, arrays save nothing. */
const LEAST_FOR_ARRAYS = 200;

export const postgres: Dialect = {
  hasOneWriter: false,
  longText: 'text',
  writerFor,
  toOperand: toPostgres,
  async createLike(trx, made, { table, keys, version = '' }, more) {
    const columns = listOf([...keys, version]);
    const additions = sql.raw(more.replace(/^|, /g, '$&add '));
    await sql`create table ${made.table} as select ${columns} from ${table} limit 0`.execute(trx);
    await sql`alter table ${made.table} ${additions}, add primary key (${listOf(keys)})`.execute(
      trx,
    );
  },
  blamesRow,
  blamesOrder,
};

function writerFor(target: Target): Writer {
  const compile = insertCompiler(target, onConflict);
  const compileUnnest = unnestCompiler(target);
  const mayUnnest = onlyRenames(target.db);
  return async (trx, { columns, values }, signal) => {
    const converted = convertAll(values, toPostgres, placeIn(target.table, columns));
    for (const rows of statementsOf({ columns, values: converted }, MOST)) {
      signal.throwIfAborted();
      const isLarge = mayUnnest && rows.values.length >= LEAST_FOR_ARRAYS;
      const unnest = isLarge ? await compileUnnest(trx, rows) : undefined;
      await trx.executeQuery(unnest ?? compile(rows));
    }
  };
}

function toPostgres(value: unknown): unknown {
  if (typeof value !== 'object' || value === null) return toClientValue(value);
  if (Array.isArray(value)) return value.map(toPostgres);
  // pg's hook for a class that writes itself, such as the intervals that it reads.
  const isCustom = 'toPostgres' in value && typeof value.toPostgres === 'function';
  return isCustom ? value : toClientValue(value);
}
