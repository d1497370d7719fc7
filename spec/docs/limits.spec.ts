// The memory bounds of the strategy pages, and the limits that docs/contract.md admits.
import * as sluice from 'rx-sluice';
import { DrainTimeoutError, generate, pull, run, sequential, start, untilDrain } from 'rx-sluice';
import { defer, isObservable, NEVER, of, repeat, share } from 'rxjs';
import { expect, test, vi } from 'vitest';

const never = () => new Promise(() => undefined);
const record = (index) => index;
const batchOf = (index) => Array.from({ length: 1000 }, () => index);

test.each([
  ['lockstep', 16 + 1, record, sluice.lockstep(record, record)],
  ['sequential', 16 + 1, record, sequential(record)],
  ['sequential, of batches', 2 + 1, batchOf, sequential(record)],
  ['parallel', 32 + 16, record, sluice.parallel(record)],
  ['parallel, of batches', 16 + 16, batchOf, sluice.parallel(record)],
  ['shard', 32 + 16, record, sluice.shard(record, record)],
  ['sink, of batches', 2 + 1, batchOf, sluice.discard()],
  ['rateLimit', 16, record, sluice.rateLimit({ limit: 1e6, perMs: 1000 })],
  ['rateLimit by key', 1000, record, sluice.rateLimit({ limit: 1e6, perMs: 1000, key: () => 1 })],
  ['queue', 1000 + 1, record, sluice.queue()],
  ['acknowledge', 16, record, sluice.acknowledge()],
  ['unbatch', 2, batchOf, sluice.unbatch()],
])('%s holds %i items when nothing after it moves', async (name, held, make, operator) => {
  vi.useFakeTimers();
  const handle = start(generate(make).pipe(operator, sequential(never, { prefetch: 1 })));
  await vi.advanceTimersByTimeAsync(100);
  const passedOn = name === 'unbatch' ? 0 : 2;
  expect(handle.stats().stages[0].emitted - passedOn).toBe(held);
  handle.abort();
});

test('an early ordered result keeps its slot', async () => {
  vi.useFakeTimers();
  const handler = vi.fn((index) => (index === 0 ? never() : index));
  const handle = start(generate(record).pipe(sluice.parallel(handler, { ordered: true })));
  await vi.advanceTimersByTimeAsync(100);
  expect(handler).toHaveBeenCalledTimes(16);
  handle.abort();
});

test('a handler that ignores its signal is still running when its slot is reused', async () => {
  vi.useFakeTimers();
  const handler = vi.fn(never);
  const done = run(pull([1, 2]).pipe(sequential(handler, { timeoutMs: 10, onError: 'skip' })));
  await vi.advanceTimersByTimeAsync(20);
  await done;
  const contexts = handler.mock.calls.map(([, { lane, signal }]) => [lane, signal.aborted]);
  expect(contexts).toEqual([
    [0, true],
    [0, true],
  ]);
});

test('a shared source belongs to the run that subscribed first', async () => {
  const shared = generate(record).pipe(share());
  const [first, second] = [start(shared), start(shared)];
  expect([first, second].map((handle) => handle.stats().stages.length)).toEqual([1, 0]);
  await expect(second.drain({ timeoutMs: 20 })).rejects.toBeInstanceOf(DrainTimeoutError);
  expect((await first.drain()).state).toBe('done');
});

test.each([
  ['a pending read', 250, pull({ [Symbol.asyncIterator]: () => ({ next: never, return: never }) })],
  ['a sink that does not close', 5000, NEVER.pipe(sluice.sink(record, { close: never }))],
])('an abort waits for %s for %i ms', async (_, ms, pipeline) => {
  vi.useFakeTimers();
  const handle = start(pipeline);
  const ended = vi.fn();
  handle.done.catch(ended);
  await vi.advanceTimersByTimeAsync(10);
  handle.abort();
  await vi.advanceTimersByTimeAsync(ms - 1);
  expect(ended).not.toHaveBeenCalled();
  await vi.advanceTimersByTimeAsync(1);
  expect(ended).toHaveBeenCalledOnce();
});

test('repeat() drains only with untilDrain() after it', async () => {
  const endless = pull([1]).pipe(repeat());
  await expect(start(endless).drain({ timeoutMs: 20 })).rejects.toBeInstanceOf(DrainTimeoutError);
  expect((await start(endless.pipe(untilDrain())).drain()).state).toBe('done');
});

test('a promise of an Observable is one result', async () => {
  const results = [];
  const pipeline = pull([1]).pipe(sequential(async () => of(1, 2)));
  for await (const result of sluice.iterate(pipeline)) results.push(result);
  expect(results.map(isObservable)).toEqual([true]);
});

test('a sink runs a promised Observable before its record is acknowledged', async () => {
  const events = [];
  const source = pull([1], { ack: () => void events.push('acknowledged') });
  const write = async () => defer(async () => events.push('written'));
  await sluice.run(source.pipe(sluice.sink(write)));
  expect(events).toEqual(['written', 'acknowledged']);
});
