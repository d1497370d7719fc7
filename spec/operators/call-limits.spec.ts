// The `rateLimit` option with several limits and corrected costs, and the pause that a service asks for.
import fc from 'fast-check';
import { OptionError, parallel, pull, sequential, shard, sink } from 'rx-sluice';
import { of } from 'rxjs';
import { beforeEach, describe, expect, it, vi } from 'vitest';
import { after, fullestWindow, upTo } from '../support/flow.js';
import { play, startFor } from '../support/virtual-time.js';

let calls;
const note = (value) => void calls.push({ value, at: Date.now() });
const timesOf = (weigh = () => 1) =>
  calls.flatMap(({ value, at }) => upTo(weigh(value)).map(() => at));
const secondsOf = () => calls.map(({ at }) => Math.round(at / 1000));
const itself = (value) => value;

beforeEach(() => {
  vi.useFakeTimers({ now: 0 });
  calls = [];
});

describe('several limits', () => {
  it('hold in every window, each of them, and every call is made', async () => {
    const call = fc.record({ cost: fc.nat(9), ms: fc.constantFrom(0, 40, 250), key: fc.nat(1) });
    const property = async (values, requests, concurrency) => {
      calls = [];
      const rateLimit = [
        { limit: requests, perMs: 100 },
        { limit: 9, perMs: 300, cost: ({ cost }) => cost },
        { limit: 2, perMs: 150, key: ({ key }) => key },
      ];
      const handle = (value) => (note(value), after(value.ms));
      await play(pull(values).pipe(parallel(handle, { concurrency, rateLimit })));
      expect(calls).toHaveLength(values.length);
      const fullest = (perMs, weigh?) => fullestWindow(timesOf(weigh), perMs);
      expect(fullest(100)).toBeLessThanOrEqual(requests);
      expect(fullest(300, ({ cost }) => cost)).toBeLessThanOrEqual(9);
      expect(fullest(150, ({ key }) => key)).toBeLessThanOrEqual(2);
    };
    const count = fc.integer({ min: 1, max: 5 });
    await fc.assert(fc.asyncProperty(fc.array(call, { maxLength: 14 }), count, count, property), {
      numRuns: 60,
    });
  });

  it('are each used to the full', async () => {
    const rateLimit = [
      { limit: 2, perMs: 1000 },
      { limit: 5, perMs: 10_000 },
    ];
    await play(pull(upTo(10)).pipe(parallel(note, { rateLimit })));
    expect(secondsOf()).toEqual([0, 0, 1, 1, 2, 10, 10, 11, 11, 12]);
  });

  it('let no cheap call pass a costly one that waits', async () => {
    const rateLimit = [
      { limit: 1, perMs: 100 },
      { limit: 10, perMs: 1000, cost: itself },
    ];
    const costs = [1, 10, 1, 1, 1, 1];
    await play(pull(costs).pipe(parallel(note, { rateLimit })));
    expect(calls.map(({ value }) => value)).toEqual(costs);
  });

  it('let other keys pass one that is at its own limit', async () => {
    const rateLimit = [
      { limit: 100, perMs: 1000 },
      { limit: 1, perMs: 60_000, key: itself },
    ];
    await play(pull(['a', 'a', 'b', 'c']).pipe(parallel(note, { rateLimit })));
    expect(secondsOf()).toEqual([0, 0, 0, 60]);
  });

  it('give up the place of a run that is aborted', async () => {
    const rateLimit = [
      { limit: 5, perMs: 1000 },
      { limit: 1, perMs: 10_000 },
    ];
    const limited = sequential(note, { rateLimit });
    (await startFor(1000, pull([1, 2]).pipe(limited))).abort();
    await play(pull([3]).pipe(limited));
    expect([calls.map(({ value }) => value), secondsOf()]).toEqual([
      [1, 3],
      [0, 10],
    ]);
  });

  it('are checked one by one', () => {
    const limit = { limit: 1, perMs: 1 };
    const make = (rateLimit) => () => parallel(note, { rateLimit });
    expect(make([limit, { limit: 1 }])).toThrow('parallel: rateLimit[1].perMs takes');
    expect(make([])).toThrow('or an array of 1 to 16 of those');
    const shared = { ...limit, redis: { eval: note } };
    expect(make([shared, shared])).toThrow('Give each an id of its own');
  });
});

