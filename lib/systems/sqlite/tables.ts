import { sql } from 'kysely';
import { describe } from '../../base/options.js';
import type { ValueType } from '../../io/values/value-type.js';
import { ask } from '../sql/connection.js';
import type { TableDialect } from '../sql/dialect.js';
import { DatabaseError } from '../sql/errors.js';
import { listOf } from '../sql/target.js';
import { columnsOf, stampOf } from './columns.js';
import { withoutKeysTo } from './foreign-keys.js';

/** All else is text, in which a decimal keeps its digits. */
const TYPES: Partial<Record<ValueType['kind'], string>> = {
  integer: 'bigint',
  float: 'real',
  boolean: 'boolean',
  bytes: 'blob',
};

function typeFor(_name: string, type: ValueType): string {
  const isTooWide = type.kind === 'integer' && type.isUnsigned && type.bits === 64;
  return isTooWide ? 'text' : (TYPES[type.kind] ?? 'text');
}

const HEAD = /^create table\s+("(""|[^"])*"|`(``|[^`])*`|'(''|[^'])*'|\[[^\]]*\]|[^\s(]+)/i;

export const tables: TableDialect = {
  longText: 'text',
  exactName: 'text',
  fold: (name) => name.replace(/[A-Z]/g, (letter) => letter.toLowerCase()),
  columnsOf,
  stampOf,
  followersOf: ({ names }, ask) =>
    ask(sql`
      select 'main' as schema, made.name, true as isDefault
      from sqlite_schema as made, pragma_foreign_key_list(made.name) as reference
      where made.type = 'table' and reference."table" = ${names.name} collate nocase
        and reference.on_delete in ('CASCADE', 'SET NULL', 'SET DEFAULT')`),
  namesBeside: (_target, prefix, ask) =>
    ask(sql`select name from sqlite_schema where type = 'table' and instr(name, ${prefix}) = 1`),
  typesFor: () => Promise.resolve(typeFor),
  async definitionOf(target, isReplaced) {
    const { name } = target.names;
    const query = sql<{ sql: string }>`
      select sql from sqlite_schema where type = 'table' and name = ${name} collate nocase`;
    const [made] = await ask(target, query);
    if (made && HEAD.test(made.sql)) {
      return { definition: sql.raw(withoutKeysTo(made.sql.replace(HEAD, ''), isReplaced)) };
    }
    throw new DatabaseError(`REPLACE needs an ordinary table, and ${describe(name)} is none.`);
  },
  // `create table … as select` would forget the collations.
  async createLike(trx, made, { schema, name, keys, version = '' }, more) {
    const columns = [];
    for (const column of [...keys, version]) {
      const { rows } = await sql<{ type: string; collation: string | null }>`
        select type, (
          select coll from pragma_index_list(${name}, ${schema}) as list,
            pragma_index_xinfo(list.name, ${schema}) as part
          where list."unique" and part.key and part.name = info.name
        ) as collation
        from pragma_table_info(${name}, ${schema}) as info
        where name = ${column} collate nocase`.execute(trx);
      if (!rows[0]) throw new Error(`${describe(name)} has no column ${describe(column)}.`);
      const type = /^(any)?$/i.test(rows[0].type) ? 'blob' : rows[0].type;
      const collation = sql.id(rows[0].collation ?? 'binary');
      columns.push(sql`${sql.id(column)} ${sql.id(type)} collate ${collation}`);
    }
    await sql`create table ${made} (
      ${sql.join(columns)}, ${sql.raw(more)}, unique (${listOf(keys)})
    )`.execute(trx);
  },
};
