import { createScheduler, OptionError, scheduled } from 'rx-sluice';
import { identity, map, of, timer } from 'rxjs';
import { describe, expect, it } from 'vitest';
import { marbles, taking, upTo } from '../../../support/flow.js';
import { expectIdle, needing } from './pipelines.js';

const at = (ms, action) => timer(ms).subscribe(action);

/** Emits how many parts each of its batches of 8 was cut into. */
const widths = (scheduler, batches, options) =>
  of(...upTo(batches).map(() => upTo(8))).pipe(
    scheduled(scheduler, taking(3), options),
    map((parts) => String(parts.length)),
  );

describe('alter', () => {
  it('acts from the next batch, on every pipeline of the name, and null lifts a cap', () => {
    const scheduler = createScheduler({ partitions: 30 });
    const options = { name: 'a', maxPartitionsPerBatch: 4 };
    marbles(({ expectObservable }) => {
      expectObservable(widths(scheduler, 3, options)).toBe('---4--2--(8|)');
      expectObservable(widths(scheduler, 3, options)).toBe('---4--2--(8|)');
      expectObservable(widths(scheduler, 3, { ...options, name: 'b' })).toBe('---4--4--(4|)');
      at(1, () => scheduler.alter('a', { maxPartitionsPerBatch: 2 }));
      at(2, () => scheduler.alter('a', { maxPartitionsPerBatch: undefined }));
      at(4, () => scheduler.alter('a', { maxPartitionsPerBatch: null }));
    });
  });

  it('starts a waiting batch that now fits', () => {
    const scheduler = createScheduler({ partitions: 10 });
    marbles(({ expectObservable }) => {
      expectObservable(needing(scheduler, 7, { ms: 9 })).toBe('9ms (x|)');
      expectObservable(widths(scheduler, 1, { name: 'b' })).toBe('----(3|)');
      at(1, () => scheduler.alter('b', { maxPartitionsPerBatch: 3 }));
    });
  });

  it('moves a pipeline out of its pool, where a running batch still counts', () => {
    const scheduler = createScheduler({ partitions: 10, pools: { low: { maxConcurrency: 1 } } });
    marbles(({ expectObservable }) => {
      expectObservable(needing(scheduler, 1, { name: 'a', pool: 'low' })).toBe('---(x|)');
      expectObservable(needing(scheduler, 1, { name: 'b', pool: 'low' })).toBe('------(x|)');
      expectObservable(needing(scheduler, 1, { name: 'c', pool: 'low' })).toBe('-----(x|)');
      at(1, () => scheduler.alter('a', { pool: null }));
      at(2, () => scheduler.alter('c', { pool: null }));
    });
    expect(scheduler.stats().pools).toMatchObject([{ running: 0 }]);
  });
});

describe('set', () => {
  it.each(['partitions', 'maxConcurrentBatchPartitions'])('lowers %s below a wait', (cap) => {
    const scheduler = createScheduler({ partitions: 10 });
    marbles(({ expectObservable }) => {
      expectObservable(widths(scheduler, 1)).toBe('---(8|)');
      expectObservable(widths(scheduler, 1)).toBe('------(2|)');
      at(1, () => scheduler.set({ [cap]: 2 }));
    });
    expectIdle(scheduler);
  });

  it.each([
    [{ partitions: 1 }, { partitions: 2 }],
    [{ maxConcurrent: 1 }, { maxConcurrent: null }],
    [{ pools: { low: { maxConcurrency: 1 } } }, { pools: { low: { maxConcurrency: 2 } } }],
  ])('starts what waited for %j', (before, after) => {
    const scheduler = createScheduler({ partitions: 10, pools: { low: {} }, ...before });
    marbles(({ expectObservable }) => {
      expectObservable(needing(scheduler, 1, { pool: 'low' })).toBe('---(x|)');
      expectObservable(needing(scheduler, 1, { pool: 'low' })).toBe('----(x|)');
      at(1, () => scheduler.set(after));
    });
  });

  it('adds pools, and keeps what it is not told of', () => {
    const pools = { low: { maxConcurrency: 1, maxQueueDepth: 2 } };
    const scheduler = createScheduler({ partitions: 10, maxConcurrent: 3, pools });
    scheduler.set({ pools: { low: { maxQueueDepth: 5 }, bulk: {} } });
    expect(scheduler.stats()).toMatchObject({
      partitions: 10,
      maxConcurrent: 3,
      pools: [
        { name: 'low', maxConcurrency: 1, maxQueueDepth: 5 },
        { name: 'bulk', maxConcurrency: null, maxQueueDepth: null },
      ],
    });
    expect(pools.low.maxQueueDepth).toBe(2);
  });
});

