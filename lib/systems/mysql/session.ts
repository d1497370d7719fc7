import { sql, type CompiledQuery } from 'kysely';
import type { AnyDatabase } from '../sql/dialect.js';
import { RowError } from '../sql/errors.js';
import { ROW_NUMBERS } from './errors.js';

/**
 * Runs inserts in strict mode. Outside it, the server cuts or replaces a value that does not fit,
 * and keeps only a statement's first warnings. `work` gets the longest statement that the server
 * takes, in bytes: it hangs up on a longer one.
 */
export async function strictly(
  bare: AnyDatabase,
  work: (mostBytes: number) => Promise<void>,
): Promise<void> {
  const { rows } = await sql<{ mode: string; most: unknown }>`
    select @@sql_mode as mode, @@max_allowed_packet as most`.execute(bare);
  const { mode = '', most } = rows[0] ?? {};
  if (mode.includes('STRICT_')) return work(Number(most));
  await sql`set sql_mode = ${`STRICT_ALL_TABLES,${mode}`}`.execute(bare);
  try {
    await work(Number(most));
  } finally {
    await sql`set sql_mode = ${mode}`.execute(bare);
  }
}

/** Runs a delete. Whatever the mode, MariaDB only warns when it compares 'zero' as 0. */
export async function heedingWarnings(bare: AnyDatabase, query: CompiledQuery): Promise<void> {
  await bare.executeQuery(query);
  const { rows } = await sql<{ Level: string; Code: unknown; Message: string }>`
    show warnings`.execute(bare);
  const loss = rows.find(
    ({ Level, Code }) => Level !== 'Note' && ROW_NUMBERS.includes(Number(Code)),
  );
  if (loss) throw new RowError(loss.Message);
}
