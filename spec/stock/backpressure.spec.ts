// How much stock operators hold before their source is paused.
import { discard, iterate, pull, sink, start } from 'rx-sluice';
import * as rx from 'rxjs';
import { beforeEach, describe, expect, it, vi } from 'vitest';
import { after, never, sorted, stageOf, upTo } from '../support/flow.js';
import { elapse, play, startFor } from '../support/virtual-time.js';
import { ledger, writers } from './oracle.js';
import { joined } from './shapes.js';

beforeEach(() => void vi.useFakeTimers());

describe('backpressure', () => {
  function counted() {
    const seen = { read: 0 };
    const source = pull(function* () {
      while (seen.read < 100_000) yield seen.read++;
    });
    return { seen, source };
  }

  it.each([
    ['concatMap', rx.concatMap(never), {}, 17],
    ['concatMap', rx.concatMap(never), { maxQueued: 100 }, 101],
    ['mergeMap with a limit', rx.mergeMap(never, 32), {}, 48],
    ['mergeMap', rx.mergeMap(never), {}, 1000],
    ['mergeMap', rx.mergeMap(never), { maxActive: 5000 }, 5000],
    ['batches in concatMap', rx.pipe(rx.bufferCount(500), rx.concatMap(never)), {}, 1500],
    ['zip', rx.zipWith(rx.NEVER), {}, 16],
    [
      'a group for each key',
      rx.pipe(rx.groupBy(rx.identity), rx.mergeMap(rx.concatMap(never))),
      {},
      1000,
    ],
    [
      'a buffer for each key',
      rx.pipe(
        rx.groupBy((n) => n % 50),
        rx.mergeMap(rx.bufferTime(1000)),
      ),
      {},
      10_000,
    ],
    [
      'toArray of a time window',
      rx.pipe(rx.windowTime(1000), rx.mergeMap(rx.toArray())),
      {},
      10_000,
    ],
    ['bufferTime', rx.bufferTime(1000), {}, 10_000],
    ['bufferTime', rx.bufferTime(1000), { maxBuffered: 50_000 }, 50_000],
    [
      'sources in inner Observables',
      rx.pipe(
        rx.concatMap((n) => pull([n])),
        sink(never),
      ),
      {},
      undefined,
    ],
  ])('stops a source for %s %#', async (_, operator, options, read) => {
    const { seen, source } = counted();
    const handle = start(source.pipe(operator), options);
    await vi.advanceTimersByTimeAsync(100);
    handle.abort();
    expect(seen.read).toEqual(read ?? expect.toSatisfy((count) => count < 50));
  });

  it.each([
    ['a source', rx.identity],
    ['a join', joined],
  ])('holds for %s that a bare subscriber reads', async (_, join) => {
    const { seen, source } = counted();
    const subscription = join(source).pipe(rx.filter(Boolean), rx.concatMap(never)).subscribe();
    await vi.advanceTimersByTimeAsync(100);
    subscription.unsubscribe();
    expect(seen.read).toBe(18);
  });

  it('does not slow a pipeline for a buffer that only looks at what was written', async () => {
    const { seen, source } = counted();
    (await startFor(100, source.pipe(discard(), rx.bufferTime(1000)))).abort();
    expect(seen.read).toBe(100_000);
  });

  it('takes its limits from iterate() too', async () => {
    const { seen, source } = counted();
    const values = iterate(source.pipe(rx.bufferTime(1000)), { maxBuffered: 20 });
    expect((await elapse(values.next())).value).toEqual(upTo(20));
    await elapse(values.return());
    expect(seen.read).toBeLessThan(100);
  });

  describe.each(Object.entries(writers))(
    'lets %s finish that is slower than the timer of',
    (_, writer) => {
      it.each([
        ['bufferTime', rx.bufferTime(1)],
        ['buffer', rx.buffer(rx.interval(1))],
        ['windowTime', rx.pipe(rx.windowTime(1), rx.mergeMap(rx.toArray()))],
      ])('%s', async (__, operator) => {
        const { source, seen, write } = ledger({ count: 500, writeMs: 20 });
        const handle = await startFor(5000, source.pipe(operator, writer(write)));
        handle.abort();
        expect([handle.stats().state, sorted(seen.acked)]).toEqual(['done', upTo(500)]);
      });
    },
  );

  it('says once which limit has stopped a source for long', async () => {
    const log = { debug: vi.fn(), info: vi.fn(), warn: vi.fn(), error: vi.fn() };
    const handle = start(counted().source.pipe(rx.mergeMap(() => rx.NEVER)), { log });
    await vi.advanceTimersByTimeAsync(100_000);
    handle.abort();
    expect(log.warn.mock.calls).toEqual([[expect.stringMatching(/mergeMap.*1,000.*maxActive/)]]);
  });

  it('shows the source as blocked, and diagnose() names the operator', async () => {
    const handle = await startFor(2000, counted().source.pipe(rx.concatMap(never)));
    expect(stageOf(handle.stats(), 'pull').blocked).toBeGreaterThan(0.9);
    expect(handle.diagnose()).toMatchObject({
      cause: 'saturated',
      advice: expect.stringMatching(/concatMap.*parallel\(\)/),
    });
    handle.abort();
  });

  it('still refuses an inner Observable that pushes without end', async () => {
    const pushed = new rx.Subject();
    const { done } = await startFor(
      1,
      pull([1]).pipe(
        rx.mergeMap(() => pushed),
        sink(never),
      ),
    );
    for (const n of upTo(10_100)) pushed.next(n);
    await expect(elapse(done)).rejects.toThrow(/cannot be paused/);
  });

  it('loses nothing in bufferTime when two sources are resumed as it emits', async () => {
    const written = [];
    const both = rx.merge(pull(upTo(500)), pull(upTo(500)));
    const save = (batch) => (written.push(...batch), written.length % 3 ? undefined : after(2));
    await play(both.pipe(rx.bufferTime(5, null, 7), sink(save, { prefetch: 1 })));
    expect(written).toHaveLength(1000);
  });
});
