import fc from 'fast-check';
import { batch, generate, parallel, pull, queue, rateLimit, sequential } from 'rx-sluice';
import { shard, sink, start, unbatch } from 'rx-sluice';
import { toJsonLines } from 'rx-sluice/files';
import { identity, range, Subject, tap } from 'rxjs';
import { beforeEach, describe, expect, it, vi } from 'vitest';
import {
  after,
  fullestWindow,
  never,
  sorted,
  stageOf,
  tracked,
  upTo,
} from '../../../support/flow.js';
import { elapse, startFor } from '../../../support/virtual-time.js';

beforeEach(() => void vi.useFakeTimers({ now: 0 }));

const endless = generate((n) => n);
const slow = (n) => after(10, n);

describe('tune', () => {
  it.each([
    ['parallel', parallel(slow, { concurrency: 2 })],
    ['shard', shard(identity, slow, { concurrency: 2 })],
    ['sink', sink(slow, { concurrency: 2 })],
  ])('raises the concurrency of %s at once, and lowers it as handlers end', async (name, stage) => {
    const handle = await startFor(105, endless.pipe(stage));
    const now = () => stageOf(handle.stats(), name);
    handle.tune(name, { concurrency: 8 });
    expect(now()).toMatchObject({ active: 8, concurrency: 8, settings: { concurrency: 8 } });
    await vi.advanceTimersByTimeAsync(1000);
    expect(now().rate).toBeCloseTo(800, -2);
    handle.tune(name, { concurrency: 1 });
    await vi.advanceTimersByTimeAsync(20);
    expect(now().active).toBe(1);
  });

  it('reaches the later subscriptions of an inner pipeline', async () => {
    const inner = () => pull(upTo(10)).pipe(parallel(slow, { name: 'inner', concurrency: 1 }));
    const handle = await startFor(50, endless.pipe(sequential(inner)));
    handle.tune('inner', { concurrency: 5 });
    await vi.advanceTimersByTimeAsync(501);
    expect(stageOf(handle.stats(), 'inner').concurrency).toBe(5);
  });

  it.each([
    ['operator', (stamp, limit) => [rateLimit({ name: 'a', ...limit }), tap(stamp)]],
    ['option', (stamp, limit) => [sequential(stamp, { name: 'a', rateLimit: limit })]],
  ])('raises and lowers the limit of a rate %s, which goes on refilling', async (_, stages) => {
    const times = [];
    const handle = await startFor(
      500,
      endless.pipe(...stages(() => times.push(Date.now()), { limit: 10, perMs: 1000 })),
    );
    handle.tune('a', { limit: 500 });
    await vi.advanceTimersByTimeAsync(400);
    const raised = times.length;
    expect(raised).toSatisfy((count) => count > 480 && count <= 500);
    handle.tune('a', { limit: 3 });
    await vi.advanceTimersByTimeAsync(5500);
    expect(times.length).toBeGreaterThanOrEqual(raised + 4 * 3);
    expect(fullestWindow(times.slice(raised), 1000)).toBe(3);
    expect(times[raised] - times[raised - 1]).toBeGreaterThan(950);
  });

  it('drops only one for one from a queue whose capacity is lowered', async () => {
    const input = new Subject();
    const handle = start(
      input.pipe(
        queue({ capacity: 10, overflow: 'drop-oldest' }),
        sequential(never, { prefetch: 1 }),
      ),
    );
    upTo(12).forEach((n) => input.next(n));
    handle.tune('queue', { capacity: 2 });
    input.next(12);
    expect(stageOf(handle.stats(), 'queue')).toMatchObject({ dropped: 1, queued: 10 });
  });

  it.each([
    [undefined, { size: 1 }, 'tune: stage takes'],
    ['nowhere', { size: 1 }, "there is no stage 'nowhere'. There are: generate, sequential,"],
    [
      'sequential',
      { concurrency: 2 },
      'the concurrency of sequential cannot be tuned. It takes nothing.',
    ],
    ['batch', { size: 5, limit: 2 }, 'the limit of batch cannot be tuned. It takes size.'],
    ['batch', { size: 0 }, 'size takes a whole number from 1'],
    [
      'shard',
      { concurrency: 5 },
      'shard takes a concurrency of 4 at most, since its keys are hashed',
    ],
    ['sink', { concurrency: 2 }, 'sink takes a concurrency of 1 at most'],
    ['toJsonLines', { concurrency: 2 }, 'the concurrency of toJsonLines cannot be tuned'],
  ])('refuses %s with %o, and changes nothing', async (name, settings, message) => {
    const handle = await startFor(
      0,
      endless.pipe(
        sequential(never),
        shard(identity, slow, { concurrency: 4, pinned: true }),
        batch(),
        sink(slow, { key: identity }),
        toJsonLines('never-written.jsonl'),
      ),
    );
    expect(() => handle.tune(name, settings)).toThrow(message);
    expect(stageOf(handle.stats(), 'batch').settings).toEqual({ size: 1000 });
    handle.abort();
  });
});

