// Tables whose format is ours: those of state, checkpoints, dead letters and tombstones.
import { sql } from 'kysely';
import { describe } from '../../../base/options.js';
import type { AnyKysely, Target } from '../dialect.js';
import { DatabaseError } from '../errors.js';
import { columnNames } from '../target.js';
import { transact } from '../transact.js';

/**
 * Reads a table, and creates it only if that fails, so that one made by a migration needs no right
 * to create. No error from here is blamed on a row.
 */
export async function readOrCreate<R>(
  { dialect, names }: Target,
  read: () => Promise<R>,
  create: () => Promise<unknown>,
  signal?: AbortSignal,
): Promise<R> {
  const unlessTransient = (error: unknown): unknown => {
    if (dialect.errors.isTransient(error) || signal?.aborted) throw error;
    return error;
  };
  try {
    return await read();
  } catch (error) {
    unlessTransient(error);
  }
  // Another writer may create it first, so only the second read decides.
  const failureToCreate = await create().then(() => undefined, unlessTransient);
  return read().catch((cause: unknown) => {
    const failures = [failureToCreate, unlessTransient(cause)].filter(Boolean).map(String);
    const problem = `Table ${describe(names.name)} cannot be made or read`;
    throw new DatabaseError(`${problem}: ${[...new Set(failures)].join('; ')}`, { cause });
  });
}

/**
 * Gives what to await before each use of a table whose rows hold their `format` in `column`. The
 * first time, it creates the table unless it exists, and refuses one with rows of another format
 * among its first `mostRows`.
 */
export function ownTableOpener(
  target: Target,
  [column, format]: readonly [column: string, format: number],
  create: (bare: AnyKysely) => Promise<unknown>,
  mostRows?: number,
): (signal: AbortSignal) => Promise<void> {
  const { db, names } = target;
  const own = sql`own.${sql.id(...columnNames(target, [column]))}`;
  const looked = mostRows ? sql`(select * from ${names.id} limit ${sql.lit(mostRows)})` : names.id;
  const others = sql<{ found: unknown }>`
    select ${own} as found from ${looked} as own where ${own} <> ${format} limit 1`;
  let isOpen = false;
  return async (signal) => {
    if (isOpen) return;
    const bare = { ...target, db: db.withoutPlugins() };
    const read = () => transact(bare, signal, (trx) => others.execute(trx));
    const { rows } = await readOrCreate(target, read, () => transact(bare, signal, create), signal);
    if (rows[0]) {
      throw new DatabaseError(
        `Table ${describe(names.name)} has rows of format ${describe(rows[0].found)}, and this ` +
          `release of rx-sluice knows format ${format}.`,
      );
    }
    isOpen = true;
  };
}
