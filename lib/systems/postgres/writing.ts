import { sql } from 'kysely';
import { describe } from '../../base/options.js';
import type { AnyKysely, Dialect, Sql, Target, Writer } from '../sql/dialect.js';
import { RowError } from '../sql/errors.js';
import { onlyRenames } from '../sql/kysely-internals.js';
import { statementsOf, valuesByColumn } from '../sql/rows.js';
import { convertAll, placeIn } from '../sql/values.js';
import { insertCompiler } from '../sql/writing/inserts.js';
import type { PostgresColumn } from './columns.js';
import { namingColumn } from './errors.js';
import { unnestCompiler } from './unnest.js';
import { toPostgres } from './values.js';

/** The protocol counts parameters in 16 bits, which some clients and poolers read as signed. */
const MOST = { values: 32_767, size: 16_000_000 };
/** Below this many values, arrays save nothing. */
const LEAST_FOR_ARRAYS = 200;

export function writerFor(target: Target): Writer {
  const compile = insertCompiler(target);
  const compileUnnest = unnestCompiler(target);
  const mayUnnest = onlyRenames(target.db);
  return async (trx, group, signal) => {
    const placeOf = placeIn(target.table, group.columns);
    const values = convertAll(group.values, toPostgres, placeOf);
    for (const rows of statementsOf({ ...group, values }, MOST)) {
      signal.throwIfAborted();
      const isLarge = mayUnnest && rows.values.length >= LEAST_FOR_ARRAYS;
      const query = (isLarge && compileUnnest(rows)) || compile(rows);
      target.onSent?.();
      await trx.executeQuery(query).catch((error: unknown) => {
        throw namingColumn(error, placeOf);
      });
    }
  };
}

/** Such a type drops the smaller parts of a value, and only the server can read all its forms. */
const isPartialInterval = ({ type, isArray }: PostgresColumn): boolean =>
  !isArray && /^interval .*(year|month|day|hour|minute)$/.test(type);

export const around: Dialect['around'] = async (bare, groups, write, { table }) => {
  for (const [column, values] of valuesByColumn(groups, isPartialInterval)) {
    const { rows } = await sql`select from unnest(${values}::text[]) as given
      where given::interval <> given::interval::${sql.raw(column.type)} limit 1`.execute(bare);
    if (rows.length === 0) continue;
    const place = placeIn(table, [column.name])(0);
    throw new RowError(`${place} cannot be stored: ${describe(column.type)} would cut it.`);
  }
  await write(groups);
  const stored = groups.filter((group) => !group.isDelete);
  const isCounted = (column: PostgresColumn) => column.sequence !== null;
  for (const [column, ids] of valuesByColumn(stored, isCounted)) {
    let highest: number | bigint = -Infinity;
    for (const id of ids) {
      if ((typeof id === 'bigint' || Number.isInteger(id)) && (id as number) > highest)
        highest = id as number;
    }
    if (highest > -Infinity) await moveSequence(bare, column, sql.lit(highest));
  }
};

/** Has the column's sequence go on after `id`, unless it is past that. */
export async function moveSequence(
  bare: AnyKysely,
  column: PostgresColumn,
  id: Sql,
): Promise<void> {
  const { sequence } = column;
  if (sequence === null) return;
  const ifBehind = sql`from ${sql.raw(sequence)}, pg_sequence
    where seqrelid = ${sequence}::regclass and ${id} <= seqmax
      and (${id} > last_value or ${id} = last_value and not is_called)`;
  // Of two writers, the one with the lower id could else be the last to set it.
  const lock = sql`select pg_advisory_xact_lock('pg_sequence'::regclass::int, seqrelid::int)`;
  const { rows } = await sql`${lock} ${ifBehind}`.execute(bare);
  if (rows.length > 0) await sql`select setval(seqrelid, ${id}) ${ifBehind}`.execute(bare);
}