it('order holds and nothing is lost, however a run is tuned, paused and resumed', async () => {
  const value = fc.integer({ min: 1, max: 6 });
  const knob = fc.constantFrom(
    ['parallel', 'concurrency'],
    ['parallel', 'limit'],
    ['queue', 'capacity'],
    ['shard', 'concurrency'],
    ['batch', 'size'],
    ['sink', 'concurrency'],
    'pause',
    'resume',
  );
  const property = async (changes, pinned) => {
    const [stored, { source, log }] = [[], tracked(120)];
    const uneven = (n) => after(n % 7, n);
    const keyOf = (n) => n % 5;
    const handle = start(
      source.pipe(
        parallel(uneven, { concurrency: 3, ordered: true, rateLimit: { limit: 6, perMs: 5 } }),
        queue({ capacity: 4 }),
        shard(keyOf, uneven, { concurrency: 6, pinned }),
        batch({ size: 4, maxWaitMs: 9 }),
        sink(async (records) => stored.push(...(await after(records[0] % 9, records))), {
          concurrency: 6,
          key: keyOf,
        }),
      ),
    );
    for (const [ms, change, to] of changes) {
      await vi.advanceTimersByTimeAsync(ms);
      if (typeof change === 'string') handle[change]();
      else handle.tune(change[0], { [change[1]]: to });
    }
    handle.resume();
    await elapse(handle.done);
    const byKey = (numbers) => upTo(5).map((key) => numbers.filter((n) => keyOf(n) === key));
    expect([byKey(stored), sorted(log.acked)]).toEqual([byKey(upTo(120)), upTo(120)]);
  };
  await fc.assert(
    fc.asyncProperty(fc.array(fc.tuple(fc.nat(30), knob, value)), fc.boolean(), property),
    { numRuns: 40 },
  );
});

describe('pause', () => {
  it.each([
    ['a source of ours', () => pull(upTo(50))],
    ['a stock source', () => range(50)],
  ])('lets running handlers end and starts none until resume, with %s', async (_, source) => {
    const handler = vi.fn(slow);
    const handle = await startFor(25, source().pipe(parallel(handler, { concurrency: 2 })));
    handle.pause();
    const { received } = stageOf(handle.stats(), 'parallel');
    await vi.advanceTimersByTimeAsync(1000);
    expect(handle.stats().state).toBe('paused');
    expect(stageOf(handle.stats(), 'parallel')).toMatchObject({ received, emitted: 6, active: 0 });
    handle.resume();
    await elapse(handle.done);
    expect(handler).toHaveBeenCalledTimes(50);
  });

  it('is ended by a drain, which reads no more', async () => {
    const { source, log } = tracked(100);
    const handle = await startFor(25, source.pipe(sequential(slow)));
    handle.pause();
    const { read } = log;
    await elapse(handle.drain());
    expect([log.acked, vi.getTimerCount()]).toEqual([upTo(read), 0]);
  });
});

describe("a stage's queue", () => {
  const descending = (a, b) => b - a;

  async function waitingIn(name, ...stages) {
    const { source, log } = tracked(8);
    const passed = [];
    const handle = await startFor(
      5,
      source.pipe(
        ...stages,
        tap((value) => passed.push(value)),
      ),
    );
    const end = async () => ({
      stats: await elapse(handle.done),
      passed: passed.flat(),
      acked: sorted(log.acked),
    });
    return { waiting: handle.queue(name), end };
  }

  it.each([
    ['sequential', [sequential(slow)]],
    ['parallel', [parallel(slow, { concurrency: 2, ordered: true })]],
    ['shard', [shard((n) => n % 4, slow, { concurrency: 1 })]],
    ['queue', [queue(), sequential(slow, { prefetch: 1 })]],
    ['rateLimit', [rateLimit({ limit: 1, perMs: 100 })]],
  ])(
    'in %s can be seen and dropped from, which is counted and acknowledged',
    async (name, stages) => {
      const { waiting, end } = await waitingIn(name, ...stages);
      expect(waiting.items()).toEqual(expect.arrayContaining([2, 3, 4, 5, 6, 7]));
      expect(waiting.drop((n) => n === 0 || n === 2 || n === 5)).toBe(2);
      const { stats, passed, acked } = await end();
      expect([sorted(passed), acked]).toEqual([[0, 1, 3, 4, 6, 7], upTo(8)]);
      expect(stageOf(stats, name)).toMatchObject({ dropped: 2, queued: 0 });
    },
  );

  it.each([
    ['parallel', [parallel(slow, { concurrency: 2 })]],
    ['queue', [queue(), sequential(slow, { prefetch: 1 })]],
  ])('in %s can be reordered', async (name, stages) => {
    const { waiting, end } = await waitingIn(name, ...stages);
    waiting.reorder(descending);
    expect((await end()).passed).toEqual([0, 1, 7, 6, 5, 4, 3, 2]);
  });

  it.each([
    ['sequential', sequential(slow)],
    ['parallel', parallel(slow, { ordered: true })],
    ['shard', shard(identity, slow)],
    ['batch', batch({ size: 1 })],
    ['sink', sink(slow)],
  ])('in %s cannot, since it promises an order', async (name, stage) => {
    const { waiting } = await waitingIn(name, stage, sequential(never, { prefetch: 1 }));
    expect(() => waiting.reorder(descending)).toThrow(`queue: ${name} promises an order`);
  });

  it.each(['drop', 'reorder'])('stays as it is when %s is given an async function', async (how) => {
    const { waiting, end } = await waitingIn('parallel', parallel(slow, { concurrency: 2 }));
    expect(() => waiting[how](async () => false)).toThrow(`queue: ${how} takes a function that`);
    expect((await end()).passed).toEqual(upTo(8));
  });

  it('cannot be reached in a source', async () => {
    const handle = await startFor(5, endless.pipe(sequential(never)));
    expect(() => handle.queue('generate')).toThrow('Put a queue() after it.');
  });

  it('cannot be reached in a stage that is in the middle of a batch', async () => {
    await expect(
      waitingIn('unbatch', batch({ size: 2 }), unbatch(), sequential(never, { prefetch: 1 })),
    ).rejects.toThrow('Put a queue() before it.');
  });
});
