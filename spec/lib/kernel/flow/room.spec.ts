import fc from 'fast-check';
import { batch, parallel, pull, queue, sequential, shard, sink, start, unbatch } from 'rx-sluice';
import { concatMap, mergeMap, pipe } from 'rxjs';
import { beforeEach, describe, expect, it, vi } from 'vitest';
import { MOST_BYTES } from '../../../../lib/base/size.js';
import { Allowance, roomFor } from '../../../../lib/kernel/flow/room.js';
import { after, never, tracked, upTo } from '../../../support/flow.js';
import { elapse, play, startFor } from '../../../support/virtual-time.js';

const HOUR = 3_600_000;
const text = 'x'.repeat(2 ** 20);
const large = (count) => upTo(count).map((id) => ({ id, text }));
const key = ({ id }) => id % 100;

beforeEach(() => void vi.useFakeTimers({ now: 0 }));

describe('an allowance', () => {
  it('is full at MOST_BYTES, unless the user has set prefetch', () => {
    const record = { text: text.slice(0, MOST_BYTES / 8 - 100) };
    expect(new Allowance(roomFor(undefined, 1000)).weightOf(record)).toBe(125);
    expect(new Allowance(roomFor(undefined, 1000)).weightOf({ id: 1 })).toBe(1);
    expect(new Allowance(roomFor(1000)).weightOf(record)).toBe(1);
  });

  it('stays between one record and its capacity, at any pace and if the clock is set back', () => {
    const steps = fc.array(fc.tuple(fc.integer({ min: -HOUR, max: HOUR }), fc.boolean()));
    fc.assert(
      fc.property(steps, (pauses) => {
        const allowance = new Allowance(roomFor(undefined, 1000));
        for (const [ms, widens] of pauses) {
          vi.setSystemTime(Date.now() + ms);
          allowance.wasFull = true;
          allowance.free(allowance.open);
          if (widens) allowance.widen();
          expect(allowance.open).toBeGreaterThanOrEqual(1);
          expect(allowance.open).toBeLessThanOrEqual(1000);
        }
      }),
    );
  });

  it('does not take a quiet source for a slow stage', () => {
    const allowance = new Allowance(roomFor(undefined));
    for (let items = 0; items < 100; items++) {
      vi.advanceTimersByTime(60_000);
      allowance.free(1);
    }
    expect(allowance.open).toBe(16);
  });
});

describe('with records of 1 MiB and no options', () => {
  it.each([
    ['sequential', sequential(never), 6],
    ['shard', shard(key, never), 24],
    ['batch and a sink', pipe(batch(), sink(never)), 20],
    ['batch by key and a sink', pipe(batch({ key }), sink(never)), 48],
    ['queue', pipe(queue(), sequential(never)), 48],
    ['concatMap', concatMap(never), 6],
    ['mergeMap', mergeMap(never), 33],
  ])('%s holds few', async (_name, operator, most) => {
    const { source, log } = tracked(large(2000));
    const run = await startFor(10_000, source.pipe(operator));
    expect(log.read).toBeLessThanOrEqual(most);
    run.abort();
    await expect(elapse(run.done)).rejects.toThrow();
  });

  it('records of any mix of sizes and speeds all come through, in order', async () => {
    const sizes = fc.array(fc.constantFrom(0, 20_000, 2 ** 20, 6 * 2 ** 20), { maxLength: 60 });
    const huge = 'x'.repeat(6 * 2 ** 20);
    await fc.assert(
      fc.asyncProperty(sizes, fc.constantFrom(0, 5, 3000), async (lengths, ms) => {
        const { source, log } = tracked(lengths.map((n, id) => ({ id, text: huge.slice(0, n) })));
        const written = [];
        const stages = pipe(
          parallel((record) => after(ms, record), { ordered: true }),
          batch(),
          unbatch(),
          sequential(({ id }) => after(ms, written.push(id))),
        );
        await play(source.pipe(stages));
        expect(written).toEqual(upTo(lengths.length));
        expect(log.acked).toHaveLength(lengths.length);
      }),
      { numRuns: 15 },
    );
  });
});

describe('a slow stage', () => {
  it.each([
    ['sequential', (work) => sequential(work)],
    ['shard, with many keys', (work) => shard(key, work)],
  ])('%s reads ahead only what a drain can finish', async (_name, make) => {
    const records = pull(upTo(100_000).map((id) => ({ id })));
    const run = await startFor(60_000, records.pipe(make(() => after(1000))));
    await elapse(run.drain());
    expect(Date.now() - 60_000).toBeLessThan(15_000);
  });

  it('reads further ahead again once it is fast', async () => {
    const { source, log } = tracked(100_000);
    let handled = 0;
    const work = () => (++handled < 30 ? after(3000) : handled < 200 ? after(1) : never());
    const run = start(source.pipe(sequential(work)));
    await vi.advanceTimersByTimeAsync(80_000);
    expect(log.read - handled).toBeLessThanOrEqual(2);
    await vi.advanceTimersByTimeAsync(20_000);
    expect(log.read - handled).toBeGreaterThanOrEqual(8);
    run.abort();
    await expect(elapse(run.done)).rejects.toThrow();
  });
});
