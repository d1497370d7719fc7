// readSql in a run that has a store.
import { batch, pull, run, sink, unbatch } from 'rx-sluice';
import { readSql, sqlState, toSql } from 'rx-sluice/sql';
import { concatMap, take } from 'rxjs';
import { beforeEach, describe, expect, it } from 'vitest';
import { execute, idsOf, memoryStore, numbered, tableOf, upTo } from './support.js';

export function testCommits(open) {
  describe('with a store', () => {
    let db;
    beforeEach(() => void (db = open()));

    /** Copies rows to a table with no key, in runs that stop after `most` rows. */
    async function copier() {
      const table = await tableOf(db, 'id integer');
      const state = sqlState(db, table);
      const write = toSql(db, table, { row: ({ id }) => ({ id }) });
      return {
        copy: (source, most = Infinity) =>
          run(source.pipe(unbatch(), take(most), batch(), write), { state }),
        copied: async () => idsOf(await execute(db, `select id from ${table} order by id`)),
      };
    }

    async function stamped(values) {
      const table = await tableOf(db, 'id integer, stamp integer');
      const add = (stamps, first) =>
        db
          .insertInto(table)
          .values(stamps.map((stamp, at) => ({ id: first + at, stamp })))
          .execute();
      await add(values, 1);
      const read = (checkpoint, options = {}) =>
        readSql(db, db.selectFrom(table).selectAll(), {
          incremental: { column: 'stamp', checkpoint },
          ...options,
        });
      return { add, read };
    }

    it('goes on from within a window or a tie, though its checkpoint lags', async () => {
      const { read } = await stamped(upTo(60).map((id) => (id > 20 && id < 45 ? 20 : id)));
      const { copy, copied } = await copier();
      const checkpoint = memoryStore();
      await copy(read(checkpoint), 3);
      const first = checkpoint.saved;
      for (const batchSize of [50, 2, 9, 50, 3, 4]) {
        await copy(read(checkpoint, { batchSize, fetchSize: Math.max(batchSize, 3) }), 7);
        checkpoint.saved = first;
      }
      expect(await copied()).toHaveLength(45);
      await copy(read(checkpoint));
      expect(await copied()).toEqual(upTo(60));
      expect(JSON.parse(checkpoint.saved)).toMatchObject({ version: 1, value: '60', ties: 1 });
    });

    it("gives only the new rows among those with the checkpoint's value, equal ones too", async () => {
      const { read, add } = await stamped([1, 2, 2]);
      const { copy, copied } = await copier();
      const checkpoint = memoryStore();
      await copy(read(checkpoint));
      await add([2, 2, 3], 3);
      await copy(read(checkpoint));
      expect(await copied()).toEqual([1, 2, 3, 3, 4, 5]);
    });

    it("gives only the row that has taken another's place on the checkpoint's day", async () => {
      const rows = upTo(2).map((id) => ({ id, day: '2024-03-04' }));
      const table = await tableOf(db, 'id integer, day date', rows);
      const incremental = { column: 'day', checkpoint: memoryStore() };
      const source = readSql(db, db.selectFrom(table).selectAll(), { incremental });
      const { copy, copied } = await copier();
      await copy(source);
      await execute(db, `update ${table} set id = 3 where id = 1`);
      await copy(source);
      expect(await copied()).toEqual([1, 2, 3]);
    });

    it('holds to a checkpoint from before the store, and starts over when that is deleted', async () => {
      const { read, add } = await stamped([1, 2, 2]);
      const { copy, copied } = await copier();
      const checkpoint = memoryStore();
      await run(read(checkpoint).pipe(sink(() => {})));
      await add([3], 4);
      await copy(read(checkpoint));
      expect(await copied()).toEqual([4]);
      await copy(read(memoryStore()));
      expect(await copied()).toEqual([1, 2, 3, 4, 4]);
    });

    it('goes on with a plain read that was cut short, and starts one over that ended', async () => {
      const { query } = await numbered(db, 30);
      const { copy, copied } = await copier();
      for (const most of [7, 11, Infinity]) await copy(readSql(db, query, { fetchSize: 4 }), most);
      expect(await copied()).toEqual(upTo(30));
      await copy(readSql(db, query));
      expect(await copied()).toHaveLength(60);
    });

    it('refuses to go on with a plain read whose first rows have changed', async () => {
      const { query, table } = await numbered(db, 30);
      const { copy, copied } = await copier();
      await copy(readSql(db, query), 7);
      await execute(db, `delete from ${table} where id = 2`);
      await expect(copy(readSql(db, query))).rejects.toThrow(/cut short after 7 rows.*id: null/);
      expect(await copied()).toEqual(upTo(7));
    });

    it('goes by id in place of positions', async () => {
      const { query, table } = await numbered(db, 30);
      const { copy, copied } = await copier();
      const source = readSql(db, query, { id: ({ id }) => id });
      await copy(source, 7);
      await execute(db, `delete from ${table} where id = 2`);
      await copy(source);
      expect(await copied()).toEqual(upTo(30));
    });

    it('looks rows up for the records of another source', async () => {
      const { query } = await numbered(db, 2);
      const { copy, copied } = await copier();
      const lookUp = concatMap(() => readSql(db, query));
      await copy(pull(upTo(3), { ack: () => {}, id: (n) => n }).pipe(lookUp));
      expect(await copied()).toEqual([1, 1, 1, 2, 2, 2]);
    });
  });
}
