import { acknowledge, discard, dropping, ReceiptError, sequential, sink, unbatch } from 'rx-sluice';
import * as rx from 'rxjs';
import { beforeEach, describe, expect, it, vi } from 'vitest';
import { after, sorted, stageOf, throwing, tracked, upTo } from '../support/flow.js';
import { elapse, play } from '../support/virtual-time.js';

beforeEach(() => void vi.useFakeTimers());

/** A sink that fails if a value is acknowledged before its write is over. */
function store(log, ms, origin = (value) => value) {
  const stored = [];
  const operator = sink(async (value) => {
    await after(ms);
    expect(log.acked).not.toContain(origin(value));
    stored.push(value);
  });
  return Object.assign(operator, { stored });
}

describe('rule 5: a record is acknowledged', () => {
  it.each([
    [
      'share',
      (source, fast, slow) => {
        const shared = source.pipe(rx.share());
        return rx.merge(shared.pipe(fast), shared.pipe(slow));
      },
    ],
    [
      'connect',
      (source, fast, slow) =>
        source.pipe(rx.connect((shared) => rx.merge(shared.pipe(fast), shared.pipe(slow)))),
    ],
    ['a row', (source, fast, slow) => source.pipe(fast, slow)],
  ])('after both of two sinks in %s', async (_, join) => {
    const { source, log } = tracked(100);
    const [fast, slow] = [store(log, 1), store(log, 7)];
    await play(join(source, fast, slow));
    expect([fast.stored, slow.stored, log.acked]).toEqual([upTo(100), upTo(100), upTo(100)]);
  });

  it('when the first subscriber of a share has left', async () => {
    const { source, log } = tracked(100);
    const shared = source.pipe(rx.share());
    const staying = store(log, 2);
    await play(rx.merge(shared.pipe(rx.take(5), store(log, 9)), shared.pipe(staying)));
    expect(staying.stored).toEqual(upTo(100));
    expect(sorted(log.acked)).toEqual(upTo(100));
  });

  it('after a sink that count() follows', async () => {
    const { source, log } = tracked(50);
    expect(await elapse(rx.lastValueFrom(source.pipe(store(log, 1), rx.count())))).toBe(50);
    expect(log.acked).toEqual(upTo(50));
  });

  it('after a sink that a bare subscribe() follows', async () => {
    const { source, log } = tracked(50);
    source.pipe(store(log, 1)).subscribe();
    await vi.runAllTimersAsync();
    expect(log).toEqual({ read: 50, acked: upTo(50), closed: 1 });
  });

  it.each([
    ['before the sink', (log) => [rx.take(25), store(log, 1)]],
    ['between stages', (log) => [sequential((n) => n), rx.take(25), store(log, 1)]],
    ['at the end', () => [sequential((n) => n), rx.take(25)]],
  ])('if it is among the 25 of 100 that take() lets through %s', async (_, stages) => {
    const { source, log } = tracked(100);
    await play(source.pipe(...stages(log)));
    expect(log.acked).toEqual(upTo(25));
  });

  it('after the last copy that a synchronous concatMap made', async () => {
    const { source, log } = tracked(30);
    const copies = store(log, 1, ([n]) => n);
    await play(
      source.pipe(
        rx.concatMap((n) => upTo(3).map((copy) => [n, copy])),
        copies,
      ),
    );
    expect(copies.stored).toHaveLength(90);
    expect(log.acked).toEqual(upTo(30));
  });

  it.each([
    ['filter', rx.filter((n) => n % 2 === 0)],
    ['distinct', rx.distinct((n) => n % 5)],
    ['skip', rx.skip(10)],
  ])('when %s drops it', async (_, operator) => {
    const { source, log } = tracked(40);
    await play(source.pipe(operator, store(log, 1)));
    expect(sorted(log.acked)).toEqual(upTo(40));
  });

  it('when dropping() answers for a merge of two sources', async () => {
    const [one, two] = [tracked(40), tracked(40)];
    const evens = dropping(rx.filter((n) => n % 2 === 0));
    const stats = await play(rx.merge(one.source, two.source).pipe(evens, discard()));
    expect([sorted(one.log.acked), sorted(two.log.acked)]).toEqual([upTo(40), upTo(40)]);
    expect(stageOf(stats, 'dropping')).toMatchObject({ received: 80, emitted: 40, dropped: 40 });
  });

  it('at acknowledge(), whatever follows', async () => {
    const { source, log } = tracked(10);
    const groups = source.pipe(acknowledge(), rx.bufferCount(4), rx.delay(5), rx.toArray());
    expect(await elapse(rx.lastValueFrom(groups))).toHaveLength(3);
    expect(log.acked).toEqual(upTo(10));
  });
});

describe('rule 5: a batch that is cut short is not acknowledged', () => {
  const batches = upTo(3).map((tens) => upTo(10).map((n) => 10 * tens + n));
  const failAt15 = rx.map((n) => (n === 15 ? throwing(new Error('bad'))() : n));

  it.each([
    ['unbatch(), take()', [unbatch(), rx.take(15)]],
    ['mergeAll(), take()', [rx.mergeAll(), rx.take(15)]],
    ['unbatch(), an error and catchError', [unbatch(), failAt15, rx.catchError(() => rx.of(-1))]],
    ['mergeAll(), an error and catchError', [rx.mergeAll(), failAt15, rx.catchError(() => [-1])]],
  ])('by %s', async (_, operators) => {
    const { source, log } = tracked(batches);
    await play(source.pipe(...operators, store(log, 1)));
    expect(log.acked).toEqual([batches[0]]);
    expect(log.closed).toBe(1);
  });
});

it('a stage that fails inside a group fails the run with its own error', async () => {
  const failing = sequential(async () => throwing(new Error('bad'))(), { prefetch: 1 });
  const groups = tracked(4).source.pipe(rx.groupBy(() => 0));
  await expect(play(groups.pipe(rx.mergeMap(failing)))).rejects.toThrow('bad');
});

it('rule 5: a pipeline that ends in no sink is refused at its first record', async () => {
  const { source, log } = tracked(20);
  const done = elapse(rx.lastValueFrom(source.pipe(sequential(async (n) => n))));
  await expect(done).rejects.toThrow(ReceiptError);
  await expect(done).rejects.toThrow(/must end in a sink, run\(\), iterate\(\) or acknowledge/);
  expect(log.acked).toEqual([]);
});
