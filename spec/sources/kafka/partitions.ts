import { createScheduler, run, scheduled, shard, sink, unbatch } from 'rx-sluice';
import { describe, expect, it } from 'vitest';
import { started } from '../../support/exact.js';
import { parse, range, until } from '../../support/kafka.js';
import { ascending, byRest, gate, open, reading } from './rig.js';

describe('partitions', () => {
  it('pause alone when their records do not finish', async () => {
    const { add, read, offsets } = await open({ partitions: 2 });
    await add(range(10_000), byRest(2));
    const stuck = gate();
    const handle = (n) => (n % 2 === 0 ? stuck.passed : undefined);
    started(
      read({ decode: parse }).pipe(
        unbatch(),
        shard((n) => n % 2, handle),
      ),
    );
    await until(async () => expect(await offsets()).toEqual([0, 5000]));
    stuck.release();
    await until(async () => expect(await offsets()).toEqual([5000, 5000]));
  });

  it('are read up to maxPending past a slow record, and their offset stays before it', async () => {
    const { add, read, offsets } = await open({ partitions: 2 });
    await add(range(400), byRest(2));
    const slow = gate();
    const { seen, run } = reading(
      read({ decode: parse, maxPending: 50 }),
      (n) => n === 20 && slow.passed,
    );
    await until(async () => expect([await offsets(), seen.length]).toEqual([[10, 200], 200 + 59]));
    await until(() => expect(run.stats().stages[0].lag).toBe(140));
    slow.release();
    await until(async () => expect(await offsets()).toEqual([200, 200]));
  });

  it("are the parts of a scheduled batch, in each one's order", async () => {
    const { add, read } = await open({ partitions: 4 });
    await add(range(2000), byRest(4));
    const [parts, widths] = [[[], [], [], []], []];
    await run(
      read({ decode: parse, snapshot: true }).pipe(
        scheduled(createScheduler({ partitions: 10 }), (part, { partition }) =>
          parts[partition].push(...part),
        ),
        sink((results) => widths.push(results.length)),
      ),
    );
    expect(parts).toEqual(range(4).map((rest) => range(500).map((n) => 4 * n + rest)));
    expect(Math.max(...widths)).toBeLessThanOrEqual(4);
  });

  it('of several topics are read, as are those that a topic gains', async () => {
    const [one, two] = [await open(), await open()];
    await Promise.all([one.add([1]), two.add([2])]);
    const { seen } = reading(
      one.read({ topic: [one.topic, two.topic], decode: parse }, { metadataMaxAge: 100 }),
    );
    await until(() => expect(seen).toHaveLength(2));
    await two.admin.createPartitions({
      topics: [{ name: two.topic, count: 2, assignments: null }],
    });
    await until(() => two.add([3], { partition: () => 1 }));
    await until(() => expect(ascending(seen)).toEqual([1, 2, 3]));
  });
});
