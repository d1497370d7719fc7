// mysql2 writes the values into the statement, and its older versions get two rare cases wrong.
// Where one comes up, a query shows what this client does, before any row is trusted to it.
import { CompiledQuery, sql } from 'kysely';
import { SluiceError } from '../../base/errors.js';
import { describe } from '../../base/options.js';
import type { AnyKysely } from '../sql/dialect.js';

const tooOld = (fault: string): SluiceError =>
  new SluiceError(`This version of mysql2 ${fault}. Run: npm install mysql2@latest`);

export async function checkNames(bare: AnyKysely, names: readonly string[]): Promise<void> {
  const name = names.find((each) => each.includes('?'));
  if (name === undefined) return;
  const { rows } = await bare.executeQuery<object>(CompiledQuery.raw('select 1 as `?`', [2]));
  if (rows.some((row) => '2' in row)) throw tooOld(`takes the ? in ${describe(name)} for a value`);
}

export async function checkBackslashes(bare: AnyKysely, mode: string): Promise<void> {
  if (!mode.includes('NO_BACKSLASH_ESCAPES')) return;
  const { rows } = await sql<{ size: unknown }>`select char_length(${'\\'}) as size`.execute(bare);
  if (Number(rows[0]?.size) !== 1) throw tooOld('changes text in the mode NO_BACKSLASH_ESCAPES');
}
