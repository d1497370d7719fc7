import type { Dialect, Target, Writer } from '../sql/dialect.js';
import { onlyRenames } from '../sql/kysely-internals.js';
import { statementsOf } from '../sql/rows.js';
import { convertAll, placeIn } from '../sql/values.js';
import { insertCompiler, onConflict } from '../sql/writing/inserts.js';
import { errors } from './errors.js';
import { wireOf } from './pg-internals.js';
import { reading } from './reading/portal.js';
import { tables } from './tables.js';
import { unnestCompiler } from './unnest.js';
import { toPostgres } from './values.js';

export const postgres: Dialect = {
  hasOneWriter: false,
  errors,
  tables,
  toOperand: toPostgres,
  upsert: onConflict,
  writerFor,
  reading,
  wireOf,
};

/** The protocol counts parameters in 16 bits, which some clients and poolers read as signed. */
const MOST = { values: 32_767, size: 16_000_000 };
/** Below this many values, arrays save nothing. */
const LEAST_FOR_ARRAYS = 200;

function writerFor(target: Target): Writer {
  const compile = insertCompiler(target);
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
