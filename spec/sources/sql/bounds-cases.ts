import { setTimeout as pause } from 'node:timers/promises';
import { sql } from 'kysely';
import { pull, run, sink } from 'rx-sluice';
import { readSql, toSql } from 'rx-sluice/sql';
import { take } from 'rxjs';
import { describe, expect, onTestFinished, test, vi } from 'vitest';
import { startProxy } from '../../support/servers/proxy.js';
import { execute, idsOf, numbered, owned, rowsOf, tableOf, upTo } from './support.js';

export function testBounds(databaseOf, system) {
  const isPostgres = system === 'postgres';
  const single = (pool) =>
    owned(databaseOf().connect({ ...(isPostgres ? { max: 1 } : { connectionLimit: 1 }), ...pool }));
  const notes = (rows) =>
    tableOf(
      databaseOf().db,
      `id integer primary key, note ${isPostgres ? 'text' : 'longtext'}`,
      rows,
    );
  const idsIn = async (table) =>
    idsOf(await execute(databaseOf().db, `select id from ${table} order by id`));

  async function proxied() {
    const proxy = await startProxy(databaseOf().server);
    onTestFinished(() => proxy.stop());
    const db = single({ port: proxy.port });
    await execute(db, 'select 1');
    return { proxy, db };
  }

  describe('bounds', () => {
    test.each([undefined, { column: 'id' }])(
      'rows that turn large all at once come a few at a time, with incremental %j',
      async (incremental) => {
        const { table } = await numbered(databaseOf().db, 760);
        const pages = [];
        const db = single().withPlugin({
          transformQuery: ({ node }) => node,
          transformResult: async ({ result }) => (pages.push(result.rows), result),
        });
        const query = sql`select id, cast('2026-01-02' as date) as day,
          repeat('x', case when id > 700 then 1000000 else 1 end) as note
          from ${sql.table(table)} order by id`;
        const rows = await rowsOf(readSql(db, query, { incremental }));
        expect(idsOf(rows)).toEqual(upTo(760));
        expect(new Set(rows.map(({ day }) => day.getDate()))).toEqual(new Set([2]));
        const large = pages.map((page) => page.filter(({ id }) => id > 700).length);
        expect(Math.max(...large)).toBeLessThan(30);
        await run(readSql(db, query, { incremental }).pipe(take(1)));
        expect(await execute(db, `select id from ${table} where id = 1`)).toEqual([{ id: 1 }]);
      },
    );

    test('a copy on a pool of one completes, or is refused before it writes', async () => {
      const db = single();
      const { query } = await numbered(db, 500);
      const copies = await tableOf(db, 'id integer');
      const copy = (options) => run(readSql(db, query, options).pipe(toSql(db, copies)));
      await expect(copy({ fetchSize: 100, batchSize: 10, maxHoldMs: 400 })).rejects.toThrow(
        /no other for toSql.*larger pool/,
      );
      expect(await idsIn(copies)).toEqual([]);
      await copy();
      expect(await idsIn(copies)).toEqual(upTo(500));
    });
  });

  describe('slow is not dead', () => {
    const once = { timeoutMs: 400, retry: { attempts: 1 } };

    test('a batch that takes longer than timeoutMs on a slow link arrives, both ways', async () => {
      const { proxy, db } = await proxied();
      const table = await notes();
      const rows = upTo(60).map((id) => ({ id, note: 'x'.repeat(20_000) }));
      proxy.slow(1_000_000);
      await run(pull([rows]).pipe(toSql(db, table, once)));
      expect(await rowsOf(readSql(db, db.selectFrom(table).selectAll(), once))).toEqual(rows);
    });

    test('a write that waits for a lock is not cut, on a pool of one either', async () => {
      const table = await notes([{ id: 1, note: 'old' }]);
      const db = single();
      await execute(db, 'select 1');
      const holder = await databaseOf().db.startTransaction().execute();
      await execute(holder, `update ${table} set note = 'held'`);
      const write = toSql(db, table, { ...once, upsertOn: ['id'] });
      // The server's own clock has to run, so this pause is real.
      const release = pause(1500).then(() => holder.commit().execute());
      await Promise.all([run(pull([[{ id: 1, note: 'new' }]]).pipe(write)), release]);
      expect(await execute(db, `select note from ${table}`)).toEqual([{ note: 'new' }]);
    });

    test('a connection that goes silent in a transaction is replaced, and its locks are freed', async () => {
      const proxy = await startProxy(databaseOf().server);
      onTestFinished(() => proxy.stop());
      const table = await notes();
      const freeze = vi.fn(proxy.freeze);
      const log = ({ query }) => /^insert/.test(query.sql) && !freeze.mock.calls[0] && freeze();
      const db = owned(databaseOf().connect({ port: proxy.port }, { log }));
      await run(pull([[{ id: 1 }, { id: 2 }]]).pipe(toSql(db, table, { timeoutMs: 1000 })));
      expect(freeze).toHaveBeenCalled();
      expect(await idsIn(table)).toEqual([1, 2]);
    });

    test('a read that goes silent before its first row starts again', async () => {
      const { proxy, db } = await proxied();
      const { query } = await numbered(db, 3);
      const source = readSql(db, query, { timeoutMs: 1000, closeTimeoutMs: 50 });
      await run(source.pipe(sink(() => undefined)));
      proxy.freeze();
      expect(idsOf(await rowsOf(source))).toEqual(upTo(3));
    });

    if (!isPostgres) return;

    test('a batch that outlasts the statement timeout goes again in smaller statements', async () => {
      const db = single({ options: '-c statement_timeout=400' });
      const table = await tableOf(db, 'id integer, pause text default pg_sleep(0.05)::text');
      await run(pull([upTo(12).map((id) => ({ id }))]).pipe(toSql(db, table)));
      expect(await idsIn(table)).toEqual(upTo(12));
    });

    test('a commit whose answer is lost is not made twice', async () => {
      const { proxy, db } = await proxied();
      const table = await tableOf(db, 'id integer');
      await execute(
        db,
        `create function linger() returns trigger language plpgsql
          as 'begin perform pg_sleep(0.5); return null; end';
        create constraint trigger linger after insert on ${table} initially deferred
          for each row execute function linger()`,
      );
      const writing = run(pull([[{ id: 1 }]]).pipe(toSql(db, table, { timeoutMs: 1000 })));
      const commits = "select 1 from pg_stat_activity where wait_event = 'PgSleep'";
      await vi.waitUntil(async () => (await execute(databaseOf().db, commits)).length, 200_000);
      proxy.freeze();
      await writing;
      expect(await idsIn(table)).toEqual([1]);
    });
  });
}
