import { equal } from 'node:assert/strict';
import { sql } from 'kysely';
import { pull, run } from 'rx-sluice';
import { toSql } from 'rx-sluice/sql';
import { secondsFor } from './measure.js';

export const ROWS = 200_000;
const BATCH = 1000;

export const order = (id) => ({
  id,
  customer: `Customer ${(id * 7919) % 50_000}`,
  email: `buyer${id}@example.com`,
  country: ['DE', 'US', 'JP', 'BR'][id % 4],
  amount: ((id * 37) % 100_000) / 100,
  quantity: 1 + (id % 9),
  placed_at: new Date(1.7e12 + id * 1000).toISOString(),
  note: id % 5 ? null : 'Leave it at the "back" door, please',
});

/** Makes a contender, which gives the rows a second that `write` stores in an empty table. */
export const storing =
  (connect, write, count = ROWS) =>
  async (input) => {
    const db = await connect(input);
    await sql`drop table if exists orders`.execute(db);
    await sql`create table orders (id integer primary key, customer text, email text, country text,
      amount double precision, quantity integer, placed_at timestamptz, note text)`.execute(db);
    const batches = Array.from({ length: count / BATCH }, (_, batch) =>
      Array.from({ length: BATCH }, (_, index) => order(batch * BATCH + index)),
    );
    const seconds = await secondsFor(() => write(db, batches));
    const { rows } = await sql`select count(*) as stored from orders`.execute(db);
    equal(Number(rows[0].stored), count);
    await db.destroy();
    return count / seconds;
  };

export const withToSql = (options) => (db, batches) =>
  run(pull(batches).pipe(toSql(db, 'orders', options)));

export async function multiRowInserts(db, batches) {
  for (const rows of batches) await db.insertInto('orders').values(rows).execute();
}

export const singleInserts = (db, batches) => multiRowInserts(db, batches.flat());
