// The commits of a run, on the embedded store.
import { sql } from 'kysely';
import {
  aggregate,
  batch,
  dedupe,
  join,
  memoryState,
  parallel,
  pull,
  run,
  shard,
  sink,
  start,
  unbatch,
} from 'rx-sluice';
import { connectorSource } from 'rx-sluice/connector';
import { openSqlite, sqlState } from 'rx-sluice/sql';
import {
  bufferCount,
  concatMap,
  firstValueFrom,
  from,
  lastValueFrom,
  map,
  of,
  pairwise,
  retry,
  Subject,
  take,
  tap,
  toArray,
} from 'rxjs';
import { describe, expect, it, onTestFinished, vi } from 'vitest';
import { silentLog } from '../../../../lib/base/log.js';

function database() {
  const db = openSqlite(':memory:');
  onTestFinished(() => db.destroy());
  return db;
}

const range = (count) =>
  Array.from({ length: count }, (_, id) => ({ id, key: id % 5, at: id * 10 }));

/** Delivers again what is not acknowledged. With `losesAcks`, that is everything. */
function broker(records, { losesAcks = false } = {}) {
  const pending = new Set(records);
  const ack = (record) => losesAcks || pending.delete(record);
  const batches = () =>
    connectorSource('broker', {}, ({ wanted }) => ({
      async *read() {
        for (const left = [...pending]; left.length > 0;)
          yield { records: left.splice(0, wanted()) };
      },
      ack: (delivery) => delivery.records.forEach(ack),
      tracking: { scope: 'broker', idsOf: (delivery) => delivery.records.map(({ id }) => `${id}`) },
    })).pipe(unbatch());
  return { pending, batches, source: () => pull(() => [...pending], { ack, id: ({ id }) => id }) };
}

const counting = (db, options = {}) =>
  shard(
    (record) => record.key,
    async (record, { state }) => ({ ...record, count: (state.value = (state.value ?? 0) + 1) }),
    { state: sqlState(db, 'counts'), ...options },
  );

async function totalIn(db) {
  const { rows } = await sql`select state from rx_sluice_state`.execute(db);
  return rows.reduce((sum, { state }) => sum + JSON.parse(state.slice(2))[0], 0);
}

const windows = (options = {}) =>
  aggregate({
    key: (record) => record.key,
    time: (record) => record.at,
    window: { sizeMs: 1000 },
    initial: () => 0,
    reduce: (count) => count + 1,
    ...options,
  });

const failingOnce = (isIt) => {
  let hasFailed = false;
  return sink((value) => {
    if (hasFailed || !isIt(value)) return;
    hasFailed = true;
    throw new Error('The sink is down.');
  });
};

describe.each(['source', 'batches'])('behind a %s with ids', (kind) => {
  it('counts each record once through a failed run', async () => {
    const [db, queue] = [database(), broker(range(2000))];
    const pipeline = queue[kind]().pipe(
      counting(db),
      failingOnce(({ id }) => id === 1500),
    );
    await expect(run(pipeline)).rejects.toThrow('The sink is down.');
    await run(pipeline);
    expect([await totalIn(db), queue.pending.size]).toEqual([2000, 0]);
  });

  it('counts each record once through retry()', async () => {
    const [db, queue] = [database(), broker(range(2000))];
    const failing = failingOnce(({ id }) => id === 1500);
    await run(queue[kind]().pipe(counting(db), failing, retry(1)), { log: silentLog });
    expect([await totalIn(db), queue.pending.size]).toEqual([2000, 0]);
  });

  it('passes over what a commit covers', async () => {
    const [db, queue] = [database(), broker(range(500), { losesAcks: true })];
    for (let turn = 0; turn < 2; turn++) await run(queue[kind]().pipe(counting(db)));
    expect(await totalIn(db)).toBe(500);
  });

  it('counts each record once when two runs race for the same ones', async () => {
    const [db, queue] = [database(), broker(range(1000))];
    const once = () => run(queue[kind]().pipe(counting(db)), { log: silentLog });
    await Promise.all([once(), once()]);
    expect([await totalIn(db), queue.pending.size]).toEqual([1000, 0]);
  });

  it('commits what came before a take', async () => {
    const [db, queue] = [database(), broker(range(100))];
    await run(queue[kind]().pipe(take(10), counting(db)));
    expect(await totalIn(db)).toBe(10);
    await run(queue[kind]().pipe(counting(db)));
    expect([await totalIn(db), queue.pending.size]).toEqual([100, 0]);
  });

  it('works through stock operators', async () => {
    const [db, queue] = [database(), broker(range(1234))];
    const written = [];
    const save = async (records) => void written.push(...records);
    await run(
      queue[kind]().pipe(
        map((x) => x),
        counting(db),
        bufferCount(500),
        concatMap(save),
      ),
    );
    expect([await totalIn(db), written.length, queue.pending.size]).toEqual([1234, 1234, 0]);
  });

  it('refuses an operator that keeps a record until the next', async () => {
    const pipeline = broker(range(10))[kind]().pipe(counting(database()), pairwise());
    await expect(run(pipeline)).rejects.toThrow('pairwise keeps records until later ones come');
  });
});

