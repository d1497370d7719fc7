import { pull, shard } from 'rx-sluice';
import { beforeEach, describe, expect, it, vi } from 'vitest';
import { placeOf } from '../../lib/base/key.js';
import { after, marbles, never, sorted, stageOf, taking, tracked, upTo } from '../support/flow.js';
import { play, startFor, valuesOf } from '../support/virtual-time.js';

describe('shard', () => {
  it('rule 4: runs keys side by side, and each key in order', () => {
    marbles(({ expectObservable }) => {
      const byLetter = shard((value) => value.toLowerCase(), taking({ a: 5, A: 2, b: 1, B: 2 }));
      expectObservable(pull('aAbB').pipe(byLetter)).toBe('-b-B-a-(A|)');
    });
  });
});

describe.each([false, true])('shard with pinned: %s', (pinned) => {
  beforeEach(() => void vi.useFakeTimers());

  it('loses nothing with far more keys than slots', async () => {
    const stage = shard(String, (n) => after(n % 3, n), { concurrency: 4, pinned });
    expect(sorted(await valuesOf(pull(upTo(1500)).pipe(stage)))).toEqual(upTo(1500));
  });

  it("rule 4: a retry keeps its key's place in line", async () => {
    const handler = async (n, { attempt }) => {
      if (n % 4 === 0 && attempt < 3) throw new Error('not yet');
      return n;
    };
    const stage = shard((n) => n % 3, handler, { retry: { attempts: 3 }, pinned });
    const values = await valuesOf(pull(upTo(30)).pipe(stage));
    for (const key of upTo(3)) {
      const ofKey = (n) => n % 3 === key;
      expect(values.filter(ofKey)).toEqual(upTo(30).filter(ofKey));
    }
  });

  it('rule 4: a dead-lettered record lets its key go on', async () => {
    const onError = vi.fn();
    const handler = (n) => (n === 1 ? Promise.reject(new Error('bad')) : n);
    const values = await valuesOf(
      pull(upTo(4)).pipe(shard(() => 'k', handler, { onError, pinned })),
    );
    expect(values).toEqual([0, 2, 3]);
    expect(onError).toHaveBeenCalledExactlyOnceWith(expect.objectContaining({ value: 1 }));
  });

  it('a failing key fails the run, and does not stall it', async () => {
    const handler = (n) => (n === 5 ? Promise.reject(new Error('bad')) : after(1));
    await expect(play(pull(upTo(50)).pipe(shard(String, handler, { pinned })))).rejects.toThrow(
      'bad',
    );
  });

  it('sends a record whose key cannot be had to onError', async () => {
    const onError = vi.fn();
    const stage = shard(
      (row) => row.id,
      (row) => row.id,
      { onError, pinned },
    );
    expect(await valuesOf(pull([null, { id: {} }, { id: 1 }]).pipe(stage))).toEqual([1]);
    expect(onError.mock.calls.map(([{ error }]) => error.message)).toEqual([
      expect.stringContaining('null'),
      'shard: a key must be a string or a number, but got an object.',
    ]);
  });
});

describe('the look-ahead of shard', () => {
  beforeEach(() => void vi.useFakeTimers());

  it('lets other keys pass a stuck one, until 1,000 wait behind it', async () => {
    const { source, log } = tracked(5000);
    const stuckEvens = shard(
      (n) => (n % 2 === 0 ? 'even' : n),
      (n) => (n % 2 === 0 ? never() : n),
    );
    const handle = await startFor(100, source.pipe(stuckEvens));
    expect(stageOf(handle.stats(), 'shard')).toMatchObject({ queued: 1000, active: 1 });
    expect(log.acked).toHaveLength(1000);
  });

  it('keeps a pinned key in the lane that it hashes to', async () => {
    const stage = shard(
      (n) => n % 10,
      (n, { lane }) => [n % 10, lane],
      { concurrency: 4, pinned: true },
    );
    for (const [key, lane] of await valuesOf(pull(upTo(100)).pipe(stage))) {
      expect(lane).toBe(placeOf(key, 4));
    }
  });
});
