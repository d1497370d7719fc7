import {
  AbortError,
  batch,
  discard,
  DrainTimeoutError,
  generate,
  OverflowError,
  parallel,
  pull,
  sequential,
  start,
  untilDrain,
} from 'rx-sluice';
import { catchError, EMPTY, interval, range, repeat, Subject } from 'rxjs';
import { beforeEach, describe, expect, it, vi } from 'vitest';
import { after, never, stageOf, tracked, upTo } from '../../../support/flow.js';
import { elapse, play, startFor } from '../../../support/virtual-time.js';

beforeEach(() => void vi.useFakeTimers({ now: 0 }));

const slow = sequential((n) => after(10, n));

describe('rule 6: a drain', () => {
  it('stops reading, and finishes and acknowledges all that was read', async () => {
    const { source, log } = tracked(1000);
    const handle = await startFor(35, source.pipe(slow, batch(), discard()));
    const { read } = log;
    const done = handle.drain();
    expect(handle.stats().state).toBe('draining');
    expect((await elapse(done)).state).toBe('done');
    expect(log).toEqual({ read, acked: upTo(read), closed: 1 });
  });

  it('aborts after 30 s, with the count left unfinished', async () => {
    const handle = await startFor(0, pull(upTo(5)).pipe(sequential(never)));
    const error = await elapse(handle.drain()).catch((reason) => reason);
    expect(error).toBeInstanceOf(DrainTimeoutError);
    expect([error.unfinished, Date.now(), handle.stats().state]).toEqual([5, 30_000, 'aborted']);
  });

  it.each([
    ['interval', interval(1)],
    ['repeat()', pull([1]).pipe(slow, repeat())],
  ])('ends %s at untilDrain()', async (_, source) => {
    const handle = await startFor(50, source.pipe(untilDrain(), discard()));
    expect((await elapse(handle.drain())).state).toBe('done');
  });
});

describe('rule 7: an abort', () => {
  it('rejects done, and acknowledges nothing unfinished', async () => {
    const { source, log } = tracked(100);
    const handle = await startFor(25, source.pipe(slow));
    handle.abort();
    await expect(handle.done).rejects.toThrow(AbortError);
    await vi.runAllTimersAsync();
    expect(log).toMatchObject({ acked: [0, 1], closed: 1 });
  });

  it('by a signal that has fired already reads nothing', async () => {
    const { source, log } = tracked(100);
    await expect(play(source, { signal: AbortSignal.abort('too late') })).rejects.toBe('too late');
    expect(log.read).toBe(0);
  });

  it('waits 5 s at most for a source that will not close', async () => {
    const handle = await startFor(0, pull([1], { close: never }).pipe(sequential(never)));
    handle.abort();
    await expect(elapse(handle.done)).rejects.toThrow(AbortError);
    expect(Date.now()).toBe(5000);
  });
});

describe('rule 3: a source that cannot be paused', () => {
  it('may queue 10,000 items, and then fails the run past any catchError', async () => {
    const input = new Subject();
    const handle = start(
      input.pipe(
        sequential(never),
        catchError(() => EMPTY),
      ),
    );
    for (const n of upTo(10_001)) input.next(n);
    expect(handle.stats().state).toBe('running');
    input.next(-1);
    await expect(handle.done).rejects.toThrow(OverflowError);
    await expect(handle.done).rejects.toThrow(/sequential holds 10,000 items.*pull\(\).*queue\(\)/);
  });

  it('may bring far more during subscribe', async () => {
    const stats = await play(range(100_000).pipe(sequential(async (n) => n)));
    expect(stageOf(stats, 'sequential').emitted).toBe(100_000);
  });
});

describe('stats()', () => {
  it('lists the stages from source to sink, and numbers a repeated name', async () => {
    const pipeline = generate(Number, { count: 5 }).pipe(
      slow,
      slow,
      batch({ name: 'pairs', size: 2 }),
    );
    const { stages, ...whole } = await play(pipeline, { name: 'trial' });
    expect(whole).toMatchObject({ name: 'trial', state: 'done', elapsedMs: 60 });
    expect(stages.map(({ name, received, emitted }) => [name, received, emitted])).toEqual([
      ['generate', 5, 5],
      ['sequential', 5, 5],
      ['sequential#2', 5, 5],
      ['pairs', 5, 3],
    ]);
  });

  it('shows what waits and what runs', async () => {
    const handle = await startFor(0, pull(upTo(10)).pipe(parallel(never, { concurrency: 3 })));
    expect(stageOf(handle.stats(), 'parallel')).toMatchObject({
      queued: 7,
      active: 3,
      concurrency: 3,
    });
  });
});
