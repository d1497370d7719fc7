import fc from 'fast-check';
import { sql } from 'kysely';
import { parallel, run, sink, start } from 'rx-sluice';
import { checkpointTable, readSql } from 'rx-sluice/sql';
import { expect, test, vi } from 'vitest';
import { execute, idsOf, memoryStore, numbered, rowsOf, tableOf, upTo } from './support.js';

const sorted = (ids) => [...new Set(ids)].sort((a, b) => a - b);

/** `kinds` has, for each column type, rising SQL literals that JavaScript would round or mangle. */
export function testIncremental(open, kinds, numRuns) {
  test.each(Object.entries(kinds))('a checkpoint keeps a %s exactly', async (type, literals) => {
    const db = open();
    const table = await tableOf(db, `id integer, at ${type}`);
    const incremental = { column: 'at', checkpoint: table };
    const source = readSql(db, db.selectFrom(table).selectAll(), { incremental });
    for (const [id, literal] of literals.entries()) {
      await execute(db, `insert into ${table} values (${id}, ${literal})`);
      expect(idsOf(await rowsOf(source))).toEqual([id]);
    }
    expect(await rowsOf(source)).toEqual([]);
  });

  test('whatever ties and wherever a run fails, a resumed run leaves no row out', async () => {
    const db = open();
    const table = await tableOf(db, 'id integer, at integer');
    const values = fc.array(fc.nat(5), { minLength: 1, maxLength: 30, size: 'max' });
    const size = fc.integer({ min: 1, max: 5 });
    const property = async (values, fetchSize, batchSize, failAt) => {
      await db.deleteFrom(table).execute();
      const rows = values.map((at, id) => ({ id, at }));
      await db.insertInto(table).values(rows).execute();
      const incremental = { column: 'at', checkpoint: memoryStore() };
      const query = db.selectFrom(table).selectAll();
      const source = readSql(db, query, { fetchSize, batchSize, incremental });
      const first = [];
      const write = (batch) => {
        if (idsOf(batch).includes(failAt)) throw new Error('boom');
        first.push(...batch);
      };
      await run(source.pipe(sink(write))).catch((error) => expect(error.message).toBe('boom'));
      const second = await rowsOf(source);
      expect(sorted(idsOf([...first, ...second]))).toEqual(idsOf(rows));
      for (const pass of [first, second]) {
        expect(new Set(idsOf(pass)).size).toBe(pass.length);
        expect(pass).toEqual(pass.toSorted((a, b) => a.at - b.at));
      }
      expect(await rowsOf(source)).toEqual([]);
    };
    await fc.assert(fc.asyncProperty(values, size, size, fc.nat(30), property), { numRuns });
  });

  test.each([
    ['distinct values', (id) => id, '4'],
    ['a tie of many fetches', (id) => (id < 3 ? 1 : 2), '1'],
  ])('the checkpoint stops before an unfinished row, among %s', async (_name, at, value) => {
    const db = open();
    const rows = upTo(20).map((id) => ({ id, at: at(id) }));
    const table = await tableOf(db, 'id integer, at integer', rows);
    const checkpoint = memoryStore();
    const options = { fetchSize: 2, batchSize: 1, incremental: { column: 'at', checkpoint } };
    let arrived = 0;
    let finished = 0;
    const handle = start(
      readSql(db, db.selectFrom(table).selectAll(), options).pipe(
        parallel((rows) => (++arrived === 5 ? new Promise(() => {}) : rows), { concurrency: 4 }),
        sink(() => finished++),
      ),
    );
    await vi.waitUntil(() => finished === 19 && checkpoint.saved?.includes(`"${value}"`), 200_000);
    handle.abort();
    await handle.done.catch(() => {});
    expect(JSON.parse(checkpoint.saved)).toMatchObject({ version: 1, column: 'at', value });
  });

  test.each([[[]], [[{ id: 4, at: 3 }]]])(
    "a row that comes later with the checkpoint's own value is read, beside %j",
    async (higher) => {
      const db = open();
      const rows = upTo(2).map((id) => ({ id, at: id }));
      const table = await tableOf(db, 'id integer, at integer', rows);
      const incremental = { column: 'at', checkpoint: table };
      const source = readSql(db, db.selectFrom(table).selectAll(), { incremental });
      await rowsOf(source);
      const later = [{ id: 3, at: 2 }, ...higher];
      await db.insertInto(table).values(later).execute();
      expect(sorted(idsOf(await rowsOf(source)))).toEqual([2, ...idsOf(later)]);
      expect(await rowsOf(source)).toEqual([]);
    },
  );

  test.each([false, true])(
    "a row that joins the checkpoint's day is read though another leaves it, for a later day: %s",
    async (isLater) => {
      const db = open();
      const rows = upTo(7).map((id) => ({ id, day: id < 3 ? '2024-03-03' : '2024-03-04' }));
      const table = await tableOf(db, 'id integer, day date', rows);
      const incremental = { column: 'day', checkpoint: table };
      const source = readSql(db, db.selectFrom(table).selectAll(), { fetchSize: 2, incremental });
      expect(await rowsOf(source)).toHaveLength(7);
      expect(await rowsOf(source)).toEqual([]);
      const leave = isLater ? `update ${table} set day = '2024-03-05'` : `delete from ${table}`;
      await execute(db, `${leave} where id = 3`);
      await execute(db, `insert into ${table} values (8, '2024-03-04')`);
      expect(sorted(idsOf(await rowsOf(source)))).toEqual(isLater ? upTo(6, 3) : upTo(5, 4));
      expect(await rowsOf(source)).toEqual([]);
    },
  );

  test('a run fails once another has saved its checkpoint, which does not move back', async () => {
    const db = open();
    const { table, query } = await numbered(db, 3);
    const checkpoint = checkpointTable(db, table);
    const source = readSql(db, query, { batchSize: 1, incremental: { column: 'id', checkpoint } });
    async function write([{ id }]) {
      if (id !== 2) return;
      await vi.waitUntil(() => checkpoint.load(), 200_000);
      expect(idsOf(await rowsOf(source))).toEqual([2, 3]);
    }
    await expect(run(source.pipe(sink(write)))).rejects.toThrow(/was changed .* another process/);
    expect(await rowsOf(source)).toEqual([]);
  });

  test('following gives new rows, and after a drain nothing comes twice', async () => {
    const db = open();
    const { table, query } = await numbered(db, 3);
    const seen = [];
    const incremental = { column: 'id', checkpoint: table, follow: true, pollMs: 5 };
    const source = readSql(db, query, { flushMs: 5, incremental });
    for (const id of [4, 5]) {
      const handle = start(source.pipe(sink((rows) => seen.push(...idsOf(rows)))));
      await vi.waitUntil(() => seen.includes(id - 1), 200_000);
      await db.insertInto(table).values({ id }).execute();
      await vi.waitUntil(() => seen.includes(id), 200_000);
      await handle.drain();
    }
    expect(seen).toEqual(upTo(5));
  });

  test('a null in the rising column, or a column that is not selected, is refused', async () => {
    const db = open();
    const table = await tableOf(db, 'id integer, at integer', [{ id: 1, at: null }]);
    const read = (query) => run(readSql(db, query, { incremental: { column: 'at' } }));
    await expect(read(db.selectFrom(table).selectAll())).rejects.toThrow(/null in .* 'at'/);
    await expect(read(db.selectFrom(table).select('id'))).rejects.toThrow('source.at');
  });

  test('a checkpoint table is made once by racing stores, and keeps names apart', async () => {
    const db = open();
    const stores = ['job', 'JOB', "it's 🌊"].map((name) =>
      checkpointTable(db, name, { table: 'marks' }),
    );
    const loadAll = () => Promise.all(stores.map((store) => store.load()));
    expect(await loadAll()).toEqual([undefined, undefined, undefined]);
    for (const [index, store] of [...stores, stores[0]].entries()) await store.save(`é${index}`);
    expect(await loadAll()).toEqual(['é3', 'é1', 'é2']);
    expect((await sql`select name from marks`.execute(db)).rows).toHaveLength(3);
  });
}
