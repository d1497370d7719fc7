import { sql } from 'kysely';
import { describe } from '../../base/options.js';
import { ask } from '../sql/connection.js';
import type { AnyKysely, Ask, TableDialect, Target } from '../sql/dialect.js';
import { DatabaseError } from '../sql/errors.js';
import { onlyRenames } from '../sql/kysely-internals.js';
import { listOf } from '../sql/target.js';
import { columnsOf, stampOf } from './columns.js';
import { strictly } from './mode.js';

/** What a key holds in all, in characters. */
const LONGEST_KEY = 768;

export const tables: TableDialect = {
  longText: 'longtext character set utf8mb4',
  exactName: 'varbinary(255)',

  fold: (name) => name.toLowerCase(),
  columnsOf,
  stampOf,

  followersOf: ({ names }, ask) =>
    ask(sql`
      select constraint_schema as ${sql.id('schema')}, table_name as name,
        constraint_schema = database() as isDefault
      from information_schema.referential_constraints
      where unique_constraint_schema = coalesce(${names.schema}, database())
        and referenced_table_name = ${names.name} and delete_rule in ('CASCADE', 'SET NULL')`),

  namesBeside: ({ names }, prefix, ask) =>
    ask(sql`
      select table_name as name from information_schema.tables
      where table_schema = coalesce(${names.schema}, database())
        and left(table_name, ${sql.lit(prefix.length)}) = ${prefix}`),

  copy: (trx, _target, insert, rows) =>
    strictly(trx, true, async () => {
      await sql`${insert} ${rows}`.execute(trx);
    }),

  async typesFor(target) {
    const exactly = `collate ${await exactCollation((query) => ask(target, query))}`;
    const { keys } = target.names;
    const length = Math.floor(LONGEST_KEY / keys.length);
    return (name, type) => {
      const text = `${keys.includes(name) ? `varchar(${length})` : 'longtext'} ${exactly}`;
      if (type.kind === 'integer')
        return type.isUnsigned && type.bits === 64 ? 'bigint unsigned' : 'bigint';
      if (type.kind === 'decimal') {
        const { precision = Infinity, scale = 0 } = type;
        const fits = precision <= 65 && scale >= 0 && scale <= Math.min(30, precision);
        return fits ? `decimal(${precision}, ${scale})` : text;
      }
      return {
        text,
        float: 'double',
        boolean: 'boolean',
        date: 'date',
        time: 'time(6)',
        timestamp: 'datetime(6)',
        instant: 'datetime(6)',
        bytes: keys.includes(name) ? `varbinary(${length})` : 'longblob',
        uuid: 'varchar(36)',
        json: 'json',
        list: 'json',
      }[type.kind];
    };
  },

  async definitionOf(target) {
    await checkTable(target.db, target);
    return { definition: sql`like ${target.names.id}` };
  },

  // The subquery keeps the version's type, and sheds its `not null` and its default.
  async createLike(trx, made, { id, keys, version = '' }, more) {
    await sql`create table ${made} (${sql.raw(more)}, primary key (${listOf(keys)}))
      select ${listOf(keys)}, (select max(${sql.id(version)}) from ${id} where false) as ${sql.id(version)}
      from ${id} where false`.execute(trx);
  },
};

/** MySQL and MariaDB each have a name for this. Under `utf8mb4_bin`, 'a' and 'a ' are one key. */
export async function exactCollation(ask: Ask): Promise<string> {
  const known = await ask(sql`show collation like 'utf8mb4_nopad_bin'`);
  return known.length > 0 ? 'utf8mb4_nopad_bin' : 'utf8mb4_0900_bin';
}

/** Refuses a table on which MySQL would go wrong and say nothing. */
export async function checkTable(bare: AnyKysely, target: Target): Promise<void> {
  // Only such a plugin knows the table's real name.
  if (!onlyRenames(target.db)) return;
  const { schema, name, id, keys } = target.names;
  const { rows: engines } = await sql<{ name: string }>`
    select engine as name
    from information_schema.tables join information_schema.engines using (engine)
    where table_schema = coalesce(${schema}, database()) and table_name = ${name}
      and transactions = 'NO'`.execute(bare);
  if (engines[0]) {
    throw new DatabaseError(
      `Table ${describe(name)} uses ${engines[0].name}, which cannot roll a batch back. Use InnoDB.`,
    );
  }
  if (keys.length === 0) return;

  const { rows } = await sql<{ Key_name: string; Column_name: string | null }>`
    show index from ${id} where Non_unique = 0`.execute(bare);
  const asSet = (columns: readonly (string | null)[]): string =>
    JSON.stringify(columns.map((column) => column?.toLowerCase()).sort());
  const columnsOf = (index: string): string =>
    asSet(rows.filter((part) => part.Key_name === index).map((part) => part.Column_name));
  if (!rows.some((part) => columnsOf(part.Key_name) === asSet(keys))) {
    throw new DatabaseError(
      `Table ${describe(name)} has no primary key or unique index on exactly ` +
        `${keys.map(describe).join(', ')}, which upsertOn needs.`,
    );
  }
}
