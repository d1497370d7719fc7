import { createScheduler, pull, scheduled, sequential, start } from 'rx-sluice';
import { connectorSource } from 'rx-sluice/connector';
import { EMPTY, identity, map, merge, of } from 'rxjs';
import { beforeEach, describe, expect, it, vi } from 'vitest';
import { silentLog } from '../../lib/base/log.js';
import { expectIdle, needing } from '../lib/strategies/scheduler/pipelines.js';
import { after, fullestWindow, marbles, never, stageOf } from '../support/flow.js';
import { taking, throwing, tracked, upTo } from '../support/flow.js';
import { elapse, play, startFor, valuesOf } from '../support/virtual-time.js';

let scheduler;
beforeEach(() => {
  scheduler = createScheduler({ partitions: 3 });
  return () => expectIdle(scheduler);
});

const resultsOf = (batches, handler, options?) =>
  valuesOf(pull(batches).pipe(scheduled(scheduler, handler, options)));

describe('in virtual time', () => {
  it('takes more partitions than slots through the slots, and keeps their order', () => {
    marbles(({ expectObservable }) => {
      const handler = ([record]) => taking({ a: 4, b: 1, c: 2, d: 2 })(record);
      const options = { partitionBy: identity, maxPartitionsPerBatch: 2 };
      expectObservable(of([...'abcd']).pipe(scheduled(scheduler, handler, options))).toBe(
        '-----(x|)',
        { x: [...'abcd'] },
      );
    });
  });

  it('does not count the wait for slots toward timeoutMs', () => {
    marbles(({ expectObservable }) => {
      expectObservable(needing(scheduler, 3, { ms: 9 })).toBe('9ms (x|)');
      expectObservable(needing(scheduler, 3, { timeoutMs: 4 })).toBe('12ms (x|)');
    });
  });

  it('gives up its place when unsubscribed while it waits, and its slots while it runs', () => {
    marbles(({ expectObservable }) => {
      expectObservable(needing(scheduler, 3, { ms: 9 }), '^---!').toBe('');
      expectObservable(needing(scheduler, 3), '^-!').toBe('');
      expectObservable(needing(scheduler, 3)).toBe('-------(x|)');
    });
  });

  it('lets two subscriptions of one operator take turns', () => {
    marbles(({ expectObservable }) => {
      const pipeline = needing(scheduler, 3, { batches: 2 });
      expectObservable(pipeline).toBe('---x-----(x|)');
      expectObservable(pipeline).toBe('------x-----(x|)');
    });
  });
});

