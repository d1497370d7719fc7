// Shapes of pipelines that no single operator's row shows.
import {
  acknowledge,
  broadcast,
  discard,
  dropping,
  iterate,
  parallel,
  pull,
  ReceiptError,
  sequential,
  sink,
  start,
} from 'rx-sluice';
import * as rx from 'rxjs';
import { beforeEach, describe, expect, it, vi } from 'vitest';
import { after, never, sorted, stageOf, tracked, upTo } from '../support/flow.js';
import { elapse, play, startFor } from '../support/virtual-time.js';
import { idsIn, ledger, slowly, trial, writers } from './oracle.js';

const COUNT = 100;
const isOdd = ({ id }) => id % 2 === 1;

const handWritten = (forward) => (source) =>
  new rx.Observable((subscriber) =>
    source.subscribe({
      next: (value) => forward(() => subscriber.next(value), value),
      error: (error) => subscriber.error(error),
      complete: () => setTimeout(() => subscriber.complete(), 50),
    }),
  );
const atOnce = handWritten((send) => send());
const later = handWritten((send) => setTimeout(send, 5));
const onlyOdd = handWritten((send, record) => isOdd(record) && send());
const joined = (source) => rx.merge(source, rx.EMPTY);
const joinedLate = (source) => rx.timer(5).pipe(rx.switchMap(() => source));
const inBranches = (...branches) =>
  rx.pipe(rx.share(), (shared) => rx.merge(...branches.map((branch) => branch(shared))));
const halves = (join) => (source) => join(...rx.partition(source, isOdd));
const scanBuffer = rx.scan(
  (held, record) => (held.length === 5 ? [record] : [...held, record]),
  [],
);
const isFull = (held) => held.length === 5;

beforeEach(() => void vi.useFakeTimers());

describe('every record is acknowledged, and none early, with', () => {
  const holding = rx.pipe(rx.filter(isOdd), rx.concatMap(slowly()), rx.bufferCount(3));

  it.each([
    [
      'an operator of your own that passes values on at once',
      rx.pipe(holding, atOnce, rx.delay(3)),
    ],
    ['one that drops, inside dropping()', dropping(rx.pipe(atOnce, rx.map(rx.identity), onlyOdd))],
    [
      'partition behind share and a stage',
      rx.pipe(rx.share(), parallel(rx.identity), halves(rx.merge)),
    ],
    ['partition of each window', rx.pipe(rx.windowCount(7), rx.mergeMap(halves(rx.merge)))],
    ['a source that was piped before', (source) => (source.pipe(holding), source.pipe(holding))],
    ['a join before share', rx.pipe(joined, holding, inBranches(rx.identity, rx.bufferTime(9)))],
    ['a late join before share', rx.pipe(joinedLate, holding, inBranches(rx.delay(9)))],
    [
      'a join and share inside defer',
      (source) => rx.defer(() => source.pipe(joined, holding, rx.share())),
    ],
    ['a join before an operator of your own', rx.pipe(joined, holding, atOnce)],
    ['values queued before the source', rx.pipe(rx.startWith({}, {}, {}), rx.concatMap(slowly()))],
    ['bufferCount after a join', rx.pipe(joined, rx.bufferCount(4, 2), atOnce)],
    [
      'share in a group',
      rx.pipe(rx.groupBy(isOdd), rx.mergeMap(rx.pipe(rx.bufferCount(3), rx.share()))),
    ],
    [
      'a group for each record',
      rx.pipe(
        rx.groupBy(({ id }) => id),
        rx.mergeMap(rx.delay(3)),
      ),
    ],
    [
      'a stage in each inner Observable',
      rx.mergeMap((one) => rx.of(one).pipe(sequential(slowly()))),
    ],
    ['a source in each inner Observable', rx.concatMap((one) => pull([one, one]))],
    ['a branch of broadcast', broadcast([holding, rx.delay(3)])],
    [
      'expand on a scheduler',
      rx.expand((one) => ('id' in one ? slowly()([one]) : []), 2, rx.asyncScheduler),
    ],
    [
      'scan, then a filter inside dropping()',
      rx.pipe(
        rx.scan((_, one) => one, 0),
        dropping(rx.filter(isOdd)),
      ),
    ],
    [
      'a window cut short inside dropping()',
      dropping(rx.pipe(rx.windowCount(5), rx.mergeMap(rx.take(1)))),
    ],
    ['withLatestFrom inside dropping()', dropping(rx.withLatestFrom(rx.timer(3)))],
    [
      'a sink in each group, then count()',
      rx.pipe(rx.groupBy(isOdd), rx.mergeMap(discard()), rx.map(rx.identity)),
    ],
    ['share and delay after a sink', rx.pipe(discard(), rx.share(), rx.delay(50))],
    [
      'a tap that feeds the same stage through a Subject',
      (source) => {
        const extras = new rx.Subject();
        return rx.merge(extras, source.pipe(rx.tap(extras), rx.delay(50)));
      },
    ],
    [
      'a branch that only looks on',
      (source) => {
        const shared = source.pipe(rx.share());
        shared.pipe(rx.count()).subscribe();
        shared.subscribe();
        return shared;
      },
    ],
    [
      'a zip of two branches, one far behind',
      rx.connect((shared) => rx.zip(shared.pipe(rx.bufferCount(50), rx.mergeAll()), shared)),
    ],
    [
      'a buffer that its own records close',
      rx.connect((shared) => shared.pipe(rx.buffer(shared.pipe(rx.filter(({ id }) => id === 70))))),
    ],
  ])('%s', async (_, operator) => {
    const { error, early, acked } = await trial((source) => operator(source), { count: COUNT });
    expect([error, early, sorted(acked)]).toEqual([undefined, [], upTo(COUNT)]);
  });
});

