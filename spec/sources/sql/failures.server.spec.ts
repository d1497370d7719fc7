import { setTimeout as pause } from 'node:timers/promises';
import { Kysely, PostgresDialect, sql } from 'kysely';
import pg from 'pg';
import { run, start } from 'rx-sluice';
import { readSql } from 'rx-sluice/sql';
import { take } from 'rxjs';
import { afterAll, beforeAll, describe, expect, onTestFinished, test, vi } from 'vitest';
import { startDatabase } from '../../support/databases.js';
import { startProxy } from '../../support/servers/proxy.js';
import { countAround, execute, owned, rowsOf, upTo } from './support.js';

const MYSQL = {
  one: { connectionLimit: 1 },
  slow: 'select sleep(600)',
  session: 'select connection_id() as id',
  kill: (id) => `kill ${id}`,
};

const hundred = (name) =>
  `json_table('[${upTo(100)}]', '$[*]' columns (n for ordinality)) as ${name}`;

const SYSTEMS = {
  postgres: {
    one: { max: 1 },
    rows: (count) => `select generate_series(1, ${count}) as id, repeat('x', 1000) as filler`,
    slow: 'select pg_sleep(600)',
    session: 'select pg_backend_pid() as id',
    kill: (id) => `select pg_terminate_backend(${id})`,
    impatience: 'set idle_in_transaction_session_timeout = 1000; set statement_timeout = 1000',
    settings: `select current_setting('idle_in_transaction_session_timeout') as idle,
      current_setting('statement_timeout') as statement,
      current_setting('cursor_tuple_fraction') as fraction,
      (select count(*) from pg_cursors where name <> '') as cursors`,
  },
  mysql: {
    ...MYSQL,
    rows: (count) =>
      `select repeat('x', 1000) as filler from ${['a', 'b', 'c', 'd', 'e'].map(hundred)} limit ${count}`,
    impatience: 'set net_write_timeout = 1, max_execution_time = 1500',
    settings: 'select @@net_write_timeout, @@max_execution_time, @@wait_timeout',
  },
  mariadb: {
    ...MYSQL,
    rows: (count) => `select seq as id, repeat('x', 1000) as filler from seq_1_to_${count}`,
    impatience: 'set net_write_timeout = 1, max_statement_time = 1.5',
    settings: 'select @@net_write_timeout, @@max_statement_time, @@wait_timeout',
  },
};

// More than the sockets between the two can hold.
const MANY = 40_000;
const small = { fetchSize: 100, batchSize: 100 };

describe.each(Object.entries(SYSTEMS))('%s', (system, says) => {
  let database;
  beforeAll(async () => void (database = await startDatabase(system)));
  afterAll(() => database.stop());
  const rows = (count) => sql.raw(says.rows(count));
  const single = (pool, options) => owned(database.connect({ ...says.one, ...pool }, options));
  const sessionOf = async (db) => (await execute(db, says.session))[0].id;

  async function proxied() {
    const proxy = await startProxy(database.server);
    onTestFinished(() => proxy.stop());
    return { proxy, db: single({ port: proxy.port }) };
  }

  test('an early exit gives back the same connection, as it was', async () => {
    const db = single();
    const state = async () => [await sessionOf(db), await execute(db, says.settings)];
    const before = await state();
    await run(readSql(db, rows(3000), { ...small, closeTimeoutMs: 30_000 }).pipe(take(1)));
    expect(await state()).toEqual(before);
  });

  test('an early exit does not wait for the rest of a huge result', async () => {
    const db = single();
    await run(readSql(db, rows(2e9), { ...small, closeTimeoutMs: 50 }).pipe(take(1)));
    expect(await rowsOf(readSql(db, rows(2)))).toHaveLength(2);
  });

  test('an abort does not wait for a slow query, and discards its connection', async () => {
    const db = single();
    const before = await sessionOf(db);
    const handle = start(readSql(db, sql.raw(says.slow), { closeTimeoutMs: 50 }));
    const running = {
      postgres: "select 1 from pg_stat_activity where wait_event = 'PgSleep'",
      mysql: "select 1 from information_schema.processlist where state = 'User sleep'",
    }[database.dialect];
    await vi.waitUntil(async () => (await execute(database.db, running)).length, 200_000);
    handle.abort();
    await expect(handle.done).rejects.toThrow();
    expect(await sessionOf(db)).not.toBe(before);
  });

  test.each(['cut', 'killed'])('a connection that is %s fails the stream', async (how) => {
    const { proxy, db } = await proxied();
    const id = await sessionOf(db);
    const lose = how === 'cut' ? proxy.cut : () => execute(database.db, says.kill(id));
    const source = readSql(db, rows(MANY), { ...small, timeoutMs: null });
    await expect(countAround(source, lose)).rejects.toThrow(/connection|ECONNRESET/i);
    expect(await sessionOf(db)).not.toBe(id);
  });

  test('a connection that goes silent fails the stream, and is discarded', async () => {
    const { proxy, db } = await proxied();
    const id = await sessionOf(db);
    const source = readSql(db, rows(MANY), { ...small, timeoutMs: 1500, closeTimeoutMs: 50 });
    await expect(countAround(source, proxy.freeze)).rejects.toThrow('no answer in 1500 ms');
    expect(await sessionOf(db)).not.toBe(id);
  });

  test("a pause outlasts the server's timeouts, which are restored afterwards", async () => {
    async function pauseOn(db) {
      await execute(db, says.impatience);
      const before = await execute(db, says.settings);
      // The server's own clock has to run out, so this pause is real.
      const source = readSql(db, rows(MANY), { ...small, maxHoldMs: null });
      expect(await countAround(source, () => pause(2500))).toBe(MANY);
      expect(await execute(db, says.settings)).toEqual(before);
    }
    await Promise.all([pauseOn(single()), single().transaction().execute(pauseOn)]);
  });

  test('a pause beyond maxHoldMs is fine while the pool has a connection to spare', async () => {
    const db = owned(database.connect());
    await Promise.all([sessionOf(db), sessionOf(db)]);
    const source = readSql(db, rows(2000), { ...small, maxHoldMs: 40 });
    expect(await countAround(source, () => pause(150))).toBe(2000);
  });

  test("the user's query log is given only text", async () => {
    const logged = [];
    const db = single({}, { log: ({ query }) => logged.push(typeof query.sql) });
    await run(readSql(db, rows(2)));
    expect(new Set(logged)).toEqual(new Set(['string']));
  });

  if (system !== 'postgres') return;

  test('pg-cursor is not needed', async () => {
    const pool = new pg.Pool({ ...database.server.config, query_timeout: 60_000 });
    const db = owned(new Kysely({ dialect: new PostgresDialect({ pool }) }));
    expect(await rowsOf(readSql(db, rows(250), small))).toHaveLength(250);
  });

  test("a killed connection does not end the process in pg's pipeline mode", async () => {
    const db = single({ pipeline: true });
    const id = await sessionOf(db);
    const kill = () => execute(database.db, says.kill(id));
    await expect(countAround(readSql(db, rows(MANY), small), kill)).rejects.toThrow(/connection/i);
    expect(await sessionOf(db)).not.toBe(id);
  });

  test('an error in a later fetch fails the stream, and leaves a transaction to its owner', async () => {
    const db = single();
    const id = await sessionOf(db);
    const read = (db) => run(readSql(db, sql`select 1 / (500 - generate_series(1, 999))`, small));
    await expect(read(db)).rejects.toThrow('division by zero');
    await expect(db.transaction().execute(read)).rejects.toThrow('division by zero');
    expect(await sessionOf(db)).toBe(id);
  });
});
