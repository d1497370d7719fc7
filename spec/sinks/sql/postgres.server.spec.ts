import { execFile } from 'node:child_process';
import { randomBytes } from 'node:crypto';
import { promisify } from 'node:util';
import pg from 'pg';
import { pull, run } from 'rx-sluice';
import { deadLetterTable, toSql } from 'rx-sluice/sql';
import { describe, expect, test, vi } from 'vitest';
import { idsIn, items, load, query } from '../../support/sqlite.js';
import { describeChanges } from './changes.js';
import { describeDeadLetters } from './dead-letters.js';
import { connect, describeOutages, describeWriting, lostReply } from './on-a-server.js';
import { drop, put, useDatabase, VERSIONED } from './tables.js';
import { describeValues } from './values.js';

const database = useDatabase('postgres');

describeWriting(database);
describeChanges(database);
describeValues(database);
describeDeadLetters(database);

describe('a large batch, which is sent as arrays', () => {
  const date = new Date('2024-02-29T12:34:56.789Z');
  const texts = ['', 'NULL', 'null', ' a ', '"', '\\', '{a,b}', "'", '\n\t', '📦', '$&', null];
  const times = [
    ...['1900-01-01 00:00:00', '1969-12-31T23:59:59.999999', '1999-12-31 23:59:59.5'],
    ...['2000-02-29T12:34:56.01', '2038-01-31T03:14:08.00120', '2199-12-31T23:59:59.999999'],
  ];

  test.each([
    ['text', [...texts, 7, 1e21, true, 10n, { a: ['"'] }]],
    ['text', [...texts, date]],
    ['text', texts],
    ['text', ['"', '\\', 'a\\"', 'null', '\u2028📦', 1e21, null]],
    ['text', ['\\n', '\x01']],
    ['char(3)', ['a', 'abc']],
    ['bit(3)', ['101']],
    ['bigint', [2n ** 63n - 1n, -(2 ** 53 - 1), '12', null]],
    ['float8', [NaN, Infinity, -Infinity, 0.1, 5e-324]],
    ['numeric(30, 2)', ['1234567890123456789.12', 1.5, NaN]],
    ['boolean', [true, false, 'yes', 0]],
    ['timestamptz', [date, '2024-01-01 00:00+02', null]],
    ['timestamp', [date]],
    ['date', [date]],
    ['bytea', [Buffer.from([0, 92, 34, 255]), new Uint8Array(0), '\\x00', null]],
    ['jsonb', [{ a: [1, null], b: '"\\', date }, '[1]', 'null', 7, null]],
    ['json', ['{"a":  1}']],
    ['text[]', [texts, [['a'], ['b']], [], null], 'rows'],
    ['jsonb[]', [[{ a: 1 }]], 'rows'],
    ['text', [Buffer.from('bytes')], 'rows'],
    ['text', [{ toPostgres: () => 'custom' }], 'rows'],
    ['box', ['(1,1),(0,0)'], 'rows'],
    ['timestamp', ['0099-01-01 00:00:00', '9999-12-31 23:59:59.999999', 'infinity']],
    ['timestamptz', [new Date(0), new Date(8e14), date]],
    ...[
      ['text', texts],
      ['varchar(5)', [...texts, 'ééééé']],
      ['boolean', [true, false, null]],
      ['smallint', [2 ** 15 - 1, -(2 ** 15), 0, null]],
      ['integer', [2 ** 31 - 1, -(2 ** 31), '12', -0, null]],
      ['bigint', [-(2n ** 63n), 2 ** 53 - 1, -(2 ** 32), -(2 ** 32) - 1, 2 ** 31, -1]],
      ['float8', [Number.MAX_VALUE, 0.1 + 0.2, NaN, -Infinity, 0, null]],
      ['timestamp', [...times, ...times.map((time) => `${time}Z`), null]],
      ['timestamp(3)', ['2024-01-01 00:00:00.123']],
      ['timestamptz', [...times.map((time) => `${time}Z`), date, null]],
    ].map((one) => [...one, 'binary']),
  ])('stores in %s what a plain insert stores: %#', async (type, values, form = 'arrays') => {
    await database.create(`id integer, x ${type}`);
    const rows = items(100).map(({ id }) => ({ id, x: values[id % values.length] }));
    const takeAll = () =>
      database.query(
        'with gone as (delete from items returning id, x::text) select * from gone order by id',
      );
    await database.db.insertInto('items').values(rows).execute();
    const plain = await takeAll();
    const sent = [];
    await load(connect(database, {}, { log: ({ query }) => sent.push(query) }), [rows]);
    const arrays = sent.find(({ sql }) => sql.includes('unnest'))?.parameters;
    expect(arrays === undefined).toBe(form === 'rows');
    if (form === 'binary') expect(arrays[1]).toBeInstanceOf(Buffer);
    expect(await takeAll()).toEqual(plain);
    await load(database.db, [rows.slice(0, 50), rows.slice(50)]);
    expect(await takeAll()).toEqual(plain);
  });

  test.each([
    ['text', 'a', 'a\0b'],
    ['varchar(3)', 'abc', 'abcd'],
    ['smallint', 1, 2 ** 15],
    ['integer', 1, -(2 ** 31) - 1],
    ['bigint', 1, 2n ** 63n],
    ['timestamp', '2024-02-29 00:00:00', '2023-02-29 00:00:00'],
    ['timestamptz', date, '2024-04-31T00:00:00Z'],
    ['timestamptz', date, '2024-13-01T00:00:00Z'],
    ['text unique', null, randomBytes(9000).toString('hex')],
    ['code', 'abc', 'abcd'],
    ['char(3)', 'abc', 'abcd'],
    ['varbit(2)', '10', '101'],
    ['integer', 1, 1.5],
    ['jsonb', {}, { n: NaN }],
    ['date', date, new Date(NaN)],
    ['tsvector', 'a', 'a'.repeat(3000)],
    ['tsvector', 'a', "'a"],
    ['jsonb', '1', '['.repeat(100_000) + ']'.repeat(100_000)],
    ['integer[]', [1], [[[[[[[1]]]]]]]],
  ])('refuses what %s cannot hold: %#', async (type, good, bad) => {
    if (type === 'code') await database.query('create domain code as varchar(3)');
    await database.create(`id integer, x ${type}`);
    const rows = items(100).map(({ id }) => ({ id, x: id === 40 ? bad : good }));
    expect(await database.load([rows])).toMatchObject([{ value: rows[40] }]);
    expect(await database.stored()).toHaveLength(99);
  });

  test('follows a migration during a run, and asks for the columns only when they have changed', async () => {
    await database.create('id integer, x integer');
    const sent = [];
    const changes = ['alter x type bigint', 'alter x type text', 'add y boolean'];
    const rows = [{ x: 1 }, { x: 2 ** 40 }, { x: '007' }, { x: 'a', y: true }, { x: 'a' }];
    const migrate = () => database.query(`alter table items ${changes.shift()}`);
    const batches = rows.map((row) => items(100).map(({ id }) => ({ id, ...row })));
    const db = connect(
      database,
      {},
      {
        async log({ query }) {
          sent.push(query.sql);
          if (query.sql === 'commit') await (changes.length > 0 && migrate());
        },
      },
    );
    await load(db, batches);
    const stored = await database.query('select distinct x from items order by x');
    expect(stored.map(({ x }) => x)).toEqual(['007', '1', String(2 ** 40), 'a']);
    expect(sent.filter((text) => text.includes('format_type'))).toHaveLength(4);
  });

  test('follows a migration that it has to wait for', async () => {
    await database.create('id integer, x text');
    const migration = await database.db.startTransaction().execute();
    await query(migration, 'alter table items alter x type integer using 0');
    const rows = items(100).map(({ id }) => ({ id, x: id }));
    const loading = database.load([rows]);
    const waits = () => database.query('select 1 from pg_locks where not granted');
    await vi.waitUntil(async () => (await waits()).length, { timeout: 200_000 });
    await migration.commit().execute();
    expect(await loading).toEqual([]);
    expect(await database.stored()).toEqual(rows);
  });

  test('takes four round trips', async () => {
    await database.create('id integer, x integer');
    const sent = [];
    const db = connect(database, {}, { log: ({ query }) => sent.push(query.sql) });
    await load(db, [items(300), items(300)]);
    expect(sent.slice(sent.lastIndexOf('begin'))).toHaveLength(4);
  });

  test("goes to a view, and to a table that has a type's name", async () => {
    await database.query('create table point (id integer, x text)');
    await database.query('create view line as select * from point');
    const rows = items(100).map(({ id }) => ({ id, x: 'a' }));
    for (const table of ['point', 'line']) await load(database.db, [rows], {}, table);
    expect(await idsIn(database.db, 'point')).toHaveLength(200);
  });

  test('needs no right on the schema of a type', async () => {
    await database.query("create schema hidden; create type hidden.mood as enum ('calm')");
    await database.create('id integer, x hidden.mood');
    await database.query('create role writer login; grant insert on items to writer');
    const rows = items(100).map(({ id }) => ({ id, x: 'calm' }));
    await load(connect(database, { user: 'writer' }), [rows]);
    expect(await database.stored()).toEqual(rows);
  });
});

