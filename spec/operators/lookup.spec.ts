import fc from 'fast-check';
import { generate, lookup, pull, sink, start } from 'rx-sluice';
import { beforeEach, describe, expect, it, vi } from 'vitest';
import { after, never, tracked, upTo } from '../support/flow.js';
import { play, startFor, valuesOf } from '../support/virtual-time.js';

let asked;
const itself = (value) => value;
const doubles = (keys) => (asked.push(keys), new Map(keys.map((key) => [key, 2 * key])));
const valuesFor = async (source, options) =>
  (await valuesOf(source.pipe(lookup({ key: itself, loadMany: doubles, ...options })))).map(
    ({ value }) => value,
  );
const spaced = (ms, keys) =>
  pull(async function* () {
    for (const key of keys) yield await after(ms, key);
  });

beforeEach(() => {
  vi.useFakeTimers({ now: 0 });
  asked = [];
});

describe('lookup', () => {
  it('gives each record its value in order, however loads overlap and fail', async () => {
    const load = fc.record({ ms: fc.nat(50), fails: fc.boolean() });
    const property = async (keys, loads, ttlMs, maxKeys) => {
      async function loadMany(some, { attempt }) {
        const { ms = 0, fails } = loads.pop() ?? {};
        await after(ms);
        if (fails && attempt < 3) throw new Error('down');
        return doubles(some.filter((key) => key !== 3));
      }
      const options = { key: itself, loadMany, ttlMs, maxKeys, batchSize: 3, retry: {} };
      expect(await valuesOf(pull(keys).pipe(lookup(options)))).toEqual(
        keys.map((key) => ({ record: key, value: [3, null].includes(key) ? undefined : 2 * key })),
      );
    };
    const keys = fc.array(fc.option(fc.nat(6)), { maxLength: 25 });
    const [ttl, most] = [fc.constantFrom(0, 20, 1e6), fc.constantFrom(1, 100)];
    await fc.assert(fc.asyncProperty(keys, fc.array(load), ttl, most, property));
  });

  it('asks for many keys at once, and for each once while it is cached or on its way', async () => {
    const loadMany = (keys) => after(100, doubles(keys));
    await valuesFor(pull([1, 1, 2, 2, 3, 1, 1, 2, 3]), { loadMany, batchSize: 3, ttlMs: 1000 });
    expect(asked).toEqual([[1, 2], [3]]);
  });

  it('caches nothing by default, and else for ttlMs and up to maxKeys', async () => {
    const loadsOf = async (keys, options) => {
      asked = [];
      await valuesFor(spaced(100, keys), options);
      return asked.flat();
    };
    expect(await loadsOf([1, 1], {})).toEqual([1, 1]);
    expect(await loadsOf([1, 1, 1, 1], { ttlMs: 250 })).toEqual([1, 1]);
    expect(await loadsOf([1, 2, 1, 3, 1, 2], { ttlMs: 1e6, maxKeys: 2 })).toEqual([1, 2, 3, 2]);
  });

  it("finds a database's 7 for a file's '7'", async () => {
    const loadMany = () => new Map([[7, 'seven']]);
    expect(await valuesFor(pull(['7', 7n, '8']), { loadMany })).toEqual([
      'seven',
      'seven',
      undefined,
    ]);
  });

  it('charges its rate limit only for keys that it asks for', async () => {
    const rateLimit = { limit: 2, perMs: 60_000, cost: (keys) => keys.length };
    await valuesFor(spaced(100, [1, 2, 1, 2]), { rateLimit, ttlMs: 1e6 });
    expect(Date.now()).toBeLessThan(1000);
    await valuesFor(spaced(100, [1, 2, 3]), { rateLimit, ttlMs: 1e6 });
    expect(Date.now()).toBeGreaterThan(60_000);
  });

  it('ignores what an attempt gives after it has timed out', async () => {
    const loadMany = (_, { attempt }) => after(attempt === 1 ? 300 : 0, new Map([[1, attempt]]));
    const options = { loadMany, timeoutMs: 10, retry: {}, ttlMs: 1e6 };
    expect(await valuesFor(spaced(500, [1, 1]), options)).toEqual([2, 2]);
  });

  it('acknowledges nothing whose load failed', async () => {
    const { source, log } = tracked(upTo(3));
    const loadMany = () => Promise.reject(new Error('down'));
    const pipeline = source.pipe(lookup({ key: itself, loadMany }), sink(itself));
    await expect(play(pipeline)).rejects.toThrow('down');
    expect(log.acked).toEqual([]);
  });

  it('stays in an outage through batches that make no call', async () => {
    const loadMany = () => Promise.reject(new Error('down'));
    const options = { key: itself, loadMany, retry: { attempts: 1000 } };
    const run = start(spaced(3000, [1, null]).pipe(lookup(options)), { onEvent: itself });
    await vi.advanceTimersByTimeAsync(6100);
    expect(run.health().ready).toBe(false);
    run.abort();
  });

  it('stops reading while its loads stall', async () => {
    const make = vi.fn(itself);
    const pipeline = generate(make).pipe(lookup({ key: itself, loadMany: never }));
    (await startFor(10_000, pipeline)).abort();
    expect(make.mock.calls.length).toBeLessThanOrEqual(1000);
  });

  it('names the cure for rows in place of a Map, and for batches in place of records', async () => {
    await expect(valuesFor(pull([1]), { loadMany: () => [{ id: 1 }] })).rejects.toThrow('new Map(');
    const key = (record) => record.id;
    await expect(valuesFor(pull([[{ id: 1 }]]), { key })).rejects.toThrow('Put unbatch() before');
  });
});
