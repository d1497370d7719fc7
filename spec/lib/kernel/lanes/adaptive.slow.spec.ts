import fc from 'fast-check';
import { adaptive, generate, iterate, parallel, pull, shard, sink, start } from 'rx-sluice';
import { interval, tap } from 'rxjs';
import { beforeEach, describe, expect, onTestFinished, test, vi } from 'vitest';
import { collect } from '../../../support/flow.js';
import { Service } from '../../../support/service.js';
import { elapse } from '../../../support/virtual-time.js';

beforeEach(() => void vi.useFakeTimers());

const concurrency = adaptive({ max: 200 });
const jitter = (random) => 0.9 + 0.2 * random;

const stages = {
  parallel: (call, options) => parallel(call, options),
  shard: (call, options) => shard((n) => n % 500, call, options),
  sink: (call, options) => sink(call, options),
};

/** Runs a stage against a service. `watch` lets it settle, and then gives what the service saw. */
function against(settings, options = {}, stage = stages.parallel, source = generate((n) => n)) {
  const service = new Service({ spread: jitter, ...settings });
  const handle = start(source.pipe(stage(service.call, { name: 'call', concurrency, ...options })));
  onTestFinished(() => handle.abort());
  async function watch(change = {}, { settleMs = 1500, ms = 2000 } = {}) {
    Object.assign(service, change);
    await vi.advanceTimersByTimeAsync(settleMs);
    service.take();
    await vi.advanceTimersByTimeAsync(ms);
    const seen = service.take();
    const ideal = ((service.capacity * ms) / service.ms) * (1 - service.bad);
    return { ...seen, ofIdeal: seen.served / ideal, slowdown: seen.latencyMs / service.ms };
  }
  return { handle, watch };
}

async function expectAtKnee(watching) {
  const seen = await watching;
  expect(seen.ofIdeal).toBeGreaterThan(0.85);
  expect(seen.slowdown).toBeLessThan(2);
  return seen;
}

describe('it follows a capacity of 20, 5 and 40', () => {
  test.each([
    ['parallel', 10],
    ['parallel', 50],
    ['shard', 25],
    ['sink', 25],
  ])('%s, where the service queues calls of %i ms', async (stage, ms) => {
    const { watch } = against({ ms }, {}, stages[stage]);
    const times = { settleMs: Math.max(1000, 40 * ms), ms: 80 * ms };
    for (const capacity of [20, 5, 40]) await expectAtKnee(watch({ capacity }, times));
  });

  test.each([
    ['skipped', { onError: 'skip' }, 0.1],
    ['retried', { retry: { attempts: 20, delayMs: 20 } }, 0.25],
  ])('where the service refuses calls, which are %s', async (_, options, most) => {
    vi.spyOn(Math, 'random').mockReturnValue(0.5);
    const { watch } = against({ refuses: true }, options);
    for (const capacity of [20, 5, 40]) {
      const { refused, served } = await expectAtKnee(watch({ capacity }));
      expect(refused / served).toBeLessThan(most);
    }
  });
});

test('a service that gets slower for everybody is still used to its capacity', async () => {
  const { watch } = against({ ms: 10 });
  for (const ms of [10, 40, 10]) await expectAtKnee(watch({ ms }));
});

test.each([
  ['spread widely', (random) => 0.4 + 1.2 * random],
  ['now and then ten times as long', (random) => (random < 0.02 ? 10 : 0.8)],
])('it stays near the knee when latencies are %s', async (_, spread) => {
  await expectAtKnee(against({ spread }).watch({}, { settleMs: 3000, ms: 5000 }));
});

test('a few bad records are no sign of overload', async () => {
  await expectAtKnee(against({ bad: 0.05 }, { onError: 'skip' }).watch());
});

test('it falls to min in an outage, and comes back after it', async () => {
  const { watch } = against({}, { onError: 'skip', concurrency: adaptive({ min: 2, max: 200 }) });
  await watch({}, { ms: 0 });
  expect((await watch({ bad: 1 })).most).toBe(2);
  await expectAtKnee(watch({ bad: 0 }));
});

test('slots that the input cannot fill are not added', async () => {
  const { handle, watch } = against({ capacity: 1000 }, {}, stages.parallel, interval(5));
  expect((await watch({}, { ms: 5000 })).served).toBeCloseTo(1000, -1);
  expect(handle.stats().stages.at(-1).concurrency).toBeLessThan(20);
});

test('slots that would only wait for a rate limit are not added', async () => {
  const rateLimit = { limit: 20, perMs: 100 };
  const fixed = await against({}, { rateLimit, concurrency: 20 }).watch({}, { settleMs: 200 });
  const { handle, watch } = against({ capacity: 1000 }, { rateLimit });
  expect((await watch()).served / fixed.served).toBeGreaterThan(0.85);
  expect(handle.stats().stages.at(-1).concurrency).toBeLessThan(50);
});

test('it stays near max when the service has more room', async () => {
  const { watch } = against({ capacity: 1000 }, { concurrency: adaptive({ max: 30 }) });
  const { most, served } = await watch();
  expect(most).toBe(30);
  expect(served / 3000).toBeGreaterThan(0.9);
});

test('tune with a number fixes the concurrency', async () => {
  const { handle, watch } = against({});
  await watch({}, { ms: 0 });
  handle.tune('call', { concurrency: 3 });
  expect(await watch()).toMatchObject({ most: 3, served: expect.closeTo(300, -1) });
});

test('it stays within its bounds, keeps order and loses nothing', async () => {
  const settings = fc.record({
    capacity: fc.integer({ min: 1, max: 20 }),
    ms: fc.integer({ min: 0, max: 30 }),
    refuses: fc.boolean(),
    bad: fc.constantFrom(0, 0.1, 0.9),
  });
  const counts = [fc.integer({ min: 1, max: 5 }), fc.nat(20), fc.integer({ min: 1, max: 999 })];
  const property = fc.asyncProperty(settings, ...counts, async (given, min, room, seed) => {
    const service = new Service({ ...given, spread: (random) => 2 * random }, seed);
    const input = Array.from({ length: 200 }, (_, n) => n);
    const [passed, failed, chosen] = [[], [], []];
    const options = { concurrency: adaptive({ min, max: min + room }), ordered: true };
    const handle = start(
      pull(input).pipe(
        parallel(service.call, { ...options, onError: ({ value }) => failed.push(value) }),
        tap((n) => passed.push(n) % 10 || chosen.push(handle.stats().stages[1].concurrency)),
      ),
    );
    await elapse(handle.done);
    expect(passed).toEqual(input.filter((n) => !failed.includes(n)));
    expect(chosen.filter((slots) => !(slots >= min && slots <= min + room))).toEqual([]);
    expect(service.take().most).toBeLessThanOrEqual(min + room);
  });
  await fc.assert(property, { numRuns: 30 });
});

test('each subscription starts from min', async () => {
  const service = new Service();
  const pipeline = generate((n) => n, { count: 200 }).pipe(parallel(service.call, { concurrency }));
  await elapse(collect(iterate(pipeline)));
  expect(service.take().most).toBeGreaterThan(4);
  const handle = start(pipeline);
  await vi.advanceTimersByTimeAsync(30);
  handle.abort();
  expect(service.take().most).toBe(1);
});

test('bad bounds are refused', () => {
  expect(() => adaptive({})).toThrow('adaptive: max takes a whole number');
  expect(() => adaptive({ min: 5, max: 4 })).toThrow('min takes 4 at most, but got 5');
});
