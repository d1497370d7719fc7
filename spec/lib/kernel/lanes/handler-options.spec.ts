import { lockstep, parallel, pull, sequential, shard, sink, TimeoutError } from 'rx-sluice';
import { beforeEach, describe, expect, it, vi } from 'vitest';
import { after, never, sorted, stageOf, throwing, tracked, upTo } from '../../../support/flow.js';
import { play, startFor, valuesOf } from '../../../support/virtual-time.js';

const bad = new Error('bad');
const failing = (value) => (n) => (n === value ? Promise.reject(bad) : n);

beforeEach(() => void vi.useFakeTimers({ now: 0 }));

describe.each([
  ['lockstep', lockstep],
  ['sequential', sequential],
  ['parallel', parallel],
  ['shard', (handler, options) => shard(String, handler, options)],
  ['sink', sink],
])('%s', (name, stage) => {
  it("fails the run with a handler's own error, after one attempt", async () => {
    const handler = vi.fn(throwing(bad));
    const { source, log } = tracked(1);
    await expect(play(source.pipe(stage(handler)))).rejects.toBe(bad);
    expect([handler.mock.calls.length, log.acked]).toEqual([1, []]);
  });

  it('retries with a delay that doubles up to maxDelayMs, and then gives up', async () => {
    vi.spyOn(Math, 'random').mockReturnValue(1);
    const times = [];
    const handler = () => throwing(bad)(times.push(Date.now()));
    const retry = { attempts: 5, maxDelayMs: 500 };
    await expect(play(pull([1]).pipe(stage(handler, { retry })))).rejects.toBe(bad);
    expect(times).toEqual([0, 100, 300, 700, 1200]);
  });

  it("waits at least an error's retryAfterMs", async () => {
    const busy = Object.assign(new Error('busy'), { retryAfterMs: 90_000 });
    await play(pull([1]).pipe(stage(vi.fn().mockRejectedValueOnce(busy), { retry: {} })));
    expect(Date.now()).toBe(90_000);
  });

  it('makes three attempts unless told otherwise, and counts the retries', async () => {
    const stats = await play(pull([1]).pipe(stage(throwing(bad), { retry: {}, onError: 'skip' })));
    expect(stageOf(stats, name)).toMatchObject({ retried: 2, failed: 1, emitted: 0 });
  });

  it('retries only what `when` accepts', async () => {
    const when = vi.fn((_, attempt) => attempt < 2);
    const pipeline = pull([1]).pipe(stage(throwing(bad), { retry: { attempts: 9, when } }));
    await expect(play(pipeline)).rejects.toBe(bad);
    expect(when.mock.calls).toEqual([
      [bad, 1],
      [bad, 2],
    ]);
  });

  it('ends an attempt at timeoutMs, fires its signal and ignores its late result', async () => {
    const signals = [];
    const handler = (n, { signal, attempt }) =>
      after(signals.push(signal) && attempt === 1 ? 60 : 5, n);
    const options = { timeoutMs: 50, retry: { attempts: 2 } };
    expect(await valuesOf(pull([1]).pipe(stage(handler, options)))).toEqual([1]);
    expect(signals.map(({ reason }) => reason)).toEqual([expect.any(TimeoutError), undefined]);
  });

  it('rule 5: acknowledges a skipped record', async () => {
    const { source, log } = tracked(3);
    expect(await valuesOf(source.pipe(stage(failing(1), { onError: 'skip' })))).toEqual([0, 2]);
    expect(sorted(log.acked)).toEqual(upTo(3));
  });

  it('rule 5: acknowledges a dead letter once it is written', async () => {
    const { source, log } = tracked(1);
    const onError = vi.fn(() => after(1000));
    await startFor(500, source.pipe(stage(failing(0), { onError, retry: { attempts: 2 } })));
    expect(onError.mock.calls).toEqual([[{ value: 0, error: bad, stage: name, attempts: 2 }]]);
    expect(log.acked).toEqual([]);
    await vi.advanceTimersByTimeAsync(1000);
    expect(log.acked).toEqual([0]);
  });

  it('rule 5: fails the run if the dead letter cannot be written', async () => {
    const { source, log } = tracked(1);
    const onError = throwing(new Error('disk full'));
    await expect(play(source.pipe(stage(failing(0), { onError })))).rejects.toThrow('disk full');
    expect(log.acked).toEqual([]);
  });

  it('rule 7: an abort fires the signals, and no retry follows', async () => {
    const signals = [];
    const handler = (_, { signal }) => never(signals.push(signal));
    const handle = await startFor(10, pull([1]).pipe(stage(handler, { retry: {}, timeoutMs: 99 })));
    handle.abort();
    await vi.runAllTimersAsync();
    expect(signals.map(({ aborted }) => aborted)).toEqual([true]);
  });
});
