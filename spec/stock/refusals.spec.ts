// Shapes of pipelines whose records cannot be followed, and their near misses.
import {
  acknowledge,
  discard,
  dropping,
  parallel,
  pull,
  ReceiptError,
  sequential,
} from 'rx-sluice';
import * as rx from 'rxjs';
import { beforeEach, describe, expect, it, vi } from 'vitest';
import { tracked, upTo } from '../support/flow.js';
import { elapse, play } from '../support/virtual-time.js';
import { idsIn, recordsUpTo, trial } from './oracle.js';
import {
  atOnce,
  filters,
  halves,
  handWritten,
  inBranches,
  isFull,
  isOdd,
  joined,
  joinedLate,
  later,
  onlyOdd,
  scanBuffer,
} from './shapes.js';

beforeEach(() => void vi.useFakeTimers());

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
    ['partition after a join', [joined, halves(rx.merge)], /partition.*share\(\)/],
    ['partition after defer', [(source) => rx.defer(() => source), halves(rx.merge)], /partition/],
    ['two filters with no share', [filters(isOdd, ({ id }) => id % 2 === 0)], /two filters/],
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

it('partition needs no share without receipts', async () => {
  const { written } = await trial(halves(rx.concat), { count: 4, hasAck: false });
  expect(idsIn(written)).toEqual([1, 3, 0, 2]);
});

it('readers that share the work may each have the same filter', async () => {
  const queue = recordsUpTo(10);
  const acked = [];
  const read = function* () {
    while (queue.length > 0) yield queue.shift();
  };
  await play(filters(isOdd, isOdd)(pull(read, { ack: ({ id }) => acked.push(id) })));
  expect(acked).toEqual(upTo(10));
});

it('nothing is refused after acknowledge(), nor without receipts', async () => {
  const anything = rx.pipe(later, scanBuffer, rx.filter(isFull), rx.toArray());
  const results = [
    await trial((source) => source.pipe(acknowledge(), anything), { count: 10 }),
    await trial((source) => source.pipe(anything), { count: 10, hasAck: false }),
  ];
  expect(results.map(({ written }) => idsIn(written))).toEqual([upTo(10), upTo(10)]);
});
