import { sql } from 'kysely';
import type { Sql, StoreDialect } from '../sql/dialect.js';

const listOf = (texts: readonly string[]): Sql => sql`json_each(${JSON.stringify(texts)})`;

export const store: StoreDialect = {
  keyTypes: () => Promise.resolve({ keyText: () => 'text' }),
  creation: ({ id, schema, name: table }, body, indexes) => [
    sql`create table ${id} (${body})`,
    ...indexes.map(({ name, columns, where }) => {
      const index = schema === null ? sql.id(name) : sql.id(schema, name);
      return sql`create index ${index} on ${sql.id(table)} (${columns}) where ${where}`;
    }),
  ],
  listOf,
  isAmong: (column, texts) => sql`${column} in (select value from ${listOf(texts)})`,
};