describe('the run is refused before any record is read for', () => {
  it.each([
    ['scan and filter', [scanBuffer, rx.filter(isFull)], /filter.*scan.*batch\(\).*dropping\(\)/],
    [
      'scan, a stage and debounceTime',
      [scanBuffer, sequential(rx.identity), rx.debounceTime(5)],
      /debounceTime/,
    ],
    [
      'mergeScan and skipWhile',
      [rx.mergeScan((_, one) => [one], 0), rx.skipWhile(isOdd)],
      /skipWhile/,
    ],
    ['switchScan and distinct', [rx.switchScan((_, one) => [one], 0), rx.distinct()], /distinct/],
    ['toArray behind stages', [parallel(rx.identity), rx.delay(1), rx.toArray()], /toArray/],
    ['toArray between two sinks', [discard(), rx.toArray()], /toArray/],
    ['toArray in the second branch of a share', [inBranches(rx.identity, rx.toArray())], /toArray/],
    [
      'last in a branch of connect',
      [rx.connect((shared) => rx.merge(shared, shared.pipe(rx.last())))],
      /last/,
    ],
    ['toArray after a join', [joined, rx.toArray(), atOnce], /toArray/],
    ['partition with no share', [halves(rx.merge)], /partition.*share\(\).*route\(\)/],
    ['its halves in turn, behind a stage', [parallel(rx.identity), halves(rx.concat)], /partition/],
    ['toArray inside dropping()', [dropping(rx.toArray())], /toArray/],
  ])('%s', async (_, operators, says) => {
    const { error, read } = await trial((source) => source.pipe(...operators));
    expect(error).toBeInstanceOf(ReceiptError);
    expect([error.message, read]).toEqual([expect.stringMatching(says), 0]);
  });
});

describe('the run fails at the first such record, which is not acknowledged, for', () => {
  it.each([
    [
      'an operator of your own that keeps it',
      later,
      /not stock RxJS.*sequential\(\).*dropping\(\)/,
    ],
    ['one that drops it', onlyOdd, /wrap it in dropping\(\)/],
    ['one in a branch of share', inBranches(rx.identity, later), /not stock RxJS/],
    [
      'one in a branch of connect',
      rx.connect((shared) => rx.merge(shared, later(shared))),
      /not stock RxJS/,
    ],
    ['one between two sinks', rx.pipe(discard(), later), /not stock RxJS/],
    [
      'a buffer of scan and mergeMap',
      rx.pipe(
        scanBuffer,
        rx.mergeMap((held) => (isFull(held) ? [held] : [])),
      ),
      /batch\(\)/,
    ],
    [
      'withLatestFrom with no other value',
      rx.withLatestFrom(rx.timer(50)),
      /withLatestFrom.*startWith/,
    ],
    [
      'a group that nobody subscribes to',
      rx.pipe(rx.groupBy(isOdd), rx.delay(5), rx.mergeAll()),
      /groupBy had no subscriber/,
    ],
    [
      'toArray of a group with no duration',
      rx.pipe(rx.groupBy(isOdd), rx.mergeMap(rx.toArray())),
      /toArray/,
    ],
    [
      'toArray after the windows',
      rx.pipe(rx.windowCount(5), rx.mergeAll(), rx.toArray()),
      /toArray/,
    ],
    ['toArray after an operator of your own', rx.pipe(atOnce, rx.toArray()), /toArray/],
  ])('%s', async (_, operator, says) => {
    const hidden = rx.pipe(
      operator,
      rx.catchError(() => rx.EMPTY),
    );
    const { error, acked } = await trial((source) => hidden(source));
    expect(error).toBeInstanceOf(ReceiptError);
    expect([error.message, acked]).toEqual([expect.stringMatching(says), []]);
  });

  it('a pipeline of stock operators that ends in a bare subscriber', async () => {
    const { source, log } = tracked(3);
    const done = elapse(rx.lastValueFrom(source.pipe(rx.bufferCount(10))));
    await expect(done).rejects.toThrow(/must end in a sink/);
    expect(log).toMatchObject({ acked: [], closed: 1 });
  });
});

