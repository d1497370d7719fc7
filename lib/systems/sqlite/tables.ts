import { sql } from 'kysely';
import { describe } from '../../base/options.js';
import { ask } from '../sql/connection.js';
import type { TableDialect } from '../sql/dialect.js';
import { DatabaseError } from '../sql/errors.js';
import { listOf } from '../sql/target.js';
import type { Column, ValueKind } from '../sql/values.js';

const TYPES: Record<ValueKind, string> = {
  text: 'text',
  integer: 'bigint',
  real: 'real',
  boolean: 'boolean',
  time: 'text',
  bytes: 'blob',
  json: 'text',
};

/** A column takes any value, whatever its type. */
const anyColumn: Column = { isSame: (id, value) => sql`${id} = ${value} collate binary` };

const HEAD = /^create table\s+("(""|[^"])*"|`(``|[^`])*`|'(''|[^'])*'|\[[^\]]*\]|[^\s(]+)/i;

export const tables: TableDialect = {
  longText: 'text',
  keyText: () => 'text',
  exactName: 'text',
  async columnsOf(target) {
    const { name, schema } = target.names;
    const query = sql<{ name: string }>`select name from pragma_table_xinfo(${name}, ${schema})`;
    return (await ask(target, query)).map((column) => [column.name, anyColumn]);
  },
  typesFor: () => Promise.resolve((_name, kind) => TYPES[kind]),
  async definitionOf(target) {
    const { name } = target.names;
    const query = sql<{ sql: string }>`
      select sql from sqlite_schema where type = 'table' and name = ${name} collate nocase`;
    const [made] = await ask(target, query);
    if (made && HEAD.test(made.sql)) return { definition: sql.raw(made.sql.replace(HEAD, '')) };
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
