import { randomUUID } from 'node:crypto';
import { sql } from 'kysely';
import type { Dialect, Portal, PortalSetup, Target, Writer } from '../sql/dialect.js';
import { onlyRenames } from '../sql/kysely-internals.js';
import { statementsOf } from '../sql/rows.js';
import { convertAll, placeIn } from '../sql/values.js';
import { insertCompiler, onConflict } from '../sql/writing/inserts.js';
import { errors } from './errors.js';
import { wireOf } from './pg-internals.js';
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
  portalFor,
  // A parameter takes on the column's type. JSON spells times the same in every session.
  spell: (value) => sql`'text:' || (to_json(${value}) #>> '{}')`,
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

// `statement_timeout` stays, since it times each FETCH and not the pauses between them.
const TIMEOUTS = `from pg_settings
  where name in ('idle_in_transaction_session_timeout', 'transaction_timeout')`;

function portalFor<Row>({ send, query, fetchSize, isTransaction }: PortalSetup<Row>): Portal<Row> {
  const cursor = `rx_sluice_${randomUUID().replaceAll('-', '')}`;
  let before: { name: string; setting: string }[] = [];
  return {
    async open() {
      if (isTransaction) before = await send(`select name, setting ${TIMEOUTS}`);
      // Left alone, the planner takes it that only a tenth of a cursor will be read.
      const begin = isTransaction ? '' : 'begin; set local cursor_tuple_fraction = 1;';
      await send(`${begin}select set_config(name, '0', true) ${TIMEOUTS}`);
      await send(`declare ${cursor} no scroll cursor for ${query.sql}`, query.parameters);
    },
    fetch: () => send(`fetch ${fetchSize} from ${cursor}`),
    async close() {
      // The end of a transaction closes its cursors, and undoes its local settings.
      await send(isTransaction ? `close ${cursor}` : 'commit');
      for (const { name, setting } of before) {
        await send('select set_config($1, $2, true)', [name, setting]);
      }
    },
  };
}
