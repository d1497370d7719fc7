import { equal } from 'node:assert/strict';
import { Kysely, PostgresDialect, sql } from 'kysely';
import pg from 'pg';
import { generate, memoryState, run, shard } from 'rx-sluice';
import { sqlState } from 'rx-sluice/sql';
import { secondsFor } from '../measure.js';

const KEYS = 10_000;

export const title = 'A count for each of 10,000 keys, in PostgreSQL with fsync';
export const unit = 'records/s';
export const rounds = 3;

export async function prepare() {
  const { startPostgres } = await import('../../support/servers/index.js');
  const { config, stop } = await startPostgres({ fsync: true });
  return { input: config, dispose: stop };
}

const records = (count) => generate((id) => (id * 7919) % KEYS, { count });
const counting = (state) =>
  shard(
    (key) => key,
    (_, context) => (context.state.value = (context.state.value ?? 0) + 1),
    { state },
  );

const inDatabase = (count, work, total) => async (config) => {
  const db = new Kysely({ dialect: new PostgresDialect({ pool: new pg.Pool(config) }) });
  await sql`drop table if exists rx_sluice_state, counts`.execute(db);
  await sql`create table counts (key integer primary key, count integer)`.execute(db);
  const seconds = await secondsFor(() => run(records(count).pipe(work(db))));
  equal(Number((await total.execute(db)).rows[0].total), count);
  await db.destroy();
  return count / seconds;
};

export const contenders = {
  sqlState: inDatabase(
    500_000,
    (db) => counting(sqlState(db, 'counts')),
    sql`select sum(btrim(substr(state, 3), '[]')::integer) as total from rx_sluice_state`,
  ),
  'an upsert for each record': inDatabase(
    10_000,
    (db) =>
      shard(
        (key) => key,
        (key) =>
          sql`insert into counts values (${key}, 1)
            on conflict (key) do update set count = counts.count + 1`.execute(db),
      ),
    sql`select sum(count) as total from counts`,
  ),
  memoryState: async () =>
    500_000 /
    (await secondsFor(() => run(records(500_000).pipe(counting(memoryState({ maxKeys: KEYS })))))),
};

export const ratios = [
  { of: 'sqlState', to: 'an upsert for each record', atLeast: 10 },
  { of: 'sqlState', to: 'memoryState' },
];
