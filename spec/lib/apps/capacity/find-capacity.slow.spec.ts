import { findCapacity } from 'rx-sluice';
import { beforeEach, expect, test, vi } from 'vitest';
import { Service } from '../../../support/service.js';
import { elapse } from '../../../support/virtual-time.js';

beforeEach(() => void vi.useFakeTimers());

const capacityOf = (settings, options?) =>
  elapse(findCapacity(new Service(settings).call, [1], options));

test.each([1, 5, 20, 40])('it finds a capacity of %i within seconds', async (capacity) => {
  const { best, curve, stoppedBy } = await capacityOf({ capacity });
  expect(best.concurrency).toBe(capacity);
  expect(best.rate / (50 * capacity)).toBeCloseTo(1, 1);
  expect(best).toMatchObject({ errors: 0, latencyMs: { mean: expect.closeTo(20) } });
  expect(curve.at(-1).concurrency).toBeLessThanOrEqual(4 * capacity);
  expect(curve.at(-1).latencyMs.mean).toBeGreaterThan(30);
  expect(stoppedBy).toBe('flat');
  expect(performance.now()).toBeLessThan(7000);
});

test('it stops when errors rise, and leaves a refusing service alone', async () => {
  const service = new Service({ capacity: 12, refuses: true });
  const { best, curve, stoppedBy } = await elapse(findCapacity(service.call, [1]));
  expect([best.concurrency, best.errors, stoppedBy]).toEqual([12, 0, 'errors']);
  expect(curve.at(-1)).toMatchObject({ concurrency: 16, lastError: new Error('429') });
  expect(curve.at(-1).errors).toBeGreaterThan(0.1);
  expect(service.take().refused).toBeLessThan(50);
});

test('bad records do not end the sweep', async () => {
  const { best, stoppedBy } = await capacityOf({ capacity: 16, bad: 0.05 });
  expect([best.concurrency, stoppedBy]).toEqual([expect.toBeOneOf([15, 16]), 'flat']);
  expect(best.errors).toBeCloseTo(0.05, 1);
});

test('nor do bad records at the start of the sample', async () => {
  const { call } = new Service({ capacity: 8, ms: 200 });
  const handler = async (n) => (await call(), n < 10 ? Promise.reject(new Error('bad')) : n);
  const { best } = await elapse(findCapacity(handler, [...Array(1000).keys()]));
  expect(best).toMatchObject({ concurrency: 8, errors: 0 });
});

test('it goes no higher than max, and tells of each point', async () => {
  const told = [];
  const onPoint = (point) => told.push(point);
  const { best, curve, stoppedBy } = await capacityOf({}, { max: 6, onPoint });
  expect(curve.map(({ concurrency }) => concurrency)).toEqual([1, 2, 4, 6]);
  expect([best.concurrency, stoppedBy, told]).toEqual([6, 'max', curve]);
});

test('a handler that is slower than a trial is measured too', async () => {
  const { best } = await capacityOf({ capacity: 6, ms: 2000 });
  expect(best.rate).toBeGreaterThan(0.95 * 3);
  expect(best.concurrency).toBeLessThan(12);
});

test.each([
  ['fails', new Service({ bad: 1 }).call, 'bad record'],
  ['hangs', () => new Promise(() => undefined), 'findCapacity: an attempt took over 10000 ms'],
])('a handler that always %s is an error', async (_, handler, cause) => {
  await expect(elapse(findCapacity(handler, [1]))).rejects.toThrow(`concurrency of 1: ${cause}`);
});

test('a signal ends it, and leaves no timer', async () => {
  const stop = new AbortController();
  setTimeout(() => stop.abort(new Error('Enough.')), 1000);
  await expect(capacityOf({}, { signal: stop.signal })).rejects.toThrow('Enough.');
  await vi.advanceTimersByTimeAsync(20);
  expect(vi.getTimerCount()).toBe(0);
});

test('an empty sample is refused', async () => {
  await expect(findCapacity(Number, [])).rejects.toThrow('sample takes an array with at least one');
});
