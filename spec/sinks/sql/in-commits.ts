// A last toSql on the database of the run's store.
import { sql } from 'kysely';
import { batch, pull, run, shard, start } from 'rx-sluice';
import { deadLetterTable, sqlState, toSql } from 'rx-sluice/sql';
import { concatMap, from, lastValueFrom, pairwise, map, retry, tap } from 'rxjs';
import { expect, it } from 'vitest';
import { upTo } from '../../support/flow.js';

let tables = 0;

export function itWritesInCommits(system: string, database) {
  const execute = async (text) => (await sql.raw(text).execute(database().db)).rows;
  async function tableOf(columns) {
    const [{ db }, name] = [database(), `exact_${tables++}`];
    await execute(`create table ${name} (${columns.replaceAll('SELF', name)})`);
    const rows = () => execute(`select * from ${name} order by id`);
    const ids = async () => (await rows()).map(({ id }) => Number(id));
    return { db, name, state: sqlState(db, name), rows, ids };
  }
  /** It loses every acknowledgement, so each subscription gets all again. */
  const forgetful = (records) => pull(() => records, { ack: () => {}, id: ({ id }) => id });
  const numbered = (count) => upTo(count).map((id) => ({ id }));

  it('holds each row once, however often it comes', async () => {
    const { db, name, state, ids } = await tableOf('id integer');
    for (const count of [300, 500, 500]) {
      const sink = toSql(db, name, { concurrency: 3, key: ({ id }) => id });
      await run(forgetful(numbered(count)).pipe(batch({ size: 40 }), sink), { state });
    }
    expect(await ids()).toEqual(upTo(500));
  });

  it('holds each row once after an error and retry()', async () => {
    const { db, name, state, ids } = await tableOf('id integer');
    let batches = 0;
    const failOnce = tap(() => {
      if (++batches === 4) throw new Error('Once.');
    });
    const rows = forgetful(numbered(200)).pipe(batch({ size: 20 }), failOnce, toSql(db, name));
    await run(rows.pipe(retry(1)), { state });
    expect(await ids()).toEqual(upTo(200));
  });

  it('completes only when its rows are in the table, also for a bare subscriber', async () => {
    const { db, name, state, ids } = await tableOf('id integer');
    const stateful = shard(
      ({ id }) => id % 3,
      async (row) => row,
      { state },
    );
    await lastValueFrom(from(numbered(50)).pipe(stateful, batch(), toSql(db, name)));
    expect(await ids()).toEqual(upTo(50));
  });

  it('writes from within concatMap, and behind an operator that keeps records', async () => {
    const { db, name, state, ids } = await tableOf('id integer');
    const inner = (row) => from([[row]]).pipe(toSql(db, name));
    await run(from(numbered(3)).pipe(concatMap(inner)), { state });
    const later = map(([, { id }]) => [{ id: id + 2 }]);
    await run(from(numbered(3)).pipe(pairwise(), later, toSql(db, name)), { state });
    expect(await ids()).toEqual(upTo(5));
  });

  it('upserts and deletes by version, with tombstones', async () => {
    const { db, name, state, rows } = await tableOf('id integer primary key, v integer');
    const changes = [
      [1, 1],
      [2, 1],
      [1, 3, 'delete'],
      [1, 2],
      [2, 3],
      [2, 2],
      [3, 1],
    ];
    const sink = toSql(db, name, {
      upsertOn: ['id'],
      versionColumn: 'v',
      row: ([id, v]) => ({ id, v }),
      operation: (change) => change[2] ?? 'update',
    });
    await run(from(changes).pipe(batch({ size: 2 }), sink), { state });
    await run(from([[[1, 2]]]).pipe(sink), { state });
    expect(await rows()).toEqual([
      { id: 2, v: 3 },
      { id: 3, v: 1 },
    ]);
  });

  it('gives each refused row alone to an onError that writes to the same database', async () => {
    const { db, name, state, ids } = await tableOf('id integer check (id % 50 <> 7), n integer');
    const records = numbered(200).map(({ id }) => ({ id, n: id === 99 ? new Date(NaN) : 0 }));
    const sink = toSql(db, name, { name: 'rows', onError: deadLetterTable(db, `${name}_dead`) });
    const handle = start(forgetful(records).pipe(batch({ size: 30 }), sink), { state });
    await handle.done;
    const bad = [7, 57, 99, 107, 157];
    const letters = await execute(`select value from ${name}_dead`);
    expect(letters.map(({ value }) => Number(/\d+/.exec(value))).sort((a, b) => a - b)).toEqual(
      bad,
    );
    expect(await ids()).toEqual(upTo(200).filter((id) => !bad.includes(id)));
    expect(handle.stats().stages.find((stage) => stage.name === 'rows').failed).toBe(5);
  });

  it('fails the run on a refused row, and repeats none once that is put right', async () => {
    const { db, name, state, ids } = await tableOf('id integer, n integer not null');
    const load = (n) => {
      const records = numbered(100).map(({ id }) => ({ id, n: id === 60 ? n : 0 }));
      return run(forgetful(records).pipe(batch({ size: 10 }), toSql(db, name)), { state });
    };
    await expect(load(null)).rejects.toThrow(/null/i);
    await load(1);
    expect(await ids()).toEqual(upTo(100));
  });

  it('fails the run for a missing table, whatever onError says', async () => {
    const { db, state } = await tableOf('id integer');
    const rows = from([numbered(3)]).pipe(toSql(db, 'nowhere', { onError: 'skip' }));
    await expect(run(rows, { state })).rejects.toThrow(/nowhere/);
  });

  async function refusedOf({ db, name, state }, batches) {
    const refused = [];
    const onError = ({ value }) => refused.push(value.id);
    await run(from(batches).pipe(toSql(db, name, { onError })), { state });
    return refused;
  }

  if (system === 'sqlite' || system === 'postgres') {
    it('finds the row that breaks a deferred constraint', async () => {
      const table = await tableOf(
        'id integer primary key, parent integer references SELF deferrable initially deferred',
      );
      const batches = [
        [
          { id: 1, parent: 2 },
          { id: 2, parent: null },
        ],
        [
          { id: 3, parent: 1 },
          { id: 4, parent: 9 },
          { id: 5, parent: 3 },
        ],
      ];
      expect(await refusedOf(table, batches)).toEqual([4]);
      expect(await table.ids()).toEqual([1, 2, 3, 5]);
    });
  }

  if (system === 'sqlite') {
    it('finds a row whose refusal ends the transaction', async () => {
      const table = await tableOf('id integer unique on conflict rollback');
      expect(await refusedOf(table, [numbered(6), [{ id: 2 }, { id: 6 }]])).toEqual([2]);
      expect(await table.ids()).toEqual(upTo(7));
    });
  }
}
