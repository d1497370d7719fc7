import { fork } from 'node:child_process';
import { once } from 'node:events';
import fc from 'fast-check';
import { run, sink, start, unbatch } from 'rx-sluice';
import { sqlState } from 'rx-sluice/sql';
import { tap } from 'rxjs';
import { describe, expect, it, onTestFinished } from 'vitest';
import { silentLog } from '../../../lib/base/log.js';
import { embedded, eventually, started } from '../../support/exact.js';
import { deferred, upTo } from '../../support/flow.js';
import { startProxy } from '../../support/servers/proxy.js';
import { audited } from './audit.js';
import { brief, copyTo, LARGE, usePostgres } from './support.js';

const rig = usePostgres();
const retry = { delayMs: 10, maxDelayMs: 50, attempts: 600 };

// The server orders these keys in another way than JavaScript does.
const COLUMNS = 'id numeric primary key, n int not null, body text not null';
const filledWith = (rows) => `alter table $t alter body set storage external;
  insert into $t select id, 0, case when id % 3 = 0 then ${LARGE} else '' end
    from generate_series(1, ${rows}) as id`;

function writes(keys) {
  const key = fc.integer({ min: 1, max: keys });
  return fc.oneof(
    key.map((id) => `insert into $t values (${id}, 0, ${LARGE}) on conflict do nothing`),
    key.map((id) => `update $t set n = n + 1 where id between ${id} and ${id + 5}`),
    key.map((id) => `update $t set n = n + 1, body = ${LARGE} where id = ${id}`),
    key.map((id) => `delete from $t where id between ${id} and ${id + 3}`),
    fc.tuple(key, key).map(
      ([from, to]) => `update $t set id = ${to} where id = ${from}
        and not exists (select from $t where id = ${to})`,
    ),
  );
}

const STORES = {
  'no store': () => undefined,
  'a store in its database': (t) => sqlState(rig.db, t.name),
  'a store elsewhere': async (t) => sqlState(await embedded(), t.name),
};

describe.each(Object.entries(STORES))('a copy with %s', (_, storeFor) => {
  const life = fc.record({
    before: fc.array(writes(80), { maxLength: 8 }),
    during: fc.array(writes(80), { maxLength: 8 }),
    changes: fc.integer({ min: 1, max: 30 }),
    end: fc.constantFrom('kill', 'drain', 'cut'),
  });

  it('is exact, wherever its runs end', async () => {
    const exact = fc.asyncProperty(
      fc.array(life, { minLength: 2, maxLength: 4 }),
      async (lives) => {
        const t = await rig.table(COLUMNS, filledWith(60));
        const state = await storeFor(t);
        const pipeline = (config) =>
          t
            .source({ batchSize: 4, follow: false, retry }, config)
            .pipe(audited(state, 4), copyTo(rig.db, t.copy));
        for (const { before, during, changes, end } of lives) {
          await t.sql(before.join(';'));
          const proxy = await startProxy(rig.server);
          const ends = {
            kill: () => (proxy.sever(), handle.abort()),
            drain: () => void handle.drain().catch(() => undefined),
            cut: proxy.cut,
          };
          let count = 0;
          const watch = ({ length }) => {
            if (count < changes && (count += length) >= changes) ends[end]();
          };
          const source = pipeline({ ...rig.config, port: proxy.port });
          const handle = start(source.pipe(tap(watch)), { log: silentLog });
          const ended = handle.done.catch((error) => error);
          for (const write of during) await t.sql(write);
          const outcome = await ended;
          await proxy.stop();
          if (outcome instanceof Error && outcome.name !== 'AbortError') throw outcome;
        }
        await run(pipeline(rig.config), { log: silentLog });
        expect(await t.differences()).toEqual([]);
        await t.sql(`select pg_drop_replication_slot('$t')`);
      },
    );
    await fc.assert(exact, { numRuns: Number(process.env.FC_RUNS ?? 4), endOnFailure: true });
  });
});

it.each([false, true])('outlasts SIGKILL under two writers, with a store: %s', async (hasStore) => {
  const t = await rig.table(COLUMNS, filledWith(400));
  for (const dieAfter of [150, 100, 450]) {
    const settings = JSON.stringify({ config: rig.config, name: t.name, hasStore, dieAfter });
    const child = fork(new URL('replica.js', import.meta.url), [settings]);
    onTestFinished(() => void child.kill('SIGKILL'));
    const exited = once(child, 'exit');
    await Promise.race([once(child, 'message'), exited]);
    const writers = upTo(2).map(async (writer) => {
      const statements = fc.sample(writes(450), { seed: dieAfter + writer, numRuns: 500 });
      for (let at = 0; (child.signalCode ?? child.exitCode) === null; at++) {
        // Two writers may meet on a key.
        await t.sql(`select pg_sleep(0.03); ${statements[at % 500]}`).catch(() => undefined);
      }
    });
    expect(await exited).toEqual([null, 'SIGKILL']);
    await Promise.all(writers);
    await t.sql('delete from $t where id = (select max(id) from $t_copy)');
  }
  const state = hasStore ? sqlState(rig.db, t.name) : undefined;
  await run(t.source({ follow: false, retry }).pipe(audited(state, 1000), copyTo(rig.db, t.copy)));
  expect(await t.differences()).toEqual([]);
});

