import { sql } from 'kysely';
import { describe } from '../../../../base/options.js';
import { DatabaseError } from '../../../../systems/sql/errors.js';
import { listOf } from '../../../../systems/sql/target.js';
import type { System } from '../../../../systems/databases.js';
import type { Cell } from './rows.js';
import type { Columns, NamedTable } from './table.js';

type Kind = 'text' | 'integer' | 'real' | 'boolean' | 'time' | 'bytes' | 'json';

const TYPES: Record<Kind, Record<System, string>> = {
  text: { sqlite: 'text', postgres: 'text', mysql: 'longtext' },
  integer: { sqlite: 'bigint', postgres: 'bigint', mysql: 'bigint' },
  real: { sqlite: 'real', postgres: 'double precision', mysql: 'double' },
  boolean: { sqlite: 'boolean', postgres: 'boolean', mysql: 'boolean' },
  time: { sqlite: 'text', postgres: 'timestamptz', mysql: 'datetime(6)' },
  bytes: { sqlite: 'blob', postgres: 'bytea', mysql: 'longblob' },
  json: { sqlite: 'text', postgres: 'jsonb', mysql: 'json' },
};

/** What a key of MySQL's holds in all, in characters. */
const LONGEST_KEY = 768;
const LONGEST_POSTGRES_NAME = 63;

function kindOf(value: unknown): Kind {
  if (typeof value === 'bigint') return BigInt.asIntN(64, value) === value ? 'integer' : 'text';
  if (typeof value === 'number') return Number.isSafeInteger(value) ? 'integer' : 'real';
  if (typeof value === 'boolean') return 'boolean';
  if (value instanceof Date) return 'time';
  if (value instanceof Uint8Array) return 'bytes';
  return typeof value === 'object' ? 'json' : 'text';
}

function commonKind(kinds: ReadonlySet<Kind>): Kind {
  if (kinds.size === 2 && kinds.has('integer') && kinds.has('real')) return 'real';
  return kinds.size === 1 ? ([...kinds][0] as Kind) : 'text';
}

/** MySQL and MariaDB each have a name for this. Under `utf8mb4_bin`, 'a' and 'a ' are one key. */
async function exactText(table: NamedTable): Promise<string> {
  const known = await table.ask(sql`show collation like 'utf8mb4_nopad_bin'`);
  return `collate ${known.length > 0 ? 'utf8mb4_nopad_bin' : 'utf8mb4_0900_bin'}`;
}

/** Makes a table that holds `cells`, unless another writer is first. Gives its columns. */
export async function createTable(
  table: NamedTable,
  cells: readonly Cell[],
  keys: readonly string[],
): Promise<Columns> {
  const { system } = table;
  const kinds = new Map<string, Set<Kind>>();
  for (const [name, value] of cells) {
    const seen = kinds.get(name) ?? new Set();
    kinds.set(name, value === null || value === undefined ? seen : seen.add(kindOf(value)));
  }
  const cut = [...kinds.keys()].find((name) => Buffer.byteLength(name) > LONGEST_POSTGRES_NAME);
  if (cut && system === 'postgres') {
    throw new DatabaseError(`PostgreSQL would cut the name ${describe(cut)}. Rename the field.`);
  }
  const exactly = system === 'mysql' ? await exactText(table) : '';
  const parts = Array.from(kinds, ([name, seen]) => {
    let type = TYPES[commonKind(seen)][system].replace('longtext', `longtext ${exactly}`);
    if (system === 'mysql' && keys.includes(name)) {
      const length = Math.floor(LONGEST_KEY / keys.length);
      type = type
        .replace('longtext', `varchar(${length})`)
        .replace('longblob', `varbinary(${length})`);
    }
    return sql`${sql.id(name)} ${sql.raw(type)}`;
  });
  if (keys.length > 0) parts.push(sql`primary key (${listOf(keys)})`);
  const failure = await table
    .ask(sql`create table ${table.id} (${sql.join(parts)})`)
    .catch((error: unknown) => error);
  const columns = await table.columns();
  if (columns) return columns;
  throw new DatabaseError(`The table ${describe(table.name)} cannot be made: ${String(failure)}`, {
    cause: failure,
  });
}