it('stats shows who runs, and who waits for what', () => {
  const scheduler = createScheduler({ partitions: 10, pools: { low: { maxConcurrency: 1 } } });
  let stats;
  marbles(() => {
    needing(scheduler, 4, { name: 'a', pool: 'low', ms: 9 }).subscribe();
    needing(scheduler, 1, { name: 'b', pool: 'low' }).subscribe();
    needing(scheduler, 8, { name: 'c' }).subscribe();
    needing(scheduler, 4, { name: 'd', batches: 2 }).subscribe();
    at(5, () => (stats = scheduler.stats()));
  });
  expect(stats).toEqual({
    partitions: 10,
    maxConcurrent: null,
    maxConcurrentBatchPartitions: null,
    partitionsInUse: 4,
    running: [{ name: 'a', pool: 'low', partitions: 4, forMs: 5 }],
    waiting: [
      { name: 'b', pool: 'low', partitions: 1, forMs: 5, waitsFor: 'pool' },
      { name: 'c', pool: null, partitions: 8, forMs: 5, waitsFor: 'partitions' },
      { name: 'd', pool: null, partitions: 4, forMs: 2, waitsFor: 'turn' },
    ],
    pools: [
      { name: 'low', maxConcurrency: 1, maxQueueDepth: null, running: 1, waiting: 1, refused: 0 },
    ],
  });
});

describe('mistakes', () => {
  const scheduler = createScheduler({ partitions: 2, pools: { low: {} } });
  scheduled(scheduler, identity, { name: 'a' });

  it.each([
    ['createScheduler: options takes an object', () => createScheduler()],
    ['partitions takes a whole number from 1 to 100,000', () => createScheduler({})],
    ['pools takes an object with a pool', () => createScheduler({ partitions: 1, pools: ['a'] })],
    ['scheduler.set: maxConcurrent takes', () => scheduler.set({ maxConcurrent: 0 })],
    ['pools.b.maxQueueDepth takes', () => scheduler.set({ pools: { b: { maxQueueDepth: -1 } } })],
    ['there is no option pools.b.depth', () => scheduler.set({ pools: { b: { depth: 1 } } })],
    ["there is no pipeline 'b'. There are: 'a'.", () => scheduler.alter('b', {})],
    ["there is no pool 'b'. There are: 'low'.", () => scheduler.alter('a', { pool: 'b' })],
    ['scheduler.alter: there is no option retry', () => scheduler.alter('a', { retry: {} })],
    ["scheduled: there is no pool 'b'", () => scheduled(scheduler, identity, { pool: 'b' })],
    ['scheduler takes what createScheduler() gives', () => scheduled({}, identity)],
    ['handler takes a function', () => scheduled(scheduler)],
  ])('%s', (message, make) => {
    expect(make).toThrow(OptionError);
    expect(make).toThrow(message);
  });

  it('refuses the 10,001st name', () => {
    const crowded = createScheduler({ partitions: 1 });
    for (const nth of [...upTo(10_000), 0]) scheduled(crowded, identity, { name: `p${nth}` });
    expect(() => scheduled(crowded, identity)).toThrow('a scheduler takes 10,000 names');
  });
});