describe('actualCost', () => {
  const tokens = (estimate) => ({
    limit: 100,
    perMs: 10_000,
    cost: () => estimate,
    actualCost: itself,
  });
  const using = (used) => (note(used), after(10, used));

  it('gives back what was estimated too high', async () => {
    await play(pull(upTo(8).fill(10)).pipe(sequential(using, { rateLimit: tokens(50) })));
    expect(secondsOf()).toEqual([0, 0, 0, 0, 0, 0, 10, 10]);
  });

  it.each([1, 0])('charges what an estimate of %i left out', async (estimate) => {
    const rateLimit = { ...tokens(estimate), cost: (used) => (used > 1 ? estimate : 1) };
    await play(pull([250, 1]).pipe(sequential(using, { rateLimit })));
    expect(secondsOf()).toEqual([0, 20]);
  });

  it('charges a call that outlasts its window', async () => {
    const slow = (used) => (note(used), after(15_000, used));
    await play(pull([101, 1]).pipe(sequential(slow, { rateLimit: tokens(1) })));
    expect(secondsOf()).toEqual([0, 25]);
  });

  it('keeps what is really used within the limit, if no estimate is too low', async () => {
    const call = fc.record({ used: fc.nat(6), over: fc.nat(6), ms: fc.constantFrom(0, 30, 140) });
    const rateLimit = {
      limit: 12,
      perMs: 100,
      cost: ({ used, over }) => used + over,
      actualCost: itself,
    };
    const property = async (values) => {
      calls = [];
      const handle = ({ used, ms }) => (note(used), after(ms, used));
      await play(pull(values).pipe(parallel(handle, { concurrency: 3, rateLimit })));
      expect(calls).toHaveLength(values.length);
      expect(fullestWindow(timesOf(itself), 100)).toBeLessThanOrEqual(12);
    };
    await fc.assert(fc.asyncProperty(fc.array(call, { maxLength: 20 }), property));
  });

  it('keeps the estimate for undefined, and goes by the last value of an Observable', async () => {
    const handle = (used) => (note(used), of(99, used));
    const values = [0, undefined, 0, undefined, 0];
    await play(pull(values).pipe(shard(() => 'one', handle, { rateLimit: tokens(50) })));
    expect(secondsOf()).toEqual([0, 0, 0, 0, 10]);
  });

  it('fails the run if it is no cost, and does not repeat the call', async () => {
    const options = { rateLimit: tokens(1), retry: {}, onError: 'skip' };
    await expect(play(pull([NaN]).pipe(sequential(using, options)))).rejects.toThrow(OptionError);
    expect(calls).toHaveLength(1);
  });
});

describe('Retry-After', () => {
  const refusingOnce = (error) => (value) => {
    note(value);
    if (calls.length === 1) throw error;
    return after(1000);
  };

  it.each([
    ['retryAfterMs', { retryAfterMs: 30_000 }],
    ['Headers', { headers: new Headers({ 'retry-after': '30' }) }],
    ['a response with plain headers', { response: { headers: { 'retry-after': '30' } } }],
    ['a date', { headers: { 'retry-after': new Date(30_000).toUTCString() } }],
  ])('as %s pauses the whole stage', async (_, facts) => {
    const handle = refusingOnce(Object.assign(new Error('429'), facts));
    await play(pull(upTo(4)).pipe(parallel(handle, { concurrency: 2, retry: {} })));
    expect(secondsOf()).toEqual([0, 30, 30, 31, 31]);
  });

  it('does so though the record is given up, also in a sink with a rate limit', async () => {
    const options = { concurrency: 2, onError: 'skip', rateLimit: { limit: 1, perMs: 1000 } };
    await play(pull(upTo(3)).pipe(sink(refusingOnce({ retryAfterMs: 30_000 }), options)));
    expect(secondsOf()).toEqual([0, 30, 31]);
  });

  it('delays no other stage, and no run that has nothing left to do', async () => {
    const refuse = () => Promise.reject({ retryAfterMs: 30_000 });
    await play(pull([1]).pipe(parallel(refuse, { onError: 'skip' })));
    await play(pull([1]).pipe(parallel(note)));
    expect(secondsOf()).toEqual([0]);
  });
});
