import { sql } from 'kysely';
import type { AnyKysely } from '../sql/dialect.js';
import { checkBackslashes } from './old-clients.js';

/**
 * Runs inserts in a mode that changes no value. Outside strict mode, the server cuts or replaces one
 * that does not fit, and keeps only a statement's first warnings. `work` gets the longest statement
 * that the server takes, in bytes: it hangs up on a longer one.
 */
export async function strictly(
  bare: AnyKysely,
  mayHaveZeroId: boolean,
  work: (mostBytes: number) => Promise<void>,
): Promise<void> {
  const { rows } = await sql<{ mode: string | null; most: unknown }>`
    select @@sql_mode as mode, @@max_allowed_packet as most`.execute(bare);
  const [mode, most] = [rows[0]?.mode ?? '', Number(rows[0]?.most)];
  await checkBackslashes(bare, mode);
  const wanted = [
    mode.includes('STRICT_') ? '' : 'STRICT_ALL_TABLES,',
    mayHaveZeroId ? 'NO_AUTO_VALUE_ON_ZERO,' : '',
    mode.replace('EMPTY_STRING_IS_NULL', ''),
  ].join('');
  if (wanted === mode) return work(most);
  await sql`set sql_mode = ${wanted}`.execute(bare);
  try {
    await work(most);
  } finally {
    await sql`set sql_mode = ${mode}`.execute(bare);
  }
}
