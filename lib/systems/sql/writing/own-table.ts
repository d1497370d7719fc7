import { sql } from 'kysely';
import { describe } from '../../../base/options.js';
import type { AnyDatabase, TableNames } from '../dialect.js';
import { DatabaseError } from '../errors.js';
import { isTransient } from '../../databases.js';
import { transact } from '../transact.js';

/** A table whose format is ours. Each row has that format's version in the first of `names.columns`. */
interface OwnTable {
  readonly names: TableNames;
  readonly format: number;
  readonly create: (bare: AnyDatabase) => Promise<unknown>;
}

/**
 * Reads a table, and creates it only if that fails, so that one made by a migration needs no right
 * to create. No error from here is blamed on a row.
 */
export async function readOrCreate<R>(
  name: string,
  read: () => Promise<R>,
  create: () => Promise<unknown>,
  signal?: AbortSignal,
): Promise<R> {
  const unlessPassing = (error: unknown): unknown => {
    if (isTransient(error) || signal?.aborted) throw error;
    return error;
  };
  try {
    return await read();
  } catch (error) {
    unlessPassing(error);
  }
  // Another writer may create it first, so only the second read decides.
  const failureToCreate = await create().then(() => undefined, unlessPassing);
  return read().catch((cause: unknown) => {
    const failures = [failureToCreate, unlessPassing(cause)].filter(Boolean).map(String);
    const causes = [...new Set(failures)].join('; ');
    throw new DatabaseError(`Table ${describe(name)} cannot be made or read: ${causes}`, { cause });
  });
}

/** Creates the table unless it exists, and refuses one with rows of another format. */
export async function openOwnTable(
  db: AnyDatabase,
  { names, format, create }: OwnTable,
  signal: AbortSignal,
): Promise<void> {
  const alone = (work: OwnTable['create']) => () => transact(db.withoutPlugins(), signal, work);
  const column = sql`own.${sql.id(names.columns[0] ?? '')}`;
  let other: { found: unknown } | undefined;
  const read = async (bare: AnyDatabase): Promise<void> => {
    const query = sql<{ found: unknown }>`
      select ${column} as found from ${names.table} as own where ${column} <> ${format} limit 1`;
    [other] = (await query.execute(bare)).rows;
  };

  await readOrCreate(names.name, alone(read), alone(create), signal);
  if (other) {
    throw new DatabaseError(
      `Table ${describe(names.name)} has rows of format ${describe(other.found)}, and this ` +
        `release of rx-sluice knows format ${format}.`,
    );
  }
}
