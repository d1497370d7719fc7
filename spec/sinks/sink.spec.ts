import { batch, PartialWriteError, pull, sink } from 'rx-sluice';
import { take } from 'rxjs';
import { beforeEach, describe, expect, it, vi } from 'vitest';
import { after, deferred, stageOf, throwing, tracked, upTo } from '../support/flow.js';
import { play, startFor, valuesOf } from '../support/virtual-time.js';

beforeEach(() => void vi.useFakeTimers({ now: 0 }));

const refusing = (isBad) => async (records) => {
  if (records.some(isBad)) throw new Error('bad record');
};

describe('sink', () => {
  it('rule 4: runs one write at a time, and passes on what it wrote', async () => {
    const write = sink(() => after(10, 'ignored'));
    expect(await valuesOf(pull([[1], [2], [3]]).pipe(write))).toEqual([[1], [2], [3]]);
    expect(Date.now()).toBe(30);
  });

  it("rule 4: keeps each key's order among concurrent writes", async () => {
    const stored = [];
    let [running, most] = [0, 0];
    const write = async (records) => {
      most = Math.max(most, ++running);
      await after(1 + (records[0] % 7));
      stored.push(...records);
      running--;
    };
    const { source, log } = tracked(300);
    await play(
      source.pipe(batch({ size: 20 }), sink(write, { concurrency: 4, key: (n) => n % 30 })),
    );
    const byKey = (numbers) => upTo(30).map((key) => numbers.filter((n) => n % 30 === key));
    expect(byKey(stored)).toEqual(byKey(upTo(300)));
    expect([most, log.acked.length]).toEqual([4, 300]);
  });

  it('passes concurrent writes on in order, if told to', async () => {
    const write = sink(([ms]) => after(ms), { concurrency: 3, ordered: true });
    expect(await valuesOf(pull([[9], [1], [5]]).pipe(write))).toEqual([[9], [1], [5]]);
    expect(Date.now()).toBe(9);
  });

  it('rule 1: lets two batches wait, however small', async () => {
    const { source, log } = tracked(upTo(50).map((n) => [n]));
    await startFor(5, source.pipe(sink(() => after(10))));
    expect(log.read).toBe(3);
  });

  it('gives onError only the bad records of a batch, and passes on the rest', async () => {
    const onError = vi.fn();
    const isBad = (n) => n === 3 || n === 64;
    const written = await valuesOf(pull([upTo(100)]).pipe(sink(refusing(isBad), { onError })));
    expect(written).toEqual([upTo(100).filter((n) => !isBad(n))]);
    expect(onError.mock.calls.map(([{ value }]) => value)).toEqual([3, 64]);
  });

  it('passes on nothing of a batch that is all bad', async () => {
    const stats = await play(
      pull([upTo(5)]).pipe(
        sink(
          refusing(() => true),
          { onError: 'skip' },
        ),
      ),
    );
    expect(stageOf(stats, 'sink')).toMatchObject({ emitted: 0, failed: 5 });
  });

  it('does not take a key that throws for an outage', async () => {
    const options = {
      concurrency: 2,
      key: (word) => word.toUpperCase(),
      onError: 'skip',
      isOutage: () => true,
    };
    expect(await valuesOf(pull([['a', 7]]).pipe(sink(String, options)))).toEqual([['a']]);
  });

  it('retries an outage, and then fails the run whatever onError says', async () => {
    const { source, log } = tracked([upTo(8)]);
    const write = vi.fn(throwing(new Error('down')));
    const options = { onError: 'skip', retry: { attempts: 3 }, isOutage: () => true };
    await expect(play(source.pipe(sink(write, options)))).rejects.toThrow('down');
    expect([write.mock.calls.length, log.acked]).toEqual([3, []]);
  });
});

describe('a write that names the records it left out', () => {
  const error = new Error('wrong type');
  const partly = () => vi.fn(throwing(new PartialWriteError(new Map([[1, error]]))));

  it('is neither retried nor halved', async () => {
    const [write, onError] = [partly(), vi.fn()];
    const written = await valuesOf(pull([[7, 8, 9]]).pipe(sink(write, { onError, retry: {} })));
    expect([written, write.mock.calls.length]).toEqual([[[7, 9]], 1]);
    expect(onError.mock.calls).toEqual([[{ value: 8, error, stage: 'sink', attempts: 1 }]]);
  });

  it('fails the run without onError', async () => {
    await expect(play(pull([[7, 8]]).pipe(sink(partly())))).rejects.toThrow(/1 of a.*wrong type/);
  });
});

describe('rule 5: with whenDurable, a batch is acknowledged', () => {
  function settledAtClose(settle, ...later) {
    const { source, log } = tracked(3);
    const durable = deferred();
    const close = () => {
      expect(log.acked).toEqual([]);
      durable[settle](new Error('disk full'));
    };
    const whenDurable = () => durable.promise;
    return { log, done: play(source.pipe(sink(Number, { whenDurable, close }), ...later)) };
  }

  it('once that resolves', async () => {
    const { log, done } = settledAtClose('resolve');
    await done;
    expect(log.acked).toEqual([0, 1, 2]);
  });

  it('never if that rejects, and the run fails', async () => {
    const { log, done } = settledAtClose('reject');
    await expect(done).rejects.toThrow('disk full');
    expect(log.acked).toEqual([]);
  });

  it('never if the sink is cut short and gives it up, which fails nothing', async () => {
    const { log, done } = settledAtClose('reject', take(1));
    expect([(await done).state, log.acked]).toEqual(['done', []]);
  });
});

describe("a sink's close", () => {
  it('is awaited after the last write', async () => {
    const close = vi.fn(() => after(100));
    const stats = await play(pull([1]).pipe(sink(() => after(10), { close })));
    expect([close.mock.calls, stats.elapsedMs]).toEqual([[[true]], 110]);
  });

  it('is called once with false on an abort', async () => {
    const close = vi.fn();
    (await startFor(5, pull([1]).pipe(sink(() => after(10), { close })))).abort();
    await vi.runAllTimersAsync();
    expect(close.mock.calls).toEqual([[false]]);
  });

  it('fails the run if it fails', async () => {
    const close = throwing(new Error('cannot flush'));
    await expect(play(pull([1]).pipe(sink(Number, { close })))).rejects.toThrow('cannot flush');
  });
});