describe('a snapshot that was cut short', () => {
  /** Gives the changes of a run that is drained at its first. */
  async function firstFew(t, state) {
    const seen = [];
    const keep = sink((batch) => (seen.push(...batch), void handle.drain()));
    const handle = start(t.source({ batchSize: 5 }).pipe(keep), { state });
    await handle.done;
    return seen;
  }

  async function rest(t, state) {
    const seen = [];
    await run(
      t.source({ follow: false }).pipe(
        unbatch(),
        sink((one) => void seen.push(one)),
      ),
      { state },
    );
    return seen;
  }

  it('goes on after its last key, in the order of the server, with a store', async () => {
    const t = await rig.table(
      'id text, part numeric, n int, primary key (part, id)',
      `insert into $t select 'it''s', part, 0 from generate_series(1, 200) as part`,
    );
    const state = sqlState(await embedded(), 'run');
    const { length } = await firstFew(t, state);
    await t.sql(
      'update $t set n = 1 where part in (2, 100); delete from $t where part in (1, 101)',
    );
    const changes = (await rest(t, state)).map(({ op, row, before }) => [
      op,
      Number(row.part),
      row.n,
      !!before,
    ]);
    const parts = upTo(201).filter((part) => part > length && part !== 101);
    expect(changes).toEqual([
      ['update', 2, 1, false],
      ['delete', 1, undefined, true],
      ['delete', 101, undefined, false],
      ...parts.map((part) => ['create', part, Number(part === 100), false]),
    ]);
  });

  it('counts equal rows once each, in a table with no key', async () => {
    const t = await rig.table(
      'id int, n int',
      'alter table $t replica identity full; insert into $t select id % 70, null from generate_series(1, 210) as id',
    );
    const state = sqlState(await embedded(), 'run');
    const first = await firstFew(t, state);
    expect(first.length).toBeLessThan(210);
    await t.sql('update $t set n = 1 where id % 2 = 0');
    const counts = new Map();
    for (const { op, row, before } of [...first, ...(await rest(t, state))]) {
      const key = `${row.id} ${row.n}`;
      counts.set(key, (counts.get(key) ?? 0) + (op === 'create' ? 1 : -Number(!!before)));
      if (counts.get(key) === 0) counts.delete(key);
    }
    expect(counts).toEqual(new Map(upTo(70).map((id) => [`${id} ${id % 2 ? null : 1}`, 3])));
  });

  it('begins again with no store, after the deletes since', async () => {
    const t = await rig.table(undefined, 'insert into $t select generate_series(1, 200), 0');
    await firstFew(t, undefined);
    await t.sql('delete from $t where id = 1; update $t set n = 1');
    expect(brief(await t.read())).toEqual([
      'delete 1',
      ...upTo(199).map((at) => `create ${at + 2}`),
    ]);
  });
});

it('gives each change once, through a cut in the snapshot and one in a transaction', async () => {
  const t = await rig.table(
    'id int primary key, note text',
    `insert into $t select generate_series(1, 3000), repeat('x', 1000)`,
  );
  const proxy = await startProxy(rig.server);
  onTestFinished(proxy.stop);
  const seen = [];
  const gate = deferred();
  async function write(changes) {
    for (const change of changes) if ([100, 3100].includes(seen.push(change))) proxy.cut();
    if (seen.length >= 6000) gate.resolve();
  }
  const handle = started(
    t.source({ batchSize: 50, retry }, { ...rig.config, port: proxy.port }).pipe(sink(write)),
  );
  await eventually(() => seen).toHaveLength(3000);
  await t.sql('update $t set note = upper(note)');
  await Promise.race([gate.promise, handle.done]);
  await proxy.stop();
  handle.abort();
  expect(new Set(brief(seen)).size).toBe(6000);
  expect(seen).toHaveLength(6000);
});

it('goes on after a crash of the server, whose slot then goes back', async () => {
  const t = await rig.table();
  await t.read();
  const seen = [];
  started(t.source({ retry }).pipe(sink((changes) => void seen.push(...brief(changes)))));
  await t.sql('insert into $t values (1, 0)');
  await eventually(() => seen).toEqual(['create 1']);
  await rig.server.restart();
  await eventually(() => t.sql('insert into $t values (2, 0) on conflict do nothing')).toEqual([]);
  await eventually(() => seen).toEqual(['create 1', 'create 2']);
});
