import { sql } from 'kysely';
import type { StoreDialect } from '../sql/dialect.js';
import { exactCollation } from './tables.js';

export const store: StoreDialect = {
  async keyTypes(bare) {
    const collation = await exactCollation(async (query) => (await query.execute(bare)).rows);
    return { keyText: (length) => `varchar(${length}) character set utf8mb4 collate ${collation}` };
  },
  // In one statement, since each commits by itself.
  creation: ({ id }, body, indexes) => [
    sql`create table ${id} (${sql.join([body, ...indexes.map((one) => sql`index (${one.columns})`)])})`,
  ],
  isAmong: (column, texts) => sql`${column} in (${texts})`,
  async limitIdling(trx, ms) {
    const seconds = sql.lit(Math.ceil(ms / 1000));
    await sql`set @sluice_wait = @@wait_timeout, wait_timeout = ${seconds}`.execute(trx);
    return { undo: sql`set wait_timeout = @sluice_wait` };
  },
};
