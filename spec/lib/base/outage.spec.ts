import { pull, sink, start } from 'rx-sluice';
import { outageRetry, retrying } from 'rx-sluice/connector';
import { beforeEach, describe, expect, it, vi } from 'vitest';
import { silentLog } from '../../../lib/base/log.js';
import { Outage } from '../../../lib/base/outage.js';
import { elapse, play } from '../../support/virtual-time.js';

const LONG = 600_000;
const away = new Error('The server is away.');
const isTransient = (error) => error === away;
const awayUntil = (ms) => async () => {
  if (Date.now() < ms) throw away;
};

let lines;
const log = { ...silentLog, warn: (line) => lines.push(line) };
const outageOf = (isEndless) => new Outage('toDb', () => ({ log, isEndless }));
const ride = (action, outage, given?, signal?) =>
  elapse(retrying(action, outageRetry(given, isTransient), signal, outage));

beforeEach(() => {
  vi.useFakeTimers({ now: 0 });
  lines = [];
});

describe('behind an endless source', () => {
  it('an outage of ten minutes is waited out, with one line as it begins and one as it ends', async () => {
    await ride(awayUntil(LONG), outageOf(true));
    expect(Date.now()).toBeLessThanOrEqual(LONG + 5000);
    expect(lines).toEqual([
      'toDb waits for its system, and tries again: The server is away.',
      expect.stringMatching(/^toDb goes on, after 60\d s\.$/),
    ]);
  });

  it('short outages get no line, however far apart, and each long one gets two', async () => {
    const outage = outageOf(true);
    for (const ms of [200, 200, 9000, 200, 9000]) {
      await ride(awayUntil(Date.now() + ms), outage);
      await vi.advanceTimersByTimeAsync(LONG);
    }
    expect(lines).toHaveLength(4);
  });

  it("the user's attempts, an error that is not transient and an abort each end the wait", async () => {
    const action = vi.fn(awayUntil(LONG));
    await expect(ride(action, outageOf(true), { attempts: 3 })).rejects.toBe(away);
    expect(action).toHaveBeenCalledTimes(3);

    const denied = vi.fn(() => Promise.reject(new Error('Wrong password.')));
    await expect(ride(denied, outageOf(true))).rejects.toThrow('Wrong password.');
    expect(denied).toHaveBeenCalledOnce();

    const controller = new AbortController();
    setTimeout(() => controller.abort(new Error('Enough.')), 60_000);
    await expect(ride(action, outageOf(true), {}, controller.signal)).rejects.toThrow('Enough.');
  });

  it("a sink's write waits it out, but a handler's plain retry keeps its limit", async () => {
    const into = (retry) =>
      pull([[1]], { isEndless: true }).pipe(sink(awayUntil(LONG), { name: 'toDb', retry }));
    await expect(play(into({ delayMs: 10 }), { log })).rejects.toThrow('away');
    expect(lines).toEqual([]);
    await play(into(outageRetry(undefined, isTransient)), { log });
    expect(lines).toEqual([
      expect.stringContaining('toDb waits'),
      expect.stringContaining('goes on'),
    ]);
  });

  it('a drain that it holds up still ends at its deadline', async () => {
    const retry = outageRetry(undefined, isTransient);
    const source = pull([[1]], { isEndless: true });
    const run = start(source.pipe(sink(awayUntil(LONG), { retry })), { log });
    await vi.advanceTimersByTimeAsync(60_000);
    await expect(elapse(run.drain())).rejects.toMatchObject({ name: 'DrainTimeoutError' });
    expect(vi.getTimerCount()).toBe(0);
  });
});

it('behind a source that ends, an outage fails the run within a minute', async () => {
  await expect(ride(awayUntil(LONG), outageOf(false))).rejects.toBe(away);
  expect(Date.now()).toBeGreaterThan(15_000);
  expect(Date.now()).toBeLessThan(60_000);
});

it('does not begin with a record that was refused before it', () => {
  vi.useFakeTimers();
  const outage = new Outage('store', () => ({ log: silentLog, isEndless: true }));
  outage.givesUp(new Error('a bad row'));
  vi.advanceTimersByTime(6000);
  outage.goesOn(new Error('no server'));
  vi.advanceTimersByTime(500);
  expect(outage.lastedMs).toBe(500);
});
