import { join } from 'node:path';
import { discard, sink } from 'rx-sluice';
import { openSqlite, toSql } from 'rx-sluice/sql';
import { operatorChecks, sinkChecks } from 'rx-sluice/testing';
import { tempDir } from '../support/temp-dir.js';
import { describeContract } from './suite.js';

const keyOf = ({ key }) => key;

const inMemory = (options) => (work) => {
  const stored = [];
  const write = async (batch, context) => stored.push(...(await work(batch, context)));
  return { sink: sink(write, options), launch: () => sink(write, options), stored: () => stored };
};

const onSqlite = (options) => async () => {
  const db = openSqlite(join(tempDir(), 'records.db'));
  await db.schema
    .createTable('records')
    .addColumn('id', 'integer', (id) => (options.upsertOn ? id.unique() : id))
    .addColumn('key', 'text')
    .addColumn('text', 'text')
    .execute();
  return {
    sink: toSql(db, 'records', options),
    launch: () => toSql(db, 'records', options),
    stored: () => db.selectFrom('records').selectAll().orderBy('rowid').execute(),
    close: () => db.destroy(),
  };
};

describeContract(sinkChecks, {
  sink: {
    open: inMemory(),
    faults: {},
    holds: 30,
    concurrency: 1,
    badOptions: { close: () => sink(Number, { close: true }) },
  },
  'sink with concurrency': {
    open: inMemory({ concurrency: 4 }),
    holds: 80,
    concurrency: 4,
    order: 'none',
  },
  'sink with concurrency, key and retry': {
    open: inMemory({ concurrency: 3, key: keyOf, retry: { attempts: 2, delayMs: 1 } }),
    holds: 60,
    concurrency: 3,
    order: 'key',
    retries: true,
  },
  'sink that stores as it closes': {
    open(work) {
      const pending = [];
      const stored = [];
      const write = async (batch, context) => pending.push(...(await work(batch, context)));
      const close = () => stored.push(...pending.splice(0));
      return { sink: sink(write, { close }), stored: () => stored };
    },
    holds: 30,
    concurrency: 1,
    readableAtEnd: true,
  },
  'toSql, inserting': { open: onSqlite({}), holds: 30, faults: {} },
  'toSql, upserting, with concurrency and key': {
    open: onSqlite({ upsertOn: ['id'], concurrency: 2, key: keyOf }),
    holds: 40,
    order: 'key',
  },
});

// It stores nothing that could be read back, so it is checked as an operator.
describeContract(operatorChecks, {
  discard: {
    make: () => discard(),
    batchSize: 10,
    holds: 30,
    badOptions: { concurrency: () => discard({ concurrency: 0 }) },
  },
});
