import { pull, run, start } from 'rx-sluice';
import { readSql, toSql } from 'rx-sluice/sql';
import { expect, onTestFinished, test, vi } from 'vitest';
import { connectPostgres } from '../../support/databases.js';
import { startPgBouncer } from '../../support/servers/index.js';
import { idsIn, items } from '../../support/sqlite.js';
import { useDatabase } from './tables.js';

const database = useDatabase('postgres');

async function throughPgBouncer(...settings) {
  const pooler = await startPgBouncer(database.server, settings);
  const db = connectPostgres(pooler.config);
  onTestFinished(() => db.destroy().finally(pooler.stop));
  await database.create('id integer primary key');
  return db;
}

test('a table is copied through a pool of transactions', async () => {
  const db = await throughPgBouncer('default_pool_size = 2');
  await database.query('create table numbers as select generate_series(0, 999) as id');
  const source = readSql(db, db.selectFrom('numbers').select('id'), {
    fetchSize: 300,
    batchSize: 300,
  });
  await run(source.pipe(toSql(db, 'items', { upsertOn: ['id'], concurrency: 2 })));
  expect(await database.stored()).toEqual(items(1000));
});

test.each([
  ['no room for a client', 'max_client_conn = 1'],
  ['no connection to spare', 'default_pool_size = 1\nquery_wait_timeout = 0.2'],
])('a pooler with %s is waited for', async (_, setting) => {
  const db = await throughPgBouncer(setting);
  const other = await db.startTransaction().execute();
  const loading = start(pull([items(2)]).pipe(toSql(db, 'items')));
  const isRetried = () => loading.stats().stages.at(-1).retried > 0;
  await Promise.race([loading.done, vi.waitUntil(isRetried, 200_000)]).finally(() =>
    other.rollback().execute(),
  );
  await loading.done;
  expect(await idsIn(database.db)).toEqual([0, 1]);
});