test('keys that only the server holds equal end with the last row', async () => {
  await database.create('id numeric primary key, n integer');
  await load(
    database.db,
    [
      [
        { id: '1.0', n: 1 },
        { id: 1, n: 2 },
      ],
    ],
    { upsertOn: ['id'] },
  );
  expect(await database.stored()).toMatchObject([{ n: 2 }]);
});

test('a sequence is never moved back, and is left alone without the right', async () => {
  await database.create('id serial, n integer');
  await database.query('alter sequence items_id_seq restart with 100');
  await database.query('create role loader login; grant insert on items to loader');
  await load(database.db, [[{ id: 5 }]]);
  await load(connect(database, { user: 'loader' }), [[{ id: 500 }]]);
  await database.query('insert into items (n) values (1)');
  expect(await idsIn(database.db)).toEqual([5, 100, 500]);
});

test('two names that would be cut to one are not confused', async () => {
  const [first, second] = ['1', '2'].map((end) => 'é'.repeat(32) + end);
  await database.create(`id integer, "${first}" integer`);
  const rows = [
    { id: 1, [first]: '' },
    { id: 2, [second]: 2 },
  ];
  expect(await database.load([rows])).toMatchObject([{ value: rows[1] }]);
  expect(await idsIn(database.db)).toEqual([1]);
});

