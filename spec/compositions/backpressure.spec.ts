import { discard, parallel, pull, run, sequential, start } from 'rx-sluice';
import * as rx from 'rxjs';
import { beforeEach, describe, expect, it, vi } from 'vitest';
import { after, never, sorted, tracked, upTo } from '../support/flow.js';
import { elapse, play, startFor, valuesOf } from '../support/virtual-time.js';

beforeEach(() => void vi.useFakeTimers());

const handWritten = (upstream) =>
  new rx.Observable((subscriber) =>
    upstream.subscribe({
      next: (value) => subscriber.next(value),
      error: (error) => subscriber.error(error),
      complete: () => subscriber.complete(),
    }),
  );

const failingOnce = (source) => {
  let subscriptions = 0;
  return rx.defer(() => (subscriptions++ === 0 ? rx.throwError(() => new Error()) : source));
};

const late = () => rx.timer(5);

const between = {
  map: rx.map((n) => n),
  filter: rx.filter(() => true),
  tap: rx.tap(() => undefined),
  scan: rx.scan((_, n) => n),
  finalize: rx.finalize(() => undefined),
  timeout: rx.timeout(60_000),
  takeUntil: rx.takeUntil(rx.NEVER),
  merge: rx.mergeWith(rx.EMPTY),
  share: rx.share(),
  groupBy: rx.pipe(
    rx.groupBy((n) => n % 3),
    rx.mergeAll(),
  ),
  subscribeOn: rx.subscribeOn(rx.asyncScheduler),
  "a user's operator": handWritten,
};

const subscribedLate = {
  concat: (source) => rx.concat(late().pipe(rx.ignoreElements()), source),
  retry: (source) => failingOnce(source).pipe(rx.retry({ delay: 5 })),
  catchError: (source) =>
    rx.NEVER.pipe(
      rx.timeout(5),
      rx.catchError(() => source),
    ),
  switchMap: (source) => late().pipe(rx.switchMap(() => source)),
  concatMap: (source) => late().pipe(rx.concatMap(() => source)),
};

describe('rule 1: the source stays a few dozen records ahead of a slow stage', () => {
  it.each([
    ...Object.entries(between).map(([name, operator]) => [`through ${name}`, operator]),
    ...Object.entries(subscribedLate).flatMap(([name, operator]) => [
      [`subscribed late by ${name}`, operator],
      [`subscribed late by ${name}, behind a user's operator`, rx.pipe(operator, handWritten)],
    ]),
  ])('%s', async (_, operator) => {
    const { source, log } = tracked(200);
    const done = [];
    let lead = 0;
    const slow = async (n) => {
      lead = Math.max(lead, log.read - done.length);
      done.push(await after(1, n));
    };
    await play(source.pipe(operator, sequential(slow)));
    expect(lead).toBeLessThanOrEqual(18);
    expect(done).toEqual(upTo(200));
    expect(log.acked).toEqual(upTo(200));
  });

  it('with a stage inside groupBy and mergeMap', async () => {
    const { source, log } = tracked(300);
    const done = new Set();
    const slow = async (n) => {
      expect(log.read - done.size).toBeLessThanOrEqual(3 * 17);
      await after(1);
      expect(log.acked).not.toContain(n);
      done.add(n);
    };
    const groups = source.pipe(rx.groupBy((n) => n % 3));
    await play(groups.pipe(rx.mergeMap((group) => group.pipe(sequential(slow)))));
    expect(sorted(log.acked)).toEqual(upTo(300));
  });
});

describe('a pipeline inside a handler', () => {
  it.each([
    ['run', () => run(pull(upTo(50)).pipe(discard()))],
    ['lastValueFrom', () => rx.lastValueFrom(pull(upTo(50)))],
  ])('started by %s is independent of the outer one', async (_, inner) => {
    const outer = tracked(40);
    await play(outer.source.pipe(sequential(inner, { prefetch: 1 }), discard()));
    expect(outer.log.acked).toEqual(upTo(40));
    const fromDefer = rx.defer(inner).pipe(sequential(() => 'done', { prefetch: 1 }));
    expect(await valuesOf(fromDefer)).toEqual(['done']);
  });

  it.each([
    ['a pull', (source) => source],
    ['a whole pipeline', (source) => source.pipe(parallel((n) => n, { concurrency: 2 }))],
  ])('returned as %s has backpressure, and a drain lets it end', async (_, wrap) => {
    const [outer, inner] = [tracked(1), tracked(500)];
    const handle = await startFor(
      10,
      outer.source.pipe(
        sequential(() => wrap(inner.source)),
        sequential((n) => after(1, n)),
      ),
    );
    expect(inner.log.read).toBeLessThan(60);
    await elapse(handle.drain());
    expect(sorted(inner.log.acked)).toEqual(upTo(500));
    expect(outer.log.acked).toEqual([0]);
  });
});

it('output fed back into an earlier stage does not hang', async () => {
  const again = new rx.Subject();
  let finished = 0;
  const feedBack = (hops) => {
    if (hops < 3) return [0, 1].forEach(() => again.next(hops + 1));
    if (++finished === 100 * 8) again.complete();
  };
  await play(
    rx.merge(again, pull(Array(100).fill(0))).pipe(
      sequential((hops) => after(1, hops), { prefetch: 2 }),
      sequential((hops) => after(1, hops), { prefetch: 2 }),
      rx.tap(feedBack),
    ),
  );
  expect(finished).toBe(800);
});

it('a generator object under retry() is an error that says to pass a function', async () => {
  const failAtTwo = (n) => (n === 2 ? Promise.reject(new Error('bad')) : n);
  const once = (function* () {
    yield* upTo(100);
  })();
  await expect(play(pull(once).pipe(sequential(failAtTwo), rx.retry()))).rejects.toThrow(
    /read only once.*Pass a function/,
  );
});

it('a run that is never awaited after abort leaves no timer', async () => {
  const handle = start(pull(upTo(100)).pipe(sequential(never, { timeoutMs: 5000 })));
  await vi.advanceTimersByTimeAsync(10);
  handle.abort();
  await vi.advanceTimersByTimeAsync(0);
  expect(vi.getTimerCount()).toBe(0);
});
