import { OnDuplicateKeyNode, sql, type CompiledQuery } from 'kysely';
import { describe } from '../../base/options.js';
import type { Dialect, Target, Writer } from '../sql/dialect.js';
import { RowError } from '../sql/errors.js';
import { assignment, insertCompiler, type Upsert } from '../sql/writing/inserts.js';
import { listOf, placeIn } from '../sql/target.js';
import { statementsOf } from '../sql/rows.js';
import { convertAll, toClientValue } from '../sql/values.js';
import { blamesOrder, blamesRow, insertFailure } from './errors.js';
import { heedingWarnings, strictly } from './session.js';
import { checkTable } from './tables.js';

const MOST_PARAMETERS = 16_384;

export const mysql: Dialect = {
  hasOneWriter: false,
  longText: 'longtext character set utf8mb4',
  writerFor,
  // Beside a number, a text column is compared as numbers, and 7 would match '07' and '7 dwarfs'.
  toOperand(value) {
    const operand = toMysql(typeof value === 'boolean' ? Number(value) : value);
    return typeof operand === 'number' || typeof operand === 'bigint' ? String(operand) : operand;
  },
  execute: heedingWarnings,
  // The subquery keeps the version's type, and sheds its `not null` and its default.
  async createLike(trx, made, { table, keys, version = '' }, more) {
    await sql`create table ${made.table} (${sql.raw(more)}, primary key (${listOf(keys)}))
      select ${listOf(keys)}, (select max(${sql.id(version)}) from ${table} where false) as ${sql.id(version)}
      from ${table} where false`.execute(trx);
  },
  blamesRow,
  blamesOrder,
};

function writerFor(target: Target): Writer {
  const compile = insertCompiler(target, onDuplicateKey);
  let isChecked = false;
  return async (trx, { columns, values }, signal) => {
    const bare = trx.withoutPlugins();
    if (!isChecked) await checkTable(bare, target);
    isChecked = true;
    const converted = convertAll(values, toMysql, placeIn(target.table, columns));
    await strictly(bare, async (mostBytes) => {
      // A character takes up to three bytes, which leaves a quarter for the rest of the statement.
      const most = { values: MOST_PARAMETERS, size: Math.min(mostBytes / 4, 4_000_000) };
      for (const rows of statementsOf({ columns, values: converted }, most)) {
        signal.throwIfAborted();
        const query = compile(rows);
        if (rows.values.length === columns.length && bytesOf(query) > mostBytes) {
          throw new RowError(
            `A row for ${describe(target.table)} is larger than max_allowed_packet, ${mostBytes} bytes.`,
          );
        }
        await trx.executeQuery(query).catch((cause: unknown) => {
          throw insertFailure(cause, target, rows.values);
        });
      }
    });
  };
}

const onDuplicateKey: Upsert = ({ upsertOn: keys = [], versionColumn }, columns) => {
  const version = versionColumn === undefined ? undefined : sql.id(versionColumn);
  const updates = columns.map((name) => {
    const column = sql.id(name);
    if (keys.includes(name)) return [];
    const value = version
      ? sql`if(${version} > values(${version}), ${column}, values(${column}))`
      : sql`values(${column})`;
    return assignment(name, value);
  });
  // A clash on any unique index would update the row that it met. The subquery fails instead.
  const guards = keys.map((name) => {
    const key = sql.id(name);
    return assignment(
      name,
      sql`if(${key} <=> values(${key}), ${key}, (select ${key} union all select ${key}))`,
    );
  });
  return { onDuplicateKey: OnDuplicateKeyNode.create([...guards, ...updates.flat()]) };
};

function toMysql(value: unknown): unknown {
  if (typeof value !== 'number' || Number.isFinite(value)) return toClientValue(value);
  throw new RangeError(`MySQL has no ${value}.`);
}

/** mysql2 writes the values into the statement: text with escapes, and bytes in hex. */
function bytesOf({ sql: text, parameters }: CompiledQuery): number {
  return parameters.reduce<number>((sum, value) => {
    if (value instanceof Uint8Array) return sum + 4 + 2 * value.length;
    if (typeof value !== 'string') return sum + 32;
    const escapes = value.length - value.replace(/[\p{Cc}"'\\]/gu, '').length;
    return sum + 4 + Buffer.byteLength(value) + escapes;
  }, Buffer.byteLength(text));
}
