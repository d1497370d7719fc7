import { EventEmitter, on } from 'node:events';
import { Readable } from 'node:stream';
import { discard, generate, pull, sequential, start } from 'rx-sluice';
import { repeat } from 'rxjs';
import { beforeEach, describe, expect, it, vi } from 'vitest';
import { silentLog } from '../../lib/base/log.js';
import { after, never, throwing, tracked, upTo } from '../support/flow.js';
import { elapse, play, startFor, valuesOf } from '../support/virtual-time.js';

beforeEach(() => void vi.useFakeTimers({ now: 0 }));

/** An iterator that never yields, as a quiet broker's would not. */
const idleIterator = () => ({
  next: vi.fn(never),
  return: vi.fn(async () => ({ done: true })),
  [Symbol.asyncIterator]() {
    return this;
  },
});

describe('pull', () => {
  it.each([
    ['an array', () => [1, 2]],
    ['a generator', () => [1, 2].values()],
    ['a Node stream', () => Readable.from([1, 2])],
    ['a function', () => () => new Set([1, 2])],
  ])('reads %s', async (_, make) => {
    vi.useRealTimers();
    const seen = [];
    await start(pull(make()).pipe(sequential((n) => seen.push(n)))).done;
    expect(seen).toEqual([1, 2]);
  });

  it('rule 9: reads anew for each subscription', async () => {
    expect(await valuesOf(generate(String, { count: 2 }).pipe(repeat(2)))).toEqual([...'0101']);
  });

  it('passes on the error of its input, and closes', async () => {
    const close = vi.fn();
    const broken = async function* () {
      yield 1;
      throw new Error('lost');
    };
    await expect(play(pull(broken, { close }))).rejects.toThrow('lost');
    expect(close).toHaveBeenCalledOnce();
  });

  it.each([
    ['before its first read', 0],
    ['during a read', 1],
  ])('rule 7: an abort %s fires its signal and closes it once', async (_, reads) => {
    const [iterator, close] = [idleIterator(), vi.fn()];
    const input = vi.fn(() => iterator);
    const handle = start(pull(input, { close }));
    if (reads > 0) await vi.advanceTimersByTimeAsync(10);
    handle.abort();
    await expect(elapse(handle.done)).rejects.toThrow('aborted');
    expect(input.mock.calls[0][0].aborted).toBe(true);
    const calls = [iterator.next, iterator.return, close].map(({ mock }) => mock.calls.length);
    expect(calls).toEqual([reads, 1, 1]);
  });

  it('rule 6: with onDrain, reads on until its input ends', async () => {
    let isDraining = false;
    const input = async function* () {
      while (!isDraining) yield await after(10, 'live');
      yield 'fetched earlier';
    };
    const seen = [];
    const source = pull(input, { onDrain: () => (isDraining = true) });
    await elapse((await startFor(15, source.pipe(sequential((item) => seen.push(item))))).drain());
    expect(seen).toEqual(['live', 'live', 'fetched earlier']);
  });
});

describe('rule 6: a drain during a read that pops a queue', () => {
  async function drainWhilePopping(ms) {
    const [popped, seen, warn] = [[], [], vi.fn()];
    async function* pop() {
      for (;;) yield popped.push(await after(ms));
    }
    const pipeline = pull(pop).pipe(sequential((item) => seen.push(item)));
    const handle = start(pipeline, { log: { ...silentLog, warn } });
    await vi.advanceTimersByTimeAsync(ms + 1);
    await elapse(handle.drain());
    await vi.advanceTimersByTimeAsync(ms);
    return { popped: popped.length, seen, warnings: warn.mock.calls.flat() };
  }

  it.each([20, 400, 2900])(
    'finishes the item of a read of %i ms, and starts no other',
    async (ms) => {
      expect(await drainWhilePopping(ms)).toEqual({ popped: 2, seen: [1, 2], warnings: [] });
    },
  );

  it('gives up on it after a tenth of the timeout, and says so', async () => {
    const warnings = [expect.stringMatching(/^pull: the drain waited 3000 ms.*signal.*onDrain/)];
    expect(await drainWhilePopping(20_000)).toEqual({ popped: 2, seen: [1], warnings });
  });

  it('closes the input only after that item', async () => {
    const events = [];
    async function* pop() {
      try {
        for (;;) yield await after(2000, 'item');
      } finally {
        events.push(await after(1000, 'returned'));
      }
    }
    const source = pull(pop, { close: () => events.push('closed') });
    await elapse((await startFor(1, source.pipe(sequential((one) => events.push(one))))).drain());
    expect(events).toEqual(['item', 'returned', 'closed']);
  });

  it('finishes the item of a read that has itself begun the drain', async () => {
    async function* pop() {
      void handle.drain();
      yield await after(10, 'last');
    }
    const seen = [];
    const handle = start(pull(pop).pipe(sequential((item) => seen.push(item))));
    await elapse(handle.done);
    expect(seen).toEqual(['last']);
  });

  it('fails with the error of a read that it has not cancelled', async () => {
    async function* pop() {
      yield await after(100).then(throwing(new Error('refused')));
    }
    await expect(elapse((await startFor(1, pull(pop))).drain())).rejects.toThrow('refused');
  });

  it.each([
    ['heeds its signal', (signal) => on(new EventEmitter(), 'item', { signal })],
    ['ends on return()', () => on(new EventEmitter(), 'item')],
    ['is a stream', () => new Readable({ read: () => undefined })],
  ])('soon ends an idle input that %s', async (_, input) => {
    const handle = await startFor(1, pull(input));
    const done = handle.drain();
    await vi.advanceTimersByTimeAsync(250);
    expect((await done).state).toBe('done');
  });
});

it('nack hears of each item that was read and will not be acknowledged', async () => {
  const nacked = [];
  const { source, log } = tracked(5, { nack: (n) => nacked.push(n) });
  (await startFor(25, source.pipe(sequential(() => after(10))))).abort();
  expect([log.acked, nacked.toSorted()]).toEqual([
    [0, 1],
    [2, 3, 4],
  ]);
});

describe('an async ack', () => {
  it('rule 6: is awaited by done, and the source closes after it', async () => {
    const events = [];
    const ack = async (n) => events.push(await after(100, `ack ${n}`));
    await play(pull([1, 2], { ack, close: () => events.push('close') }).pipe(discard()));
    expect(events).toEqual(['ack 1', 'ack 2', 'close']);
  });

  it.each([throwing(new Error('no ack')), () => after(50).then(throwing(new Error('no ack')))])(
    'fails the run if it fails',
    async (ack) => {
      await expect(play(pull([1], { ack }).pipe(discard()))).rejects.toThrow('no ack');
    },
  );

  it('rule 1: pauses the reading when too many are under way', async () => {
    const { source, log } = tracked(upTo(100), { ack: never, maxPendingAcks: 5 });
    await startFor(10, source.pipe(discard()));
    expect(log.read).toBe(5);
  });
});
