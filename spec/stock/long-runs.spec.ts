// Faults that show only as a run goes on: feedback, sources that come and go, and many windows.
import { parallel, pull, sink, start } from 'rx-sluice';
import * as rx from 'rxjs';
import { beforeEach, describe, expect, it, vi } from 'vitest';
import { Flow } from '../../lib/kernel/stock/flow.js';
import { portOf } from '../../lib/kernel/stock/hooks.js';
import { after, never, sorted, upTo } from '../support/flow.js';
import { elapse, startFor } from '../support/virtual-time.js';
import { slowly, trial } from './oracle.js';

beforeEach(() => void vi.useFakeTimers());

async function expectAllAcknowledged(operator, count = 300) {
  const { error, early, acked } = await trial((source) => operator(source), { count });
  expect([error, early, sorted(acked)]).toEqual([undefined, [], upTo(count)]);
}

describe('records are acknowledged as the run goes on when a Subject feeds back into', () => {
  it.each([
    ['zip', (source, ready) => rx.zip(source, ready)],
    ['zip, with more credits than maxQueued', (source, ready) => rx.zip(source, credits(ready))],
    ['withLatestFrom', (source, ready) => source.pipe(rx.withLatestFrom(ready))],
    ['buffer', (source, ready) => source.pipe(rx.buffer(ready))],
    ['an inner Observable', (source, ready) => source.pipe(rx.concatMap(waitFor(ready)))],
    ['requests for pages', (source, ready) => ready.pipe(rx.concatMap(() => page(source)))],
  ])('%s', async (_, join) => {
    let [read, acked, saved] = [0, 0, 0];
    const source = pull(
      async function* () {
        for (;;) yield after(1, read++);
      },
      { ack: () => acked++ },
    );
    const ready = new rx.Subject<number>();
    const pipeline = join(source, ready).pipe(
      rx.concatMap(slowly()),
      rx.tap(() => ready.next(saved++)),
    );
    const handle = start(pipeline);
    ready.next(0);
    await vi.advanceTimersByTimeAsync(1);
    ready.next(0);
    await vi.advanceTimersByTimeAsync(1000);
    expect([saved > 100, read - acked < 60]).toEqual([true, true]);
    handle.abort();
  });

  const credits = (ready) => ready.pipe(rx.startWith(...upTo(30)));
  const waitFor = (ready) => () => ready.pipe(rx.take(1));
  const page = (source) => source.pipe(rx.take(1));
});

describe('reading stops behind an operator that delays values until their source has ended', () => {
  const polled = rx.repeat({ delay: 1 });

  it.each([
    ['before concatMap', rx.pipe(polled, rx.delay(5), rx.concatMap(never))],
    ['before a stage', rx.pipe(polled, rx.delay(5), sink(never))],
    ['after a stage', rx.pipe(parallel(rx.identity), polled, rx.delay(5), sink(never))],
    ['as a buffer does', rx.pipe(polled, rx.bufferTime(10), rx.concatMap(never))],
    [
      'before groups',
      rx.pipe(
        polled,
        rx.delay(5),
        rx.groupBy((n: number) => n % 3),
        rx.mergeMap(rx.concatMap(never)),
      ),
    ],
  ])('%s', async (_, operator) => {
    let read = 0;
    const source = pull(() => upTo(10).map(() => read++));
    (await startFor(1000, source.pipe(operator))).abort();
    expect(read).toBeLessThan(500);
  });
});

it('keeps nothing of the groups of windows that have closed', async () => {
  let port;
  const spy = (source) =>
    new Flow((subscriber) => ((port = portOf(subscriber)), source.subscribe(subscriber)));
  const inGroups = rx.pipe(
    rx.groupBy(({ id }) => id % 2),
    rx.mergeMap(rx.toArray()),
  );
  await expectAllAcknowledged(rx.pipe(rx.windowCount(3), rx.mergeMap(inGroups), spy));
  expect(port.cargo.forks).toHaveLength(1);
  const again = (source) => rx.range(0, 50).pipe(rx.concatMap(() => source.pipe(rx.share())));
  await elapse(start(again(pull([1])).pipe(spy)).done);
  expect(port.cargo.forks.length).toBeLessThan(3);
});

it('follows stock operators after one of your own in the last group as in the first', async () => {
  const own = (source) => new rx.Observable((out) => source.subscribe(observerOf(out)));
  const observerOf = (out) => ({ next: (one) => out.next(one), complete: () => out.complete() });
  await expectAllAcknowledged(
    rx.pipe(
      rx.groupBy(({ id }) => id % 150),
      rx.mergeMap(rx.pipe(own, rx.bufferCount(2))),
    ),
  );
});

describe('a branch that only gives a signal keeps no record, as for', () => {
  it.each([
    ['buffer', (shared) => shared.pipe(rx.buffer(shared.pipe(rx.debounceTime(5))))],
    [
      'takeUntil',
      (shared) => rx.merge(shared, rx.NEVER.pipe(rx.takeUntil(shared.pipe(rx.last())))),
    ],
  ])('%s', (_, branches) => expectAllAcknowledged(rx.connect(branches), 15));
});

describe('the source goes on for an inner Observable that waits for a later record of', () => {
  const paired = (first) => (shared) =>
    shared.pipe(
      rx.concatMap((one: { id: number }) =>
        one.id < first ? slowly()(one) : shared.pipe(rx.skip(20), rx.take(1)),
      ),
    );

  it.each([
    ['connect', rx.connect(paired(0))],
    ['share, after others that did not', rx.pipe(rx.share({ resetOnComplete: false }), paired(1))],
  ])('%s', (_, operator) => expectAllAcknowledged(operator, 100));
});
