import { getEventListeners } from 'node:events';
import { afterEach, beforeEach, describe, expect, test, vi } from 'vitest';
import { withDeadline } from '../../../lib/base/deadline.js';
import { sleep } from '../../../lib/base/clock.js';

const reason = new Error('stopped');
let stop: AbortController;

beforeEach(() => {
  vi.useFakeTimers();
  stop = new AbortController();
});

afterEach(() => {
  const timers = vi.getTimerCount();
  vi.useRealTimers();
  expect(timers).toBe(0);
  expect(getEventListeners(stop.signal, 'abort')).toEqual([]);
});

describe('sleep', () => {
  test('ends when its time is up', async () => {
    const woke = vi.fn();
    void sleep(100, stop.signal).then(woke);
    await vi.advanceTimersByTimeAsync(99);
    expect(woke).not.toHaveBeenCalled();
    await vi.advanceTimersByTimeAsync(1);
    expect(woke).toHaveBeenCalled();
  });

  test("rejects with the signal's reason, whether that fires before or during it", async () => {
    const during = sleep(100, stop.signal);
    stop.abort(reason);
    await expect(during).rejects.toBe(reason);
    await expect(sleep(100, stop.signal)).rejects.toBe(reason);
  });
});

describe('withDeadline', () => {
  const late = new Error('late');
  const deadline = (timeoutMs: number | null) => ({
    timeoutMs,
    late: () => late,
    signals: [undefined, stop.signal],
  });
  const endless = () => vi.fn<(signal: AbortSignal) => Promise<never>>(() => new Promise(() => {}));

  test('gives the outcome of work that is in time', async () => {
    const fail = (): never => {
      throw reason;
    };
    expect(await withDeadline(() => Promise.resolve(7), deadline(100))).toBe(7);
    await expect(withDeadline(() => Promise.reject(reason), deadline(100))).rejects.toBe(reason);
    await expect(withDeadline(fail, deadline(100))).rejects.toBe(reason);
  });

  test('gives up on work that ignores its signal', async () => {
    const work = endless();
    const outcome = withDeadline(work, deadline(100)).catch((error: unknown) => error);
    await vi.advanceTimersByTimeAsync(99);
    expect(work.mock.lastCall?.[0].aborted).toBe(false);
    await vi.advanceTimersByTimeAsync(1);
    expect(await outcome).toBe(late);
    expect(work.mock.lastCall?.[0].reason).toBe(late);
  });

  test('is late with a TimeoutError by default', async () => {
    const outcome = withDeadline(endless(), { timeoutMs: 100 }).catch(String);
    await vi.advanceTimersByTimeAsync(100);
    expect(await outcome).toBe('TimeoutError: No answer came in 100 ms.');
  });

  test('ends on a signal, and then starts no more work', async () => {
    const work = endless();
    const during = withDeadline(work, deadline(null));
    expect(vi.getTimerCount()).toBe(0);
    stop.abort(reason);
    await expect(during).rejects.toBe(reason);
    expect(work.mock.lastCall?.[0].reason).toBe(reason);
    await expect(withDeadline(work, deadline(100))).rejects.toBe(reason);
    expect(work).toHaveBeenCalledOnce();
  });
});
