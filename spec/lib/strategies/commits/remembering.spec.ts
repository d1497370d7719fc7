// Stock operators that depend on earlier records, in a run whose store resumes the source.
import { pull, sequential, start } from 'rx-sluice';
import * as rx from 'rxjs';
import { beforeEach, describe, expect, it, vi } from 'vitest';
import { after, upTo } from '../../../support/flow.js';
import { elapse, play } from '../../../support/virtual-time.js';
import { Database, toTable } from './world.js';

let db;
const stored = () => ({ state: db.connect()() });
const count = (sum) => sum + 1;
const isOdd = (n) => n % 2 === 1;
const slowly = sequential((n) => after(500, n), { prefetch: 1 });
const resumed = (length = 4, hooks = {}) => pull(upTo(length), { id: String, ...hooks });

beforeEach(() => {
  vi.useFakeTimers({ now: 1e12 });
  db = new Database();
});

describe.each([
  ['that does not acknowledge', () => resumed()],
  ['that acknowledges', () => resumed(4, { ack: () => undefined })],
])('behind a source %s', (_, source) => {
  it.each([
    ['scan', rx.scan(count, 0)],
    ['mergeScan', rx.mergeScan((sum) => rx.of(sum + 1), 0)],
    ['switchScan', rx.switchScan((sum) => rx.of(sum + 1), 0)],
    ['distinct', rx.distinct()],
    ['distinctUntilChanged', rx.distinctUntilChanged()],
    ['skipWhile', rx.skipWhile(() => false)],
    ['skip', rx.skip(1)],
    ['elementAt', rx.elementAt(2)],
    ['filter', rx.filter((_, index) => isOdd(index))],
    ['find', rx.find((_, index) => index === 1)],
    ['map', rx.map((_, index) => index)],
    ['skip', (input) => rx.defer(() => rx.merge(input, rx.EMPTY).pipe(rx.skip(1)))],
  ])('%s is refused before anything is committed', async (name, operator) => {
    const { call } = Function.prototype;
    const hidden = rx.catchError(() => rx.EMPTY);
    const done = play(source().pipe(operator, hidden, toTable()), stored());
    await expect(done).rejects.toThrow(new RegExp(`${name}.* only in memory.*shard with state`));
    expect([db.table, db.commits, Function.prototype.call]).toEqual([[], [], call]);
  });

  it.each([
    ['filter', rx.filter(isOdd), [1, 3]],
    ['map(JSON.parse)', rx.pipe(rx.map(String), rx.map(JSON.parse)), upTo(4)],
    ['first', rx.first(isOdd), [1]],
    ['partition', rx.connect((shared) => rx.merge(...rx.partition(shared, isOdd))), upTo(4)],
    ['an index within one record', rx.concatMap((n) => pull([n, n]).pipe(rx.skip(1))), upTo(4)],
  ])('%s works', async (_, operator, rows) => {
    await play(source().pipe(operator, toTable()), stored());
    expect(db.table).toEqual(rows);
  });

  it('a function is called once for each record, with its own `this`', async () => {
    const [self, project] = [{}, vi.fn((n) => n)];
    await play(source().pipe(rx.map(project, self), toTable()), stored());
    expect(project.mock.calls).toEqual(upTo(4).map((n) => [n, n]));
    expect(project.mock.contexts.every((one) => one === self)).toBe(true);
  });

  it('they may count what the last sink has written', async () => {
    const counted = [];
    const note = rx.map((sum, index) => counted.push([sum, index]));
    await play(source().pipe(toTable(), rx.skip(2), rx.scan(count, 0), note), stored());
    expect([counted.flat(), db.table]).toEqual([[1, 0, 2, 1], upTo(4)]);
  });

  it('take ends one run, and the next goes on after it', async () => {
    await play(source().pipe(rx.take(3), toTable()), stored());
    await play(source().pipe(rx.take(3), toTable()), stored());
    expect(db.table).toEqual(upTo(4));
  });
});

it('they may follow a source that the store does not resume', async () => {
  await play(pull(upTo(4)).pipe(rx.skip(1), rx.scan(count, 0), toTable()), stored());
  expect(db.table).toEqual([1, 2, 3]);
});

it('they may follow an acknowledging source that reads for one record', async () => {
  const inner = () => pull([5, 6], { ack: () => undefined }).pipe(rx.scan(count, 0));
  await play(resumed(1).pipe(rx.concatMap(inner), toTable()), stored());
  expect(db.table).toEqual([1, 2]);
});

it('a drain commits no partial answer of reduce, so the next run gives the whole one', async () => {
  const total = () => resumed(10).pipe(slowly, rx.reduce(count, 0), toTable());
  const handle = start(total(), stored());
  await vi.advanceTimersByTimeAsync(1200);
  await expect(elapse(handle.drain())).rejects.toThrow(/^reduce .*the drain has cut that short/);
  await play(total(), stored());
  expect(db.table).toEqual([10]);
});

describe('overlapping buffers', () => {
  const windows = (source) => source.pipe(slowly, rx.bufferCount(3, 1), rx.map(String), toTable());

  it('are not shortened by a cut', async () => {
    await play(windows(resumed(6)), stored());
    expect(db.table).toEqual(['0,1,2', '1,2,3', '2,3,4', '3,4,5', '4,5', '5']);
  });

  it('are refused behind a source that acknowledges', async () => {
    const done = play(windows(resumed(6, { ack: () => undefined })), stored());
    await expect(done).rejects.toThrow('bufferCount keeps records until later ones come');
    expect(db.table).toEqual([]);
  });
});
