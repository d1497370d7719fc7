// Random chains of the table's operators and of stages, which end normally, by drain or by abort.
import fc from 'fast-check';
import { batch, parallel, queue, sequential, start, unbatch } from 'rx-sluice';
import * as rx from 'rxjs';
import { beforeEach, expect, it, vi } from 'vitest';
import { after, sorted, upTo } from '../support/flow.js';
import { elapse } from '../support/virtual-time.js';
import { expectEachSettledOnce, idsIn, ledger, LIMITS, slowly, writers } from './oracle.js';

const COUNT = 60;
const firstId = (value) => idsIn(value)[0] ?? 0;
const ms = fc.integer({ min: 1, max: 9 });
const size = fc.integer({ min: 1, max: 5 });
const toArrays = rx.mergeMap(rx.toArray());

/** None of these loses a record. */
const keeping = {
  map: () => rx.map((value) => [value]),
  tap: () => rx.tap({ complete: rx.noop }),
  concatMap: (t) => rx.concatMap(slowly(t)),
  mergeMap: (t, n) => rx.mergeMap((value) => after(t + (firstId(value) % 3), value), n),
  nowAndLater: (t) => rx.mergeMap((value) => rx.merge(rx.of(value), slowly(t)(value))),
  delay: (t) => rx.delay(t),
  observeOn: (t) => rx.observeOn(rx.asyncScheduler, t),
  expand: (t, n) =>
    rx.expand((value) => (value.isDone ? [] : slowly(t)({ value, isDone: true })), n),
  bufferCount: (_, n) => rx.bufferCount(n),
  overlappingCount: (_, n) => rx.bufferCount(n + 1, n),
  bufferTime: (t, n) =>
    rx.pipe(
      rx.bufferTime(t, null, n),
      rx.filter(({ length }) => length > 0),
    ),
  overlappingTime: (t) =>
    rx.pipe(
      rx.bufferTime(t + 2, t),
      rx.filter(({ length }) => length > 0),
    ),
  bufferWhen: (t) =>
    rx.pipe(
      rx.bufferWhen(() => rx.timer(t)),
      rx.filter(({ length }) => length > 0),
    ),
  splitAgain: (_, n) => rx.pipe(rx.bufferCount(n), rx.mergeAll()),
  zip: (t) => rx.zipWith(rx.interval(t)),
  withLatestFrom: () => rx.withLatestFrom(rx.of(0)),
  startWith: () => rx.startWith([], []),
  concatWith: (t) => (source) => rx.concat(slowly(t)([]), source),
  groups: (t, n) =>
    rx.pipe(
      rx.groupBy((value) => firstId(value) % n),
      rx.mergeMap(rx.concatMap(slowly(t))),
    ),
  windows: (_, n) => rx.pipe(rx.windowCount(n), toArrays),
  share: (t) => rx.pipe(rx.share(), (shared) => rx.merge(shared, shared.pipe(rx.delay(t)))),
  connect: (_, n) => rx.connect((shared) => rx.merge(shared.pipe(rx.bufferCount(n)), shared)),
  diamond: (t) =>
    rx.connect((shared) => rx.zip(shared, shared.pipe(rx.concatMap((value) => after(t, value))))),
  own: () => (source) =>
    new rx.Observable((output) =>
      source.subscribe({
        next: (value) => output.next(value),
        error: (error) => output.error(error),
        complete: () => output.complete(),
      }),
    ),
  sequential: (t) => sequential((value) => after(t, value), { prefetch: 2 }),
  parallel: (_, n) => parallel((value) => value, { concurrency: n, prefetch: 2 }),
  queue: (_, n) => queue({ capacity: n }),
  batched: (_, n) => rx.pipe(batch({ size: n }), unbatch()),
};

const dropping = {
  filter: (_, n) => rx.filter((value) => firstId(value) % (n + 1) !== 0),
  debounceTime: (t) => rx.debounceTime(t),
  auditTime: (t) => rx.auditTime(t),
  throttleTime: (t) => rx.throttleTime(t),
  switchMap: (t) => rx.switchMap(slowly(t)),
  exhaustMap: (t) => rx.exhaustMap(slowly(t)),
  combineLatest: (t) => rx.combineLatestWith(rx.timer(t)),
};

/** What these hold at the end may be left to come again. */
const cutting = {
  pairwise: () => rx.pairwise(),
  skipLast: (_, n) => rx.skipLast(n),
  sampleTime: (t) => rx.sampleTime(t),
  take: (t, n) => rx.take(t * n),
  takeUntil: (t, n) => rx.takeUntil(rx.timer(t * n)),
};

const all = { ...keeping, ...dropping, ...cutting };

/** An operator of one's own hides what is piped from a joining function or from another of its kind. */
const hidesJoin = (names) =>
  names
    .slice(0, Math.max(names.lastIndexOf('own'), 0))
    .some((name) => ['concatWith', 'share', 'own'].includes(name));

const chainsOf = (operators) =>
  fc
    .array(fc.tuple(fc.constantFrom(...Object.keys(operators)), ms, size), {
      minLength: 1,
      maxLength: 5,
    })
    .filter((chain) => !hidesJoin(chain.map(([name]) => name)));

const endings = fc.tuple(fc.constantFrom('end', 'drain', 'abort'), fc.integer({ min: 0, max: 40 }));

async function play(chain, writer, [how, at]) {
  const { seen, source, write } = ledger({ count: COUNT, writeMs: 1 });
  const operators = chain.map(([name, ...numbers]) => all[name](...numbers));
  const handle = start(source.pipe(...operators, writers[writer](write)), LIMITS);
  let ackedAtAbort;
  if (how !== 'end') await vi.advanceTimersByTimeAsync(at);
  if (how === 'drain') void handle.drain();
  if (how === 'abort') {
    ackedAtAbort = [...seen.acked];
    handle.abort();
  }
  await elapse(how === 'abort' ? handle.done.catch(rx.noop) : handle.done);
  await vi.advanceTimersByTimeAsync(1000);
  expect(vi.getTimerCount()).toBe(0);
  expect(seen.early).toEqual([]);
  expectEachSettledOnce(seen);
  if (ackedAtAbort) expect(seen.acked).toEqual(ackedAtAbort);
  return seen;
}

const holds = (operators, numRuns, check) =>
  fc.assert(
    fc.asyncProperty(
      chainsOf(operators),
      fc.constantFrom(...Object.keys(writers)),
      endings,
      async (...input) => {
        check(await play(...input), input[2][0]);
      },
    ),
    { numRuns },
  );

beforeEach(() => void vi.useFakeTimers());

it('a record is acknowledged only once written, and all are unless the run is aborted', () =>
  holds(keeping, 600, ({ acked, nacked, written }, how) => {
    const ids = new Set(idsIn(written));
    expect(acked.filter((id) => !ids.has(id))).toEqual([]);
    if (how !== 'abort') expect(nacked).toEqual([]);
    if (how === 'end') expect(sorted(acked)).toEqual(upTo(COUNT));
  }));

it('what is dropped is acknowledged, and nothing early', () =>
  holds({ ...keeping, ...dropping }, 400, ({ acked }, how) => {
    if (how === 'end') expect(sorted(acked)).toEqual(upTo(COUNT));
  }));

it('nothing is acknowledged early when an operator cuts the input short', () =>
  holds(all, 400, rx.noop));
