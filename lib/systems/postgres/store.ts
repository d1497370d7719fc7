import { sql } from 'kysely';
import type { Sql, StoreDialect } from '../sql/dialect.js';
import { arrayOf } from './unnest.js';

const textsOf = (texts: readonly string[]): Sql => sql`${arrayOf('text', texts, 0, 1)}::text[]`;

const listOf = (texts: readonly string[]): Sql => sql`unnest(${textsOf(texts)}) as list (value)`;

export const store: StoreDialect = {
  // Bytes compare several times faster than the words of a language.
  keyTypes: () => Promise.resolve({ keyText: () => 'text collate "C"' }),
  creation: ({ id }, body, indexes) => [
    sql`create table ${id} (${body})`,
    ...indexes.map(({ columns, where }) => sql`create index on ${id} (${columns}) where ${where}`),
  ],
  listOf,
  isAmong: (column, texts) => sql`${column} = any(${textsOf(texts)})`,
  // Until a table that grows fast is analysed again, any other form may read all the rows of a name.
  lookUp: (select, column, texts) =>
    sql`select found.* from ${listOf(texts)}, lateral (${select} and ${column} = value limit 1) as found`,
  async limitIdling(trx, ms) {
    // The second is for a client that has stopped reading an answer. It came with PostgreSQL 12.
    await sql`select set_config('idle_in_transaction_session_timeout', ${String(ms)}, true),
      case when current_setting('tcp_user_timeout', true) is not null
        then set_config('tcp_user_timeout', ${String(ms)}, true) end`.execute(trx);
    return undefined;
  },
};
