// What a store meets only on a server.
import { setImmediate } from 'node:timers/promises';
import { CamelCasePlugin, ParseJSONResultsPlugin, sql } from 'kysely';
import { batch, pull, run, shard } from 'rx-sluice';
import { sqlState, toSql } from 'rx-sluice/sql';
import { expect, it, onTestFinished, vi } from 'vitest';
import { databaseOf } from '../../../../lib/systems/databases.js';
import { SqlBackend } from '../../../../lib/systems/sql/state/backend.js';
import { upTo } from '../../../support/flow.js';
import { startProxy } from '../../../support/servers/proxy.js';
import { count, through } from '../../strategies/state/behaviour.js';
import { changeOf, handleOn } from '../../strategies/stores/backend-contract.js';

export function itIsAStoreOnAServer(system: string, database) {
  const ONE = system === 'postgres' ? { max: 1 } : { connectionLimit: 1 };
  const execute = async (text, db = database().db) => (await sql.raw(text).execute(db)).rows;
  function connect(pool, options?) {
    const db = database().connect(pool, options);
    onTestFinished(() => db.destroy());
    return db;
  }
  async function proxied(options?) {
    const proxy = await startProxy(database().server);
    const db = database().connect({ port: proxy.port }, options);
    onTestFinished(() => proxy.stop().then(() => db.destroy()));
    return { proxy, db };
  }

  /** Counts 300 records that are never acknowledged, twice, into a table with no key. */
  async function expectExactCounts(db, state, table, tableInSql = table) {
    await execute(`create table ${tableInSql} (n integer)`);
    for (const size of [200, 300]) {
      const source = pull(upTo(size), { ack: () => {}, id: (n) => n });
      const counted = shard(
        () => 'k',
        (n, context) => ({ n: count(n, context) - 1 }),
        { state },
      );
      await run(source.pipe(counted, batch(), toSql(db, table)));
    }
    const rows = await execute(`select n from ${tableInSql} order by n`);
    expect(rows.map(({ n }) => n)).toEqual(upTo(300));
  }

  it('needs only one connection, and leaves its settings as they were', async () => {
    const db = connect(ONE);
    const setting =
      system === 'postgres' ? 'show idle_in_transaction_session_timeout' : 'select @@wait_timeout';
    const before = await execute(setting, db);
    await expectExactCounts(db, sqlState(db, 'one', { table: 'of_one' }), 'through_one');
    expect(await execute(setting, db)).toEqual(before);
  });

  it('takes its names and its schema from plugins', async () => {
    await execute('create schema aside');
    const db = connect({}, { plugins: [new CamelCasePlugin(), new ParseJSONResultsPlugin()] });
    const state = sqlState(db.withSchema('aside'), 'camel', { table: 'myState' });
    await expectExactCounts(db, state, 'camelRows', 'camel_rows');
    expect(await execute('select state from aside.my_state')).toEqual([{ state: '1:[300]' }]);
  });

  it('is made by several processes at once, under the longest name', async () => {
    const table = 't'.repeat(63);
    const counts = upTo(4).map((n) =>
      through([n], Number, count, { state: sqlState(connect({}), 'race', { table }) }),
    );
    expect(await Promise.all(counts)).toEqual([[1], [1], [1], [1]]);
  });

  it('repeats nothing when the reply to each commit is lost', async () => {
    let [commits, isLost] = [0, false];
    // The server has made the commit, and its client is told that the connection broke.
    const log = ({ level, query }) => {
      if (level !== 'query' || query.sql !== 'commit' || !(isLost = !isLost)) return;
      commits++;
      throw Object.assign(new Error('The reply is lost.'), { code: 'ECONNRESET' });
    };
    let isArmed = false;
    const db = connect({}, { log: (event) => isArmed && log(event) });
    const state = sqlState(db, 'lost');
    await through([0], String, count, { state });
    isArmed = true;
    await expectExactCounts(db, state, 'lost_replies');
    expect(commits).toBeGreaterThan(1);
  });

  it('goes on when a process freezes with the lock, whose commit is then not made', async () => {
    const db = connect({});
    const backend = new SqlBackend(databaseOf('test', db), db, 1000);
    const frozen = handleOn({ ...sqlState(db, 'frozen'), backend });
    const other = handleOn(sqlState(database().db, 'frozen'));
    const keys = other.shelf('keys');
    const stalled = frozen.commit({
      shelves: [{ shelf: keys, changes: [changeOf('k', undefined, 'frozen')], sweep: undefined }],
      writes: [() => other.change(keys, [changeOf('k', undefined, 'other')])],
    });
    await expect(stalled).rejects.toSatisfy(backend.isTransient);
    expect(await other.texts(keys, ['k'])).toEqual(['other']);
  });

  it('gives up a silent connection, and commits through another', async () => {
    const { proxy, db } = await proxied();
    const { backend, shelf, change, texts } = handleOn(sqlState(db, 'silent'));
    const next = () => change(shelf('keys'), [changeOf('k', 'first', 'second')]);
    await change(shelf('keys'), [changeOf('k', undefined, 'first')]);
    for (const call of [next, () => texts(shelf('keys'), ['k'])]) {
      proxy.freeze();
      vi.useFakeTimers({ toFake: ['setTimeout', 'clearTimeout', 'setInterval', 'clearInterval'] });
      let failure;
      void call().catch((error) => (failure = error));
      while (!failure) await setImmediate(vi.advanceTimersByTime(500));
      vi.useRealTimers();
      expect(failure.message).toMatch(/gave no answer/);
      expect(backend.isTransient(failure)).toBe(true);
      await call();
    }
    expect(await texts(shelf('keys'), ['k'])).toEqual(['second']);
  });
}
