// What a drain does to the records in stock operators.
import { generate, pull, sequential, sink, start } from 'rx-sluice';
import * as rx from 'rxjs';
import { beforeEach, describe, expect, it, vi } from 'vitest';
import { never, sorted, tracked, upTo } from '../support/flow.js';
import { elapse, startFor } from '../support/virtual-time.js';
import { idsIn, ledger, slowly } from './oracle.js';

beforeEach(() => void vi.useFakeTimers());

describe('a drain', () => {
  async function drained(operator, options?) {
    const { seen, source, write } = ledger({ count: 10_000 });
    const handle = start(source.pipe(operator, sink(write)), options);
    await vi.advanceTimersByTimeAsync(20);
    await elapse(handle.drain());
    return seen;
  }

  it.each([
    ['bufferCount', rx.bufferCount(5000)],
    ['bufferTime', rx.bufferTime(3_600_000)],
    ['a full buffer that nothing closes', rx.pipe(sequential(rx.identity), rx.buffer(rx.NEVER))],
    ['debounceTime', rx.pipe(rx.bufferCount(5000), rx.debounceTime(3_600_000))],
    ['auditTime', rx.pipe(rx.bufferCount(5000), rx.auditTime(3_600_000))],
    ['sample', rx.pipe(rx.bufferCount(5000), rx.sample(rx.NEVER))],
    [
      'a trailing throttle',
      rx.pipe(
        rx.bufferCount(5000),
        rx.throttle(() => rx.NEVER, { leading: false, trailing: true }),
      ),
    ],
    ['a window', rx.pipe(rx.windowTime(3_600_000), rx.mergeMap(rx.toArray()))],
  ])('flushes %s', async (_, operator) => {
    const { written, acked, nacked } = await drained(operator, { maxBuffered: 30 });
    expect([acked.length > 0, idsIn(written), nacked]).toEqual([true, sorted(acked), []]);
  });

  it.each([
    ['skipLast', rx.skipLast(2), 2],
    ['pairwise', rx.pairwise(), 1],
  ])('leaves the tail of %s to come again', async (_, operator, tail) => {
    const { acked, nacked } = await drained(operator);
    expect(nacked).toEqual(upTo(tail).map((at) => acked.length + at));
  });

  it("lets a source in a record's inner Observable run to its end", async () => {
    const { written, acked } = await drained(
      rx.concatMap((record) => pull(upTo(40).map(() => record))),
    );
    expect(idsIn(written)).toEqual(acked.flatMap((id) => upTo(40).map(() => id)));
  });

  it('does not cut short a pipeline that the function of concatMap awaits', async () => {
    const sum = (records) => rx.lastValueFrom(pull(records).pipe(rx.toArray()));
    const { written, acked } = await drained(rx.pipe(rx.bufferCount(5000), rx.concatMap(sum)));
    expect(idsIn(written)).toEqual(acked);
  });

  it.each([
    ['lastValueFrom', (sums) => rx.lastValueFrom(sums)],
    ['firstValueFrom', (sums) => rx.firstValueFrom(sums)],
    ['forEach', (sums) => new Promise((resolve) => void sums.forEach(resolve))],
  ])('does not cut short a pipeline that defer awaits by %s', async (_, answerOf) => {
    const slow = () => pull(upTo(20)).pipe(sequential(slowly(), { prefetch: 1 }));
    const answers = [];
    const inputs = [slow(), rx.merge(slow(), slow()), slow().pipe(rx.share())];
    for (const input of inputs) {
      const counted = rx.defer(() => answerOf(input.pipe(rx.count())));
      await elapse((await startFor(5, counted.pipe(rx.tap((n) => answers.push(n))))).drain());
    }
    expect(answers).toEqual([20, 40, 20]);
  });

  it('still stops a shared source that defer gives, in a run that a promise awaits', async () => {
    const endless = rx.defer(() => generate(rx.identity).pipe(sequential(slowly()), rx.share()));
    let handle;
    await rx.firstValueFrom(rx.defer(() => rx.of((handle = start(endless)))));
    await vi.advanceTimersByTimeAsync(10);
    expect((await elapse(handle.drain())).stages).toHaveLength(2);
  });

  it('that times out counts the records in stock operators', async () => {
    const handle = await startFor(
      10,
      tracked(100).source.pipe(rx.bufferCount(30), rx.concatMap(never)),
    );
    await expect(elapse(handle.drain({ timeoutMs: 10 }))).rejects.toMatchObject({ unfinished: 90 });
  });
});
