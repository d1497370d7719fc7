import fc from 'fast-check';
import { batch, pull, sequential, sink } from 'rx-sluice';
import { bufferCount, concatMap, identity, map, pipe } from 'rxjs';
import { beforeEach, describe, expect, it, vi } from 'vitest';
import { StarvationWatch } from '../../../../lib/kernel/flow/starvation.js';
import { after, deferred, sorted, upTo } from '../../../support/flow.js';
import { elapse, play, startFor } from '../../../support/virtual-time.js';

beforeEach(() => void vi.useFakeTimers({ now: 0 }));

describe('the watch', () => {
  it('asks often at first and then once a second, through errors, until it is stopped', async () => {
    const isStarved = vi.fn(() => Promise.reject(new Error('The server is away.')));
    const relieve = vi.fn();
    const watch = new StarvationWatch(isStarved, relieve);
    watch.start();
    await vi.advanceTimersByTimeAsync(10);
    expect(isStarved).toHaveBeenCalledTimes(2);
    await vi.advanceTimersByTimeAsync(10_000);
    isStarved.mockClear();
    await vi.advanceTimersByTimeAsync(10_000);
    expect(isStarved).toHaveBeenCalledTimes(10);
    watch.stop();
    expect(vi.getTimerCount()).toBe(0);
    expect(relieve).not.toHaveBeenCalled();
  });

  it('ignores an answer that comes after the read has ended', async () => {
    const [answer, relieve] = [deferred(), vi.fn()];
    const watch = new StarvationWatch(() => answer.promise, relieve);
    watch.start();
    await vi.advanceTimersByTimeAsync(10);
    watch.stop();
    answer.resolve(true);
    await vi.advanceTimersByTimeAsync(0);
    expect(relieve).not.toHaveBeenCalled();
    expect(vi.getTimerCount()).toBe(0);
  });
});

/** Sends `count` numbers, but none while `window` of them are unacknowledged. */
function windowed(count, window, onAck = identity) {
  const acked = [];
  let sent = 0;
  let room = deferred();
  const isStarved = () => sent - acked.length >= window;
  async function* read() {
    while (sent < count) {
      while (isStarved()) await (room = deferred()).promise;
      yield sent++;
    }
  }
  const ack = (number) => (onAck(number), acked.push(number), room.resolve());
  return { source: pull(read, { ack, isStarved }), acked };
}

/** The batches that are written, in a run that fails if a number is acknowledged too soon or it hangs. */
async function written(count, window, operator, writeMs = 1) {
  const batches = [];
  const { source, acked } = windowed(count, window, (number) => {
    expect(batches.flat(2)).toContain(number);
  });
  const write = (values) => after(writeMs).then(() => batches.push(values));
  const deadline = new AbortController();
  const timer = setTimeout(() => deadline.abort(new Error('It hangs.')), 600_000);
  await play(source.pipe(operator, sink(write)), { signal: deadline.signal });
  clearTimeout(timer);
  expect(sorted(acked)).toEqual(upTo(count));
  return batches;
}

describe('a starved source', () => {
  const sizes = fc.record({
    count: fc.integer({ min: 1, max: 25 }),
    window: fc.integer({ min: 1, max: 12 }),
    size: fc.integer({ min: 1, max: 15 }),
    writeMs: fc.constantFrom(0, 1, 50),
  });
  const runs = { numRuns: 15 };
  const slowly = sequential((value) => after(7, value));

  it.each([
    ['batch', (size) => batch({ size, maxWaitMs: null })],
    ['bufferCount', (size) => bufferCount(size)],
    ['a slow stage and bufferCount', (size) => pipe(slowly, bufferCount(size))],
    [
      'concatMap and bufferCount',
      (size) =>
        pipe(
          concatMap((n) => after(7, n)),
          bufferCount(size),
        ),
    ],
    [
      'bufferCount and batch',
      (size) =>
        pipe(
          bufferCount(size),
          batch({ maxWaitMs: null }),
          map((all) => all.flat()),
        ),
    ],
    [
      'two bufferCounts',
      (size) =>
        pipe(
          bufferCount(size),
          bufferCount(2),
          map((all) => all.flat()),
        ),
    ],
  ])('flushes %s, and keeps every record in order', (_name, make) =>
    fc.assert(
      fc.asyncProperty(sizes, async ({ count, window, size, writeMs }) => {
        const batches = await written(count, window, make(size), writeMs);
        expect(batches.flat()).toEqual(upTo(count));
        expect(batches.every(({ length }) => length > 0)).toBe(true);
      }),
      runs,
    ),
  );

  it('flushes overlapping buffers, each of them a run of neighbours', () =>
    fc.assert(
      fc.asyncProperty(sizes, fc.integer({ min: 1, max: 15 }), async (given, every) => {
        const { count, window, size, writeMs } = given;
        const buffers = bufferCount(size, Math.min(every, size));
        for (const values of await written(count, window, buffers, writeMs)) {
          expect(values).toEqual(upTo(values.length).map((at) => values[0] + at));
          expect(values.length).toBeGreaterThan(0);
        }
      }),
      { numRuns: 40 },
    ));

  it('flushes no sooner than it must', async () => {
    const lengths = async (...args) => (await written(...args)).map(({ length }) => length);
    expect(await lengths(20, 8, pipe(slowly, bufferCount(500)))).toEqual([8, 8, 4]);
    expect(await lengths(20, 8, batch({ size: 500, maxWaitMs: null }))).toEqual([8, 8, 4]);
    expect(await lengths(20, 8, pipe(identity, bufferCount(4)), 50)).toEqual([4, 4, 4, 4, 4]);
  });

  it('is not asked after the run has ended', async () => {
    const { source } = windowed(20, 8);
    const run = await startFor(1, source.pipe(bufferCount(500), sink(identity)));
    await elapse(run.drain());
    expect(vi.getTimerCount()).toBe(0);
  });
});
