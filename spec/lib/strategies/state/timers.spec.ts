import { memoryState, pull, shard } from 'rx-sluice';
import { EMPTY, retry } from 'rxjs';
import { beforeEach, describe, expect, it, vi } from 'vitest';
import { elapse } from '../../../support/virtual-time.js';
import { feed, pass, watch } from '../commits/feeds.js';
import { Database, Process, toTable } from '../commits/world.js';

let db;

/** A record asks for an alarm `inMs` from now, or cancels it. */
const alarms = (state, options = {}) =>
  shard(
    ({ key }) => key,
    ({ inMs }, { state }) => {
      state.wakeAt(inMs === null ? null : Date.now() + inMs);
      return EMPTY;
    },
    { state, onWake: (key) => key, ...options },
  );

beforeEach(() => {
  vi.useFakeTimers({ now: 1e12 });
  db = new Database();
});

describe.each([
  ['in memory', () => memoryState({ maxKeys: 1e5 })],
  ['in a store', () => db.connect()()],
])('a timer %s', (_, state) => {
  it.each([50, 1500, 20_000])('fires once, %i ms later', async (inMs) => {
    const input = feed();
    input.add({ key: 'a', inMs });
    const { results } = watch(input.source.pipe(alarms(state())));
    await pass(inMs - 1);
    expect(results).toEqual([]);
    await pass(40);
    expect(results).toEqual(['a']);
    await pass(5000);
    expect(results).toEqual(['a']);
  });

  it('is moved or cancelled by a later record', async () => {
    const input = feed();
    input.add({ key: 'moved', inMs: 500 }, { key: 'cancelled', inMs: 500 });
    const { results } = watch(input.source.pipe(alarms(state())));
    await pass(400);
    input.add({ key: 'moved', inMs: 3000 }, { key: 'cancelled', inMs: null });
    await pass(2900);
    expect(results).toEqual([]);
    await pass(200);
    expect(results).toEqual(['moved']);
  });

  it('fires before the end if it is due, however many are', async () => {
    const records = Array.from({ length: 10_500 }, (_, key) => ({ key, inMs: key ? -1 : 1e9 }));
    const { results, done } = watch(pull(records).pipe(alarms(state())));
    await elapse(done);
    expect([results.length, new Set(results).size]).toEqual([10_499, 10_499]);
  });

  it('counts as one call of a rateLimit whose cost and key read the record', async () => {
    const input = feed();
    const rateLimit = {
      limit: 2,
      perMs: 1000,
      cost: ({ bill }) => bill.cost,
      key: ({ bill }) => bill.to,
    };
    for (const key of 'abc') input.add({ key, inMs: 100, bill: { cost: 2, to: key } });
    const { results } = watch(input.source.pipe(alarms(state(), { rateLimit })));
    await pass(500);
    expect(results).toHaveLength(2);
    await pass(1000);
    expect(results.sort()).toEqual(['a', 'b', 'c']);
  });

  it('goes to onError once if onWake fails', async () => {
    const [input, onError] = [feed(), vi.fn()];
    input.add({ key: 'a', inMs: 10 });
    watch(
      input.source.pipe(
        alarms(state(), { onWake: () => Promise.reject(new Error('No.')), onError }),
      ),
    );
    await pass(5000);
    expect(onError.mock.calls).toMatchObject([[{ value: { key: 'a' } }]]);
  });
});

describe('a stored timer has one result', () => {
  const deaths = ['unsent', 'sent', 'applied', 'confirmed'].flatMap((step) => [
    [step, 1],
    [step, 2],
  ]);

  it.each(deaths)('through a crash when a commit is %s (number %i)', async (step, count) => {
    const [input, process] = [feed(), new Process({ step, count })];
    const live = (own) => watch(input.source.pipe(alarms(db.connect(own)()), toTable()));
    input.add({ key: 'a', inMs: 3000 });
    const { abort } = live(process);
    process.onDeath.push(() => queueMicrotask(abort));
    await pass(4000);
    expect(process.isDead).toBe(true);
    live();
    await pass(10_000);
    expect(db.table).toEqual(['a']);
  });

  it('through a sink that fails', async () => {
    const input = feed();
    const write = vi.fn().mockRejectedValueOnce(new Error('The sink is down.'));
    input.add({ key: 'a', inMs: 100 });
    watch(input.source.pipe(alarms(db.connect()()), toTable(write), retry(1)));
    await pass(5000);
    expect([db.table, write.mock.calls.length]).toEqual([['a'], 2]);
  });

  it('among two processes', async () => {
    const input = feed();
    input.add({ key: 'a', inMs: 3000 });
    const live = (source) => watch(source.pipe(alarms(db.connect()()), toTable()));
    const runs = [live(input.source), live(feed({ name: 'other' }).source)];
    await pass(10_000);
    expect([db.table, ...runs.map(({ error }) => error)]).toEqual([['a'], undefined, undefined]);
  });
});
