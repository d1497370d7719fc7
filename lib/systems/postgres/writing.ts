import { sql, type CompiledQuery } from 'kysely';
import { describe } from '../../base/options.js';
import type { AnyKysely, Dialect, Sql, Target, Writer } from '../sql/dialect.js';
import { RowError } from '../sql/errors.js';
import { onlyRenames, withConnection } from '../sql/kysely-internals.js';
import { statementsOf, valuesByColumn, type RowGroup } from '../sql/rows.js';
import { convertAll, placeIn } from '../sql/values.js';
import { Early } from '../sql/writing/early.js';
import { insertCompiler } from '../sql/writing/inserts.js';
import { wireOf } from './client/pg-internals.js';
import type { PostgresColumn } from './columns.js';
import { namingColumn, noticingMigration } from './errors.js';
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
  /** Only `pg` is known to send a Buffer as a binary parameter. */
  let isPg: boolean | undefined;

  function* queriesFor(group: RowGroup): Generator<CompiledQuery, void> {
    const values = convertAll(group.values, toPostgres, placeIn(target.table, group.columns));
    for (const rows of statementsOf({ ...group, values }, MOST)) {
      const isLarge = mayUnnest && rows.values.length >= LEAST_FOR_ARRAYS;
      yield (isLarge && compileUnnest(rows, isPg === true)) || compile(rows);
    }
  }

  // Only the first is made beforehand, so that a large group takes no more memory than that.
  const begun = new Early((group: RowGroup) => {
    const rest = queriesFor(group);
    return { first: rest.next(), rest };
  });

  const write: Writer = async (trx, group, signal) => {
    isPg ??= (await withConnection(trx, wireOf)) !== undefined;
    const { first, rest } = begun.take(group);
    for (let next = first; !next.done; next = rest.next()) {
      signal.throwIfAborted();
      target.onSent?.();
      await trx.executeQuery(next.value).catch((error: unknown) => {
        throw namingColumn(noticingMigration(error), placeIn(target.table, group.columns));
      });
    }
  };
  // Another plugin is to see each insert once, and only as it is made.
  return mayUnnest ? Object.assign(write, { prepare: begun.prepare.bind(begun) }) : write;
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
