import { createScheduler, pull, scheduled, start, TimeoutError } from 'rx-sluice';
import { finalize, identity, NEVER } from 'rxjs';
import { beforeEach, expect, it, vi } from 'vitest';
import { expectIdle } from '../lib/strategies/scheduler/pipelines.js';
import { after, never, stageOf, tracked } from '../support/flow.js';
import { elapse, play, startFor, valuesOf } from '../support/virtual-time.js';

const boom = new Error('boom');
const failAfter = (ms) => after(ms).then(() => Promise.reject(boom));

let scheduler;
beforeEach(() => {
  vi.useFakeTimers();
  scheduler = createScheduler({ partitions: 2 });
  return () => expectIdle(scheduler);
});

const through = (batch, handler, options?) =>
  pull([batch]).pipe(scheduled(scheduler, handler, options));

const inUseAfter = async (ms) => {
  await vi.advanceTimersByTimeAsync(ms);
  return scheduler.stats().partitionsInUse;
};

it('retries only the parts that have not succeeded, and starts none after a failure', async () => {
  const calls = [];
  const handler = ([record], { attempt }) => {
    calls.push(record + attempt);
    return record === 'a' && attempt === 1 ? failAfter(1) : after(5, record);
  };
  const options = { partitionBy: identity, retry: {} };
  expect(await valuesOf(through([...'abc'], handler, options))).toEqual([[...'abc']]);
  expect(calls).toEqual(['a1', 'b1', 'a2', 'c2']);
});

it('keeps its slots until the other parts end, has none in the backoff, and then fewer', async () => {
  vi.spyOn(Math, 'random').mockReturnValueOnce(1);
  const handler = ([record], { attempt }) =>
    record === 'a' && attempt === 1 ? failAfter(1) : after(10);
  const handle = start(through([...'ab'], handler, { retry: { delayMs: 10 } }));
  expect([await inUseAfter(5), await inUseAfter(10), await inUseAfter(10)]).toEqual([2, 0, 1]);
  expect(stageOf(await elapse(handle.done), 'scheduled')).toMatchObject({ retried: 1, emitted: 1 });
});

it('signals the other parts when the failure is final, and waits for their promises', async () => {
  scheduler.set({ partitions: 3 });
  const closed = vi.fn();
  const work = { a: () => failAfter(1), b: () => after(10), c: () => NEVER.pipe(finalize(closed)) };
  const handler = vi.fn(([record]) => work[record]());
  const handle = await startFor(5, through([...'abc'], handler));
  expect(handler.mock.calls[1][1].signal.aborted).toBe(true);
  expect(closed).toHaveBeenCalledOnce();
  expect(await inUseAfter(0)).toBe(3);
  await expect(elapse(handle.done)).rejects.toBe(boom);
});

it('gives onError the whole batch and the first error, and then acknowledges it', async () => {
  const { source, log } = tracked([[1, 2]]);
  const onError = vi.fn();
  const handler = ([record]) => (record === 2 ? failAfter(1) : after(5).then(() => null.x));
  await play(source.pipe(scheduled(scheduler, handler, { name: 'load', onError })));
  expect(onError.mock.calls).toEqual([
    [{ value: [1, 2], error: boom, stage: 'load', attempts: 1 }],
  ]);
  expect(log.acked).toEqual([[1, 2]]);
});

it('signals the parts that outlast timeoutMs, and ignores their late results', async () => {
  const handler = vi.fn(([record], { attempt }) =>
    after(record === 'a' ? 1 : [0, 15, 8][attempt], record + attempt),
  );
  const options = { timeoutMs: 10, retry: { delayMs: 0 } };
  expect(await valuesOf(through([...'ab'], handler, options))).toEqual([['a1', 'b2']]);
  const reasons = handler.mock.calls.map(([, { signal }]) => signal.reason);
  expect(reasons).toEqual([undefined, expect.any(TimeoutError), undefined]);
});

it('frees the slots of a handler that never ends, at its timeout', async () => {
  await expect(play(through([1], never, { timeoutMs: 10 }))).rejects.toThrow(TimeoutError);
});

it('starts no further part when a handler aborts the run', async () => {
  const handler = vi.fn(() => handle.abort());
  const batches = pull(async function* () {
    yield await after(1, [1, 2]);
  });
  const handle = start(batches.pipe(scheduled(scheduler, handler)));
  await expect(elapse(handle.done)).rejects.toThrow('aborted');
  expect(handler).toHaveBeenCalledOnce();
});