describe('a value that comes after its record was let go is written, and then fails the run', () => {
  it.each([
    [
      'from an operator of your own',
      handWritten((send) => (send(), setTimeout(send, 20))),
      /emitted a value after/,
    ],
    [
      'from shareReplay',
      rx.pipe(rx.shareReplay(1), (shared) => rx.merge(shared, joinedLate(shared))),
      /shareReplay/,
    ],
  ])('%s', async (_, operator, says) => {
    const { error, written } = await trial((source) => operator(source), { count: 3 });
    expect(error.message).toMatch(says);
    expect(idsIn(written).length).toBeGreaterThan(3);
  });
});

describe('a source that has gone quiet has its records acknowledged', () => {
  const quietAfter = (count, ack) =>
    pull(
      async function* () {
        yield* upTo(count);
        await never();
      },
      { ack },
    );

  it.each([
    ['by the first bufferCount', rx.bufferCount(4)],
    ['by the first bufferTime', rx.bufferTime(90)],
    ['when throttleTime has ignored them', rx.throttleTime(50)],
    ['at a last sink, though a buffer follows it', rx.pipe(discard(), rx.bufferCount(100))],
  ])('%s', async (_, operator) => {
    const acked = [];
    const handle = await startFor(100, quietAfter(4, (n) => acked.push(n)).pipe(operator));
    expect(sorted(acked)).toEqual(upTo(4));
    handle.abort();
  });
});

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

  it('that times out counts the records in stock operators', async () => {
    const handle = await startFor(
      10,
      tracked(100).source.pipe(rx.bufferCount(30), rx.concatMap(never)),
    );
    await expect(elapse(handle.drain({ timeoutMs: 10 }))).rejects.toMatchObject({ unfinished: 90 });
  });
});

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

it.each([
  ['is acknowledged if a promise gave it', async (record) => record, upTo(3)],
  [
    'is not if an Observable gave it, which may have had more',
    (one) => rx.from(after(1, [one, one])).pipe(rx.mergeAll()),
    upTo(1),
  ],
])('the record whose result ends take() %s', async (_, project, expected) => {
  const { acked } = await trial((source) => source.pipe(rx.concatMap(project), rx.take(3)));
  expect(acked).toEqual(expected);
});

it('a bare subscriber hears of the end after the last acknowledgement', async () => {
  const acked = [];
  const source = pull(upTo(5), { ack: (n) => after(10).then(() => acked.push(n)) });
  await elapse(rx.lastValueFrom(source.pipe(discard(), rx.bufferCount(3), rx.concatMap(slowly()))));
  expect(acked).toEqual(upTo(5));
});

it('a record whose operator throws is not acknowledged, though another branch wrote it', async () => {
  const failing = rx.map(({ id }) => (id === 3 ? rx.noop.missing() : []));
  const branches = inBranches(
    rx.identity,
    rx.pipe(
      failing,
      rx.catchError(() => rx.EMPTY),
    ),
  );
  const { nacked, error } = await trial((source) => branches(source), { count: 10 });
  expect([nacked, error]).toEqual([[3], undefined]);
});

it('partition needs no share without receipts', async () => {
  const { written } = await trial(halves(rx.concat), { count: 4, hasAck: false });
  expect(idsIn(written)).toEqual([1, 3, 0, 2]);
});

it('nothing is refused after acknowledge(), nor without receipts', async () => {
  const anything = rx.pipe(later, scanBuffer, rx.filter(isFull), rx.toArray());
  const results = [
    await trial((source) => source.pipe(acknowledge(), anything), { count: 10 }),
    await trial((source) => source.pipe(anything), { count: 10, hasAck: false }),
  ];
  expect(results.map(({ written }) => idsIn(written))).toEqual([upTo(10), upTo(10)]);
});
