import { memoryState, pull, run, shard } from 'rx-sluice';
import { repeat } from 'rxjs';
import { describe, expect, it, vi } from 'vitest';
import { stateStore } from '../../../../lib/strategies/commits/attach.js';
import { decodeState } from '../../../../lib/strategies/stores/format.js';
import { after, marbles, throwing } from '../../../support/flow.js';
import { elapse, play } from '../../../support/virtual-time.js';
import { count, itKeepsState, through } from './behaviour.js';

const roomy = () => memoryState({ maxKeys: 100 });

describe('memoryState', () => {
  itKeepsState(roomy);

  it('forgets the key that has been idle longest, past maxKeys', async () => {
    const options = { state: memoryState({ maxKeys: 2 }), concurrency: 1, prefetch: 1 };
    expect(await through('abacab', String, count, options)).toEqual([1, 1, 2, 1, 3, 1]);
  });

  it('forgets a key ttlMs after its latest record', () => {
    marbles(({ cold, expectObservable }) => {
      const seenBefore = (_, { state }) => (state.value = state.value ? 'y' : 'n');
      const stage = shard(String, seenBefore, { state: memoryState({ ttlMs: 4 }) });
      expectObservable(cold('a--a--a-----a|').pipe(stage)).toBe('n--y--y-----n|');
    });
  });

  it('rule 9: starts empty for each subscription', () => {
    marbles(({ expectObservable }) => {
      const counts = pull('a').pipe(shard(String, count, { state: roomy() }), repeat(2));
      expectObservable(counts).toBe('(xx|)', { x: 1 });
    });
  });

  it('needs a bound', () => {
    expect(() => memoryState({})).toThrow('give maxKeys or ttlMs');
  });
});

const storeWith = (backend) =>
  stateStore({ name: 'own', backend: { client: {}, count: async () => 0, ...backend } });

describe('shard with state', () => {
  it('ignores what an attempt does after it has timed out', async () => {
    vi.useFakeTimers();
    const handler = async (n, context) => count(await after(n), context);
    const options = { state: roomy(), timeoutMs: 10, onError: 'skip' };
    expect(await elapse(through([15, 9, 1], () => 'k', handler, options))).toEqual([1, 2]);
  });

  it.each([
    ['state that cannot be stored', 'k', { call: Number }, /state\.value\.call cannot be stored/],
    ['state that is too large', 'k', 'x'.repeat(4e6), /4 million characters/],
    ['a key that is too long', 'k'.repeat(600), 1, /600 characters/],
  ])('gives onError the record with %s', async (_, key, value, message) => {
    const onError = vi.fn();
    await through(
      [1],
      () => key,
      (__, { state }) => (state.value = value),
      { state: roomy(), onError },
    );
    expect(onError.mock.calls[0][0].error.message).toMatch(message);
  });

  it('retries a store that is down without calling the handler again, then fails the run', async () => {
    vi.useFakeTimers();
    const commit = vi.fn(async () => throwing(new Error('down'))());
    const state = storeWith({ load: async () => new Map(), commit, isTransient: () => true });
    const [ack, handler] = [vi.fn(), vi.fn(count)];
    const source = pull([1], { ack, id: String });
    await expect(
      play(source.pipe(shard(String, handler, { state, onError: 'skip' }))),
    ).rejects.toThrow('down');
    expect([commit, handler, ack].map(({ mock }) => mock.calls.length)).toEqual([14, 1, 0]);
  });

  it('fails the run on damaged state, and skips no record for it', async () => {
    const state = storeWith({ load: async () => new Map([['"north"', { text: '1:[{' }]]) });
    const stage = shard(
      () => 'north',
      (n) => n,
      { state, onError: 'skip' },
    );
    await expect(run(pull([1]).pipe(stage))).rejects.toThrow('shard: the stored state is damaged.');
  });

  it('reads state of format 1', () => {
    expect(
      decodeState('shard', '1:[{"n":1,"at":2},7,["Date","2026-01-02T00:00:00.000Z"]]'),
    ).toEqual({
      n: 7,
      at: new Date('2026-01-02'),
    });
  });
});