describe('with promises', () => {
  beforeEach(() => void vi.useFakeTimers());

  it('cuts a batch evenly, into no more parts than it has records', async () => {
    expect(await resultsOf([upTo(7), upTo(2)], async (part) => part.join(''))).toEqual([
      ['012', '34', '56'],
      ['0', '1'],
    ]);
  });

  it('splits by partitionBy, and tells the handler its partition and lane', async () => {
    const handler = (part, { partition, lane }) => after(1, `${partition} ${lane} ${part}`);
    const partitionBy = (record) => record[0];
    expect(await resultsOf([['b1', 'a1', 'b2']], handler, { partitionBy })).toEqual([
      ['b 0 b1,b2', 'a 1 a1'],
    ]);
  });

  it('gathers all values of an Observable, in the order of the parts', async () => {
    const handler = ([record]) => (record === 1 ? EMPTY : of(record, [record]));
    expect(await resultsOf([upTo(3)], handler)).toEqual([[0, [0], 2, [2]]]);
  });

  it('takes 100,000 instant parts through one slot on a flat stack', async () => {
    const options = { partitionBy: identity, maxPartitionsPerBatch: 1 };
    const [results] = await resultsOf([upTo(100_000)], ([record]) => record, options);
    expect(results).toHaveLength(100_000);
  });

  it('emits an empty array for an empty batch, without a slot', async () => {
    const hog = await startFor(1, of(upTo(3)).pipe(scheduled(scheduler, never)));
    expect(await resultsOf([[]], throwing(new Error('called')))).toEqual([[]]);
    hog.abort();
  });

  it.each([
    ['scheduled: the stage takes batches (put batch() before it), but got 7.', 7, undefined],
    ['scheduled: a key must be a string or a number, but got an object.', [{}], identity],
    ['no partition', [1], throwing(new Error('no partition'))],
  ])('gives onError: %s', async (message, value, partitionBy) => {
    const onError = vi.fn();
    expect(await resultsOf([value], identity, { partitionBy, onError })).toEqual([]);
    expect(onError.mock.calls).toMatchObject([[{ value, error: { message }, attempts: 0 }]]);
  });

  it('holds no slot while its result waits for room', async () => {
    const { source, log } = tracked(upTo(50).map(() => upTo(100)));
    const stalled = sequential(never, { prefetch: 1 });
    const handle = await startFor(100, source.pipe(scheduled(scheduler, identity), stalled));
    expect(log.read).toBe(2 + 3);
    expectIdle(scheduler);
    handle.abort();
  });

  it('starts no waiting batch of a run that is being aborted', async () => {
    const handler = vi.fn(never);
    const pipeline = of(upTo(3)).pipe(scheduled(scheduler, handler));
    (await startFor(1, merge(pipeline, pipeline))).abort();
    await vi.advanceTimersByTimeAsync(1);
    expect(handler.mock.calls.map(([, { signal }]) => signal.aborted)).toEqual([true, true, true]);
  });

  it('gives back its slots while it waits for its rate limit', async () => {
    const starts = [];
    const limited = start(
      pull(upTo(4).map(() => [0])).pipe(
        scheduled(scheduler, () => starts.push(Date.now()), {
          rateLimit: { limit: 1, perMs: 1000 },
        }),
      ),
    );
    await vi.advanceTimersByTimeAsync(500);
    expectIdle(scheduler);
    const busy = start(needing(scheduler, 3, { batches: 10, ms: 700 }));
    await elapse(limited.done);
    expect([starts.length, fullestWindow(starts, 1000)]).toEqual([4, 1]);
    busy.abort();
  });

  describe('a pipeline that the handler returns', () => {
    it('shows in stats, and is finished by a drain', async () => {
      const handler = (part) => pull(part).pipe(sequential(taking(10), { name: 'inner' }));
      const handle = await startFor(5, pull([upTo(90)]).pipe(scheduled(scheduler, handler)));
      expect(stageOf(await elapse(handle.drain()), 'inner').emitted).toBe(90);
    });

    it('has its records acknowledged when the results are finished', async () => {
      const { source, log } = tracked(40);
      const stages = [scheduled(scheduler, () => source), sequential(taking(10))];
      const handle = await startFor(5, pull([[0]]).pipe(...stages));
      expect([log.read, log.acked]).toEqual([40, []]);
      await elapse(handle.done);
      expect(log.acked).toEqual(upTo(40));
    });

    it('has none acknowledged when the batch is given up', async () => {
      const { source, log } = tracked(2);
      const handler = ([record]) => (record === 0 ? source : Promise.reject(new Error('no')));
      await play(pull([[0, 1]]).pipe(scheduled(scheduler, handler, { onError: 'skip' })));
      expect(log).toEqual({ read: 2, acked: [], closed: 1 });
    });
  });
});

describe('behind a source with partitions', () => {
  const source = connectorSource('log', {}, () => ({
    async *read() {
      yield { records: ['a1', 'a2', 'a3'], batchPart: 'a' };
      yield { records: ['b1', 'b2', 'b3'], batchPart: 'b' };
    },
  }));
  const remade = map((records: string[]) => records.map((record) => record.toUpperCase()));

  it.each([
    ['has a part for each', identity, {}, ['a1,a2,a3', 'b1,b2,b3'], 0],
    ['that was remade stays whole, to keep their order', remade, {}, ['A1,A2,A3,B1,B2,B3'], 1],
    [
      'that was remade is split by partitionBy',
      remade,
      { partitionBy: ([first]) => first },
      ['A1,A2,A3', 'B1,B2,B3'],
      0,
    ],
  ])('a batch %s', async (_, operator, options, expected, warnings) => {
    vi.useFakeTimers();
    const [parts, log] = [[], { ...silentLog, warn: vi.fn() }];
    const note = scheduled(scheduler, (part) => parts.push(part.join()), options);
    await elapse(start(source.pipe(operator, note), { log }).done);
    expect(parts).toEqual(expected);
    expect(log.warn).toHaveBeenCalledTimes(warnings);
  });
});