describe('with a source that does not come again', () => {
  it('stores the state before a bare subscriber hears of the end', async () => {
    const db = database();
    await lastValueFrom(pull(range(50)).pipe(counting(db), toArray()));
    await lastValueFrom(from(range(50)).pipe(counting(db)));
    expect(await totalIn(db)).toBe(100);
  });

  it('lets the next subscription see what one that was cut short has stored', async () => {
    const db = database();
    const next = async () => (await firstValueFrom(of({ key: 1 }).pipe(counting(db)))).count;
    expect([await next(), await next(), await next()]).toEqual([1, 2, 3]);
    expect((await lastValueFrom(of({ key: 1 }).pipe(counting(db)))).count).toBe(4);
  });

  it('cuts while an inner source is reading', async () => {
    const db = database();
    const parts = pull([1, 2]).pipe(concatMap(() => pull(range(200))));
    const large = shard(
      ({ id }) => id,
      (_, { state }) =>
        void (state.value = { count: (state.value?.count ?? 0) + 1, filler: 'x'.repeat(1e5) }),
      { state: sqlState(db, 'large'), prefetch: 4 },
    );
    const { commits } = await run(parts.pipe(large));
    const { rows } =
      await sql`select count(*) as twice from rx_sluice_state where state like '%,2,"x%'`.execute(
        db,
      );
    expect(rows).toEqual([{ twice: 200 }]);
    expect(commits.count).toBeGreaterThan(1);
  });
});

describe('a run is refused', () => {
  const acknowledged = pull([{ key: 1, at: 0 }], { ack: () => undefined });

  it('with a store behind a source that acknowledges and has no ids', async () => {
    await expect(run(acknowledged.pipe(counting(database())))).rejects.toThrow('id: null');
  });

  it('with stores in two databases', async () => {
    const pipeline = pull(range(1)).pipe(counting(database()), counting(database()));
    await expect(run(pipeline)).rejects.toThrow('one commit cannot cover two databases');
  });

  it('with windows in memory behind a source that acknowledges, unless it says memoryState', async () => {
    await expect(run(acknowledged.pipe(windows()))).rejects.toThrow(
      'Give start() or run() a state',
    );
    const { stages } = await run(acknowledged.pipe(windows()), { state: memoryState() });
    expect(stages.at(-1).emitted).toBe(1);
  });

  it('with two stages of one kind and name', async () => {
    const once = () => dedupe({ id: ({ id }) => id, ttlMs: 1000 });
    const state = sqlState(database(), 'run');
    await expect(run(pull(range(1)).pipe(once(), once()), { state })).rejects.toThrow(
      'a name of its own',
    );
  });
});

