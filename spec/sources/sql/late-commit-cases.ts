import { setTimeout as pause } from 'node:timers/promises';
import fc from 'fast-check';
import { run, sink, start } from 'rx-sluice';
import { readSql, sqlState, toSql } from 'rx-sluice/sql';
import { beforeAll, describe, expect, onTestFinished, test, vi } from 'vitest';
import { execute, idsOf, memoryStore, owned, rowsOf, tableOf, upTo } from './support.js';

const MYSQL = {
  columns: `id integer auto_increment primary key, at timestamp(6) default now(6),
    coarse datetime default now(), index (at)`,
  reader: ['create user reader', 'grant select on test.* to reader'],
};
const SYSTEMS = {
  postgres: {
    columns: `id serial primary key, at timestamptz default now(), coarse timestamp(0) default now()`,
    reader: ['create user reader', 'alter default privileges grant select on tables to reader'],
  },
  mysql: MYSQL,
  // The tests' MariaDB has no users.
  mariadb: { ...MYSQL, reader: [] },
};

const sorted = (ids) => [...ids].sort((a, b) => a - b);

export function testLateCommits(databaseOf, system) {
  describe('late commits', () => {
    beforeAll(async () => {
      for (const statement of SYSTEMS[system].reader) await execute(databaseOf().db, statement);
    });

    /** The reader may only select. */
    async function setUp(user = 'reader') {
      const { db, connect } = databaseOf();
      const table = await tableOf(db, `${SYSTEMS[system].columns}, n integer`);
      const reader = owned(connect({ user }));
      const warnings = [];
      const note = () => undefined;
      const log = { debug: note, info: note, error: note, warn: (line) => warnings.push(line) };
      const read = (incremental) =>
        readSql(reader, reader.selectFrom(table).selectAll(), { flushMs: 5, incremental });
      const seen = [];
      const keep = sink((rows) => seen.push(...rows.map(({ n }) => n)));
      const insert = (into, n) => into.insertInto(table).values({ n }).execute();
      async function begin() {
        const trx = await db.startTransaction().execute();
        onTestFinished(() => trx.isCommitted || trx.isRolledBack || trx.rollback().execute());
        return trx;
      }
      return { db, table, read, log, warnings, seen, keep, insert, begin };
    }

    if (system === 'postgres') {
      test('a column from a sequence with a cache is refused, since its values do not rise', async () => {
        const { db, table, read, insert } = await setUp();
        await insert(db, 1);
        await execute(db, `alter sequence ${table}_id_seq cache 20`);
        await expect(rowsOf(read({ column: 'id', checkpoint: memoryStore() }))).rejects.toThrow(
          `alter sequence ${table}_id_seq cache 1`,
        );
        expect(await rowsOf(read({ column: 'id' }))).toHaveLength(1);
        expect(await rowsOf(read({ column: 'n', checkpoint: memoryStore() }))).toHaveLength(1);
        await execute(db, `create view ${table}_view as select id as other, at from ${table}`);
        const byView = (column) => {
          const incremental = { column, checkpoint: memoryStore() };
          return rowsOf(readSql(db, db.selectFrom(`${table}_view`).selectAll(), { incremental }));
        };
        await expect(byView('other')).rejects.toThrow(`alter sequence ${table}_id_seq cache 1`);
        expect(await byView('at')).toHaveLength(1);
      });
    }

    test('eight overlapping writers lose no row, by id or time, followed or in many runs', async () => {
      const { db, read, insert } = await setUp();
      const readers = ['id', 'at', 'coarse'].flatMap((column) =>
        [true, false].map((follow) => {
          const seen = [];
          const source = read({ column, follow, pollMs: 5, checkpoint: memoryStore() });
          const pipeline = source.pipe(sink((rows) => seen.push(...rows.map(({ n }) => n))));
          return { column, seen, pipeline, handle: follow && start(pipeline) };
        }),
      );
      const pauses = fc.sample(fc.tuple(fc.nat(60), fc.nat(200)), { seed: 14, numRuns: 128 });
      let isWriting = true;
      const writing = Promise.all(
        upTo(8, 0).map(async (writer) => {
          for (const n of upTo(16, 16 * writer)) {
            await db.transaction().execute(async (trx) => {
              await pause(pauses[n][0]);
              await insert(trx, n);
              await pause(pauses[n][1]);
            });
          }
        }),
      ).finally(() => (isWriting = false));
      const check = async ({ column, seen, pipeline, handle }) => {
        while (!handle && isWriting) await run(pipeline);
        await writing;
        if (!handle) await run(pipeline);
        await vi.waitUntil(() => new Set(seen).size === 128, 20_000).catch(() => undefined);
        if (handle) await handle.drain();
        expect(sorted(column === 'id' ? seen : new Set(seen)), column).toEqual(upTo(128, 0));
      };
      await Promise.all(readers.map(check));
    });

    test('a follower waits for a long transaction, says so, and holds up no writer', async () => {
      const { db, read, log, warnings, seen, keep, insert, begin } = await setUp();
      const late = await begin();
      await insert(late, 1);
      await insert(db, 2);
      const handle = start(read({ column: 'id', follow: true, pollMs: 5 }).pipe(keep), { log });
      await vi.waitUntil(() => warnings.length > 0, 200_000);
      expect(warnings[0]).toMatch(/readSql holds its checkpoint .* transaction/);
      await insert(db, 3);
      await insert(late, 4);
      await late.commit().execute();
      await vi.waitUntil(() => seen.length === 4, 200_000);
      await handle.drain();
      expect(seen).toEqual(upTo(4));
    });

    test('a run that a transaction outlasts gives its rows, and keeps its checkpoint', async () => {
      const { db, read, log, warnings, seen, keep, insert, begin } = await setUp();
      const pipeline = read({ column: 'at', checkpoint: memoryStore(), waitMs: 300 }).pipe(keep);
      await insert(db, 1);
      await run(pipeline);
      const late = await begin();
      await insert(late, 2);
      await insert(db, 3);
      await run(pipeline, { log });
      expect(warnings).toEqual([expect.stringContaining('leaves its checkpoint where it is')]);
      await late.commit().execute();
      await run(pipeline);
      expect(seen).toEqual([1, 3, 2, 3]);
    });

    test('with a store, such a run leaves the newer rows for the next', async () => {
      const { db, table, read, log, warnings, seen, keep, insert, begin } = await setUp();
      const pipeline = read({ column: 'at', checkpoint: memoryStore(), waitMs: 300 }).pipe(keep);
      const state = sqlState(db, table);
      await insert(db, 1);
      await run(pipeline, { state });
      const late = await begin();
      await insert(late, 2);
      await insert(db, 3);
      await run(pipeline, { state, log });
      expect(warnings).toEqual([expect.stringContaining('leaves the newer rows')]);
      await late.commit().execute();
      await run(pipeline, { state });
      expect(seen).toEqual([1, 2, 3]);
    });

    test.each(['reader', 'test'])(
      'for %s, an update that took its time and then waited for a lock is read',
      async (user) => {
        const { db, table, read, log, warnings, seen, keep, insert, begin } = await setUp(user);
        await insert(db, 1);
        const handle = start(read({ column: 'at', follow: true, pollMs: 5 }).pipe(keep), { log });
        await vi.waitUntil(() => seen.length === 1, 200_000);
        const holder = await begin();
        await execute(holder, `select n from ${table} where id = 1 for update`);
        const now = system === 'postgres' ? 'now()' : 'now(6)';
        const update = execute(db, `update ${table} set n = 2, at = ${now} where id = 1`);
        const waits =
          system === 'postgres'
            ? 'select 1 from pg_locks where not granted'
            : "select 1 from information_schema.processlist where info like 'update%'";
        await vi.waitUntil(async () => (await execute(db, waits)).length, 200_000);
        await insert(db, 3);
        await vi.waitUntil(() => warnings.length > 0, 200_000);
        await Promise.all([holder.commit().execute(), update]);
        await vi.waitUntil(() => seen.length === 3, 200_000);
        await handle.drain();
        expect(seen).toEqual([1, 2, 3]);
      },
    );

    test("the pipeline's own transaction does not hold a read by id", async () => {
      const { db, read, log, warnings, insert, begin } = await setUp();
      await insert(db, 1);
      const copies = await tableOf(db, SYSTEMS[system].columns);
      const own = await begin();
      const write = () => own.insertInto(copies).values({ at: new Date() }).execute();
      await write();
      const checkpoint = memoryStore();
      await run(read({ column: 'id', checkpoint, waitMs: null }).pipe(sink(write)), { log });
      expect([checkpoint.saved, warnings]).toEqual([expect.stringContaining('"1"'), []]);
    });

    test('a follower copies through a pool of one', async () => {
      const { db, table, insert } = await setUp();
      const copies = await tableOf(db, 'id integer primary key');
      const one = owned(
        databaseOf().connect(system === 'postgres' ? { max: 1 } : { connectionLimit: 1 }),
      );
      const incremental = { column: 'id', checkpoint: table, follow: true, pollMs: 5 };
      const source = readSql(one, one.selectFrom(table).select('id'), { flushMs: 5, incremental });
      const handle = start(source.pipe(toSql(one, copies)));
      for (const n of upTo(40)) await insert(db, n);
      const copied = async () => idsOf(await execute(db, `select id from ${copies} order by id`));
      await vi.waitUntil(async () => (await copied()).length === 40, 200_000);
      await handle.drain();
      expect(await copied()).toEqual(upTo(40));
    });

    test('a checkpoint within a snapshot is refused, unless lagMs is given', async () => {
      const { db, table, insert } = await setUp();
      await insert(db, 1);
      const read = (more) =>
        db
          .transaction()
          .setIsolationLevel('repeatable read')
          .execute((trx) => {
            const incremental = { column: 'id', checkpoint: memoryStore(), ...more };
            return rowsOf(readSql(trx, trx.selectFrom(table).select('id'), { incremental }));
          });
      await expect(read()).rejects.toThrow(/could skip rows that commit late.*lagMs/);
      expect(await read({ lagMs: 1 })).toEqual([{ id: 1 }]);
    });

    if (system !== 'postgres') return;

    test('a transaction that has its time, and has yet to write, is waited for', async () => {
      const { db, read, log, warnings, seen, keep, insert, begin } = await setUp();
      const late = await begin();
      await insert(db, 2);
      const pipeline = read({ column: 'at', checkpoint: memoryStore() }).pipe(keep);
      const handle = start(pipeline, { log });
      await vi.waitUntil(() => warnings.length > 0, 200_000);
      await insert(late, 1);
      await late.commit().execute();
      await handle.done;
      expect(seen).toEqual([1, 2]);
    });

    test("another read's cursor is not waited for", async () => {
      const { db, table, read, insert } = await setUp();
      for (const n of upTo(30)) await insert(db, n);
      const inner = read({ column: 'at', checkpoint: memoryStore(), waitMs: null });
      const counts = [];
      const outer = readSql(db, db.selectFrom(table).select('id'), { fetchSize: 2, batchSize: 2 });
      await run(outer.pipe(sink(async () => counts.push((await rowsOf(inner)).length))));
      expect(counts[0]).toBe(30);
    });
  });
}
