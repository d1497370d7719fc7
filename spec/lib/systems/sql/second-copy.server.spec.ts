// A CommonJS program gets its own copy of Kysely's classes from `require`.
import { createRequire } from 'node:module';
import { pull, run, sink } from 'rx-sluice';
import { checkpointTable, deadLetterTable, readSql, sqlState, toSql } from 'rx-sluice/sql';
import { createWorkflowService } from 'rx-sluice/workflow';
import { afterAll, beforeAll, describe, expect, onTestFinished, test } from 'vitest';
import { startDatabase, SYSTEMS } from '../../../support/databases.js';
import { count, through } from '../../strategies/state/behaviour.js';

const require = createRequire(import.meta.url);
const {
  CamelCasePlugin,
  Kysely,
  MysqlDialect,
  PostgresDialect,
  SqliteDialect,
  sql,
} = require('kysely');

function requiredDialect({ dialect, server }) {
  if (dialect === 'sqlite')
    return new SqliteDialect({ database: new (require('libsql'))(':memory:') });
  if (dialect === 'postgres') {
    return new PostgresDialect({ pool: new (require('pg').Pool)(server.config) });
  }
  return new MysqlDialect({ pool: require('mysql2').createPool(server.config) });
}

// From 0.29 there is one build of Kysely, which `require` gives too.
describe.each(SYSTEMS)('a required Kysely on %s', (system) => {
  let database;
  let db;
  beforeAll(async () => {
    database = await startDatabase(system);
    db = new Kysely({ dialect: requiredDialect(database) }).withPlugin(new CamelCasePlugin());
  });
  afterAll(() => db.destroy().finally(database.stop));
  const all = (table) => db.selectFrom(table).selectAll().execute();

  test('toSql applies changes through its plugins, and dead-letters a bad row', async () => {
    await sql`create table stock (
      item_id integer primary key, amount integer check (amount >= 0), revision integer
    )`.execute(db);
    const changes = [
      { op: 'create', itemId: 1, amount: 5, revision: 1 },
      { op: 'create', itemId: 2, amount: 6, revision: 1 },
      { op: 'update', itemId: 2, amount: -1, revision: 2 },
      { op: 'delete', itemId: 1, revision: 2 },
    ];
    const write = toSql(db, 'stock', {
      upsertOn: ['itemId'],
      versionColumn: 'revision',
      operation: ({ op }) => op,
      row: ({ itemId, amount, revision }) => ({ itemId, amount, revision }),
      onError: deadLetterTable(db, 'letters'),
    });
    await run(pull([changes]).pipe(write));
    expect(await all('stock')).toEqual([{ itemId: 2, amount: 6, revision: 1 }]);
    expect(await all('stockTombstones')).toMatchObject([{ itemId: 1, revision: 2 }]);
    expect(await all('letters')).toMatchObject([{ stage: 'toSql' }]);
  });

  test('readSql reads a select, a template in a transaction, and from a checkpoint', async () => {
    await sql`create table events (event_id integer primary key)`.execute(db);
    await sql`insert into events values (1), (2)`.execute(db);
    const seen = [];
    const read = (...given) => run(readSql(...given).pipe(sink((rows) => seen.push(...rows))));
    const query = db.selectFrom('events').selectAll();
    const incremental = { column: 'eventId', checkpoint: checkpointTable(db, 'events') };

    await read(db, query, { incremental });
    await read(db, query, { incremental });
    await read(db, query.where('eventId', '=', 1));
    await db.transaction().execute(async (trx) => {
      await read(trx, sql`select * from events where event_id = ${2}`);
      expect(() => toSql(trx, 'events')).toThrow('not a transaction');
    });
    expect(seen).toEqual([1, 2, 1, 2].map((eventId) => ({ eventId })));
  });

  test('sqlState keeps state from one run to the next', async () => {
    const counted = () => through('a', String, count, { state: sqlState(db, 'count') });
    expect([await counted(), await counted()]).toEqual([[1], [2]]);
  });

  if (!['sqlite', 'postgres'].includes(system)) return;

  test('it runs a workflow', async () => {
    const service = await createWorkflowService({ database: db, actors: { echo: () => 'done' } });
    onTestFinished(() => service.close());
    await service.register({ name: 'one', vertices: { only: { actor: 'echo' } } });
    const { id } = await service.start('one', null);
    expect(await service.wait(id)).toMatchObject({ status: 'succeeded' });
  });
});