describe.each([
  ['in memory', () => undefined],
  ['in a store', () => sqlState(database(), 'run')],
])('%s', (_, stateOf) => {
  it('a complete input closes all its windows', async () => {
    const results = [];
    const pipeline = pull(range(1000)).pipe(
      parallel(async (record) => record),
      windows(),
    );
    await run(pipeline.pipe(tap((result) => results.push(result))), { state: stateOf() });
    expect(results.map(({ value }) => value)).toEqual(Array(50).fill(20));
  });

  it('a window closes once the watermark has passed it, and a later record of it is late', async () => {
    const [input, results, late] = [new Subject(), [], []];
    const pipeline = input.pipe(windows({ graceMs: 100, onLate: (record) => late.push(record) }));
    const { done } = start(pipeline.pipe(tap((result) => results.push(result))), {
      state: stateOf(),
    });
    for (const at of [5, 1050, 999, 1100]) input.next({ key: 'a', at });
    await vi.waitFor(
      () => expect(results).toEqual([{ key: 'a', start: 0, end: 1000, value: 2 }]),
      50_000,
    );
    input.next({ key: 'a', at: 7 });
    input.complete();
    await done;
    expect([results.length, late]).toEqual([2, [{ key: 'a', at: 7 }]]);
  });

  it('windows of windows lose nothing', async () => {
    const totals = aggregate({
      name: 'totals',
      time: (result) => result.start,
      window: { sizeMs: 5000 },
      initial: () => 0,
      reduce: (sum, result) => sum + result.value,
    });
    const results = [];
    const pipeline = pull(range(1000)).pipe(windows({ graceMs: 0 }), totals, batch());
    await run(pipeline.pipe(sink((some) => results.push(...some))), { state: stateOf() });
    expect(results.map(({ value }) => value)).toEqual([500, 500]);
  });

  it('a record between two sessions makes them one', async () => {
    const results = [];
    const input = pull([0, 150, 80, 400].map((at) => ({ key: 'a', at })));
    const sessions = windows({ window: { gapMs: 100 } });
    await run(
      input.pipe(
        sessions,
        tap((result) => results.push(result)),
      ),
      { state: stateOf() },
    );
    expect(results).toEqual([
      { key: 'a', start: 0, end: 250, value: 3 },
      { key: 'a', start: 400, end: 500, value: 1 },
    ]);
  });

  it('a join gives its pairs, and the kept records that met nobody', async () => {
    const side = (...times) => pull(times.map((at) => ({ key: 'a', at })));
    const both = (field) => [(record) => record[field], (record) => record[field]];
    const options = { key: both('key'), time: both('at'), withinMs: 10, graceMs: 0, keep: 'all' };
    const pairs = [];
    const note = tap(({ left, right }) => pairs.push(`${left?.at}-${right?.at}`));
    await run(join(side(15, 50), side(5, 25, 26), options).pipe(note), { state: stateOf() });
    expect(pairs.sort()).toEqual(['15-25', '15-5', '50-undefined', 'undefined-26']);
  });

  it('a timer wakes its key', async () => {
    const input = new Subject();
    const alarms = shard(
      (key) => key,
      (_, { state }) => {
        state.wakeAt(Date.now() + 20);
        return (state.value = 'seen');
      },
      {
        state: stateOf() ?? memoryState({ maxKeys: 9 }),
        onWake: (key, { state }) => `${key} was ${state.value}`,
      },
    );
    const results = [];
    const { done } = start(
      input.pipe(
        alarms,
        tap((result) => results.push(result)),
      ),
    );
    input.next('a');
    await vi.waitFor(() => expect(results).toEqual(['seen', 'a was seen']), 50_000);
    input.complete();
    await done;
  });
});

it('reads the positions of many partitions at once, with no warning of a leak', async () => {
  const warn = vi.spyOn(process, 'emitWarning');
  const source = connectorSource('log', {}, ({ position }) => ({
    async *read() {
      await Promise.all(range(30).map(({ id }) => position(`${id}`)));
      yield { records: [1] };
    },
    tracking: { scope: 'log', positionOf: () => '1' },
  }));
  await run(source, { state: sqlState(database(), 'log') });
  expect(String(warn.mock.calls)).not.toContain('MaxListenersExceededWarning');
});
