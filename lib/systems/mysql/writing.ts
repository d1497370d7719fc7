import { sql, type CompiledQuery } from 'kysely';
import { describe } from '../../base/options.js';
import type { AnyKysely, Dialect, Target, Writer } from '../sql/dialect.js';
import { RowError } from '../sql/errors.js';
import { statementsOf, valuesByColumn } from '../sql/rows.js';
import { convertAll, placeIn } from '../sql/values.js';
import { insertCompiler } from '../sql/writing/inserts.js';
import type { MysqlColumn } from './column.js';
import { insertFailure, ROW_NUMBERS } from './errors.js';
import { strictly } from './mode.js';
import { checkNames } from './old-clients.js';
import { checkTable } from './tables.js';
import { toMysql } from './values.js';

const MOST_PARAMETERS = 16_384;

export function writerFor(target: Target): Writer {
  const compile = insertCompiler(target);
  let isChecked = false;
  return async (trx, group, signal) => {
    const { columns, values } = group;
    const bare = trx.withoutPlugins();
    await checkNames(bare, [target.table, ...columns]);
    if (!isChecked) await checkTable(bare, target);
    isChecked = true;
    const converted = convertAll(values, toMysql, placeIn(target.table, columns));
    const [ids = []] = valuesByColumn([group], (column: MysqlColumn) => column.isCounted).values();
    const hasZeroId = ids.some((id) => id !== null && Number(id) === 0);
    await strictly(bare, hasZeroId, async (mostBytes) => {
      // A character takes up to three bytes, which leaves a quarter for the rest of the statement.
      const most = { values: MOST_PARAMETERS, size: Math.min(mostBytes / 4, 4_000_000) };
      for (const rows of statementsOf({ ...group, values: converted }, most)) {
        signal.throwIfAborted();
        const query = compile(rows);
        if (rows.values.length === columns.length && bytesOf(query) > mostBytes) {
          throw new RowError(
            `A row for ${describe(target.table)} is larger than max_allowed_packet, ${mostBytes} bytes.`,
          );
        }
        target.onSent?.();
        await trx.executeQuery(query).catch((cause: unknown) => {
          throw insertFailure(cause, target, rows);
        });
      }
    });
  };
}

export const upsert: Dialect['upsert'] = (insert, { upsertOn = [], versionColumn }, columns) => {
  const version = versionColumn === undefined ? undefined : sql.id(versionColumn);
  function valueOf(name: string) {
    const column = sql.id(name);
    const given = sql`values(${column})`;
    if (upsertOn.includes(name)) {
      // A clash on any unique index would update the row that it met. The subquery fails instead.
      return sql`if(${column} <=> ${given}, ${column}, (select ${column} union all select ${column}))`;
    }
    return version ? sql`if(${version} > values(${version}), ${column}, ${given})` : given;
  }
  const updates = [...upsertOn, ...columns].map((name) => [name, valueOf(name)] as const);
  return insert.onDuplicateKeyUpdate(Object.fromEntries(updates));
};

/** mysql2 writes the values into the statement: text with escapes, and bytes in hex. */
function bytesOf({ sql: text, parameters }: CompiledQuery): number {
  return parameters.reduce<number>((sum, value) => {
    if (value instanceof Uint8Array) return sum + 4 + 2 * value.length;
    if (typeof value !== 'string') return sum + 32;
    const escapes = value.length - value.replace(/[\p{Cc}"'\\]/gu, '').length;
    return sum + 4 + Buffer.byteLength(value) + escapes;
  }, Buffer.byteLength(text));
}

/** Runs a delete or an update. Whatever the mode, MariaDB only warns when it compares 'zero' as 0. */
export async function heedingWarnings(bare: AnyKysely, query: CompiledQuery): Promise<void> {
  await bare.executeQuery(query);
  const { rows } = await sql<{ Level: string; Code: unknown; Message: string }>`
    show warnings`.execute(bare);
  const loss = rows.find(
    ({ Level, Code }) => Level !== 'Note' && ROW_NUMBERS.includes(Number(Code)),
  );
  if (loss) throw new RowError(loss.Message);
}
