// When records are acknowledged, in shapes of pipelines that no single operator's row shows.
import { broadcast, discard, dropping, parallel, pull, sequential } from 'rx-sluice';
import * as rx from 'rxjs';
import { beforeEach, describe, expect, it, vi } from 'vitest';
import { after, never, sorted, upTo } from '../support/flow.js';
import { elapse, startFor } from '../support/virtual-time.js';
import { slowly, trial } from './oracle.js';
import { atOnce, halves, inBranches, isOdd, joined, joinedLate, onlyOdd } from './shapes.js';

beforeEach(() => void vi.useFakeTimers());

describe('every record is acknowledged, and none early, with', () => {
  const COUNT = 100;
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
    ['partition after a join and share', rx.pipe(joined, rx.share(), halves(rx.merge))],
    ['a filter in each branch', broadcast([rx.filter(isOdd), rx.filter(({ id }) => id > 50)])],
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