test('a sequence that has run out fails the run, and blames no row', async () => {
  await database.create('id integer generated always as identity (maxvalue 2), n integer');
  await expect(database.load([[{ n: 1 }, { n: 2 }, { n: 3 }]])).rejects.toThrow('maximum value');
});

test('text that is too long for a generated search column is a bad row', async () => {
  await database.create(
    "id integer, x text, words tsvector generated always as (to_tsvector('simple', x)) stored",
  );
  const rows = [
    'short',
    items(150_000)
      .map(({ id }) => `word${id}`)
      .join(' '),
  ].map((x, id) => ({ id, x }));
  expect((await database.load([rows])).map(({ value }) => value.id)).toEqual([1]);
});

test('a partitioned table takes changes, and a row without a partition is a bad row', async () => {
  await database.create('id integer primary key, v integer', 'partition by range (id)');
  await database.query('create table low partition of items for values from (0) to (149)');
  const events = [...items(150).map(({ id }) => put({ id, v: 1 })), drop({ id: 0, v: 2 })];
  expect(await database.load([events], VERSIONED)).toMatchObject([{ value: events[149] }]);
  expect(await database.stored()).toHaveLength(148);
});

test('a wrong setting at login fails the run, and blames no row', async () => {
  const db = connect(database, { options: '-c statement_timeout=soon' });
  await expect(database.load([items(2)], {}, db)).rejects.toThrow(/Cannot connect.*soon/);
});

test('a transaction that query_timeout left open does not go back to the pool', async () => {
  await database.create('id integer primary key');
  const db = connect(database, { max: 1, query_timeout: 500 });
  const other = await database.db.startTransaction().execute();
  await query(other, 'insert into items values (0)');
  await expect(load(db, [items(1)], { retry: { attempts: 1 } })).rejects.toThrow('read timeout');
  await other.rollback().execute();
  expect(await idsIn(db)).toEqual([]);
});

test("the manual's example applies its change events", async () => {
  const { host, port } = database.server;
  const env = { ...process.env, DATABASE_URL: `postgres://test@${host}:${port}/postgres` };
  const args = ['--import', 'tsx', 'docs/examples/sql/changes.ts'];
  const { stdout } = await promisify(execFile)(process.execPath, args, { env });
  expect(stdout).toBe("[ { id: 2, name: 'Bo', revision: 1 } ]\n");
});

describe('a commit whose reply is lost in a crash', () => {
  /** The server ends all its other processes and recovers, but is not started anew. */
  async function killOneProcess() {
    async function look(then = () => undefined) {
      const client = new pg.Client(database.server.config).on('error', () => undefined);
      try {
        await client.connect();
        const { rows } = await client.query('select stats_reset::text from pg_stat_bgwriter');
        then(client.processID);
        return rows[0].stats_reset;
      } finally {
        await client.end();
      }
    }
    const before = await look((pid) => process.kill(pid, 'SIGKILL'));
    await vi.waitUntil(async () => (await look().catch(() => before)) !== before, 200_000);
  }

  /** Its server crashes once, when the first insert has been committed. */
  function crashingAfterCommit(crash) {
    let state = 'writing';
    async function log({ query: { sql } }) {
      if (state === 'writing' && sql.startsWith('insert')) state = 'committing';
      if (state !== 'committing' || sql !== 'commit') return;
      state = 'over';
      await crash();
      throw lostReply();
    }
    return connect(database, {}, { log });
  }

  test.each([
    ['the server', () => database.server.restart()],
    ['one of its processes', killOneProcess],
  ])('of %s fails the run, since the id of a transaction is given out again', async (_, crash) => {
    await database.create('id integer');
    const loading = database.load([items(1)], {}, crashingAfterCommit(crash));
    await expect(loading).rejects.toThrow('cannot say if it went through');
    expect(await idsIn(connect(database))).toEqual([0]);
  });

  test('is waited out behind an endless source, whose batch is written again', async () => {
    await database.create('id integer');
    const db = crashingAfterCommit(database.server.restart);
    await run(pull([items(1)], { isEndless: true }).pipe(toSql(db, 'items')));
    expect(await idsIn(connect(database))).toEqual([0, 0]);
  });

  test('repeats a dead letter instead', async () => {
    const keep = deadLetterTable(crashingAfterCommit(database.server.restart), 'twice');
    await keep({ value: 1, error: new Error('bad'), stage: 's', attempts: 1 });
    expect(await query(connect(database), 'select from twice')).toHaveLength(2);
  });
});

describeOutages(database);
