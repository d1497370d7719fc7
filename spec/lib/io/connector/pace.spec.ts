import { sequential, sink, unbatch } from 'rx-sluice';
import { connectorSource } from 'rx-sluice/connector';
import { pipe } from 'rxjs';
import { beforeEach, expect, it, vi } from 'vitest';
import { after, upTo } from '../../../support/flow.js';
import { elapse, play, startFor } from '../../../support/virtual-time.js';

/** Reads as many records as the run wants, and notes each number in `asked`. */
function reading(count, recordOf = (id) => ({ id })) {
  const asked = [];
  const source = connectorSource('source', {}, ({ wanted }) => ({
    async *read() {
      for (let from = 0; from < count; from += asked.at(-1)) {
        asked.push(Math.min(wanted(), count - from));
        yield { records: upTo(asked.at(-1)).map((at) => recordOf(from + at)) };
      }
    },
  }));
  return { source, asked };
}

const oneByOne = (work) => pipe(unbatch(), sequential(work));

beforeEach(() => void vi.useFakeTimers({ now: 0 }));

it('asks for few records at first, and soon for whole batches, however slow their writes', async () => {
  const { source, asked } = reading(3336);
  const lengths = [];
  await play(source.pipe(sink(({ length }) => after(5000, lengths.push(length)))));
  expect(asked).toEqual([16, 64, 256, 1000, 1000, 1000]);
  expect(lengths).toEqual([1000, 1000, 1000, 336]);
});

it.each([
  [1_000_000, 4],
  [10_000_000, 1],
])('of records of %d bytes, asks for %d and puts about as many in a batch', async (bytes, most) => {
  const text = 'x'.repeat(bytes);
  const { source, asked } = reading(16 + 5 * most, (id) => ({ id, text }));
  const lengths = [];
  await play(source.pipe(sink(({ length }) => lengths.push(length))));
  expect(asked).toEqual([16, ...Array(5).fill(most)]);
  expect(Math.max(...lengths)).toBeLessThanOrEqual(most + 1);
});

it('asks for whole batches again after a large record', async () => {
  const { source, asked } = reading(6000, (id) => ({ text: 'x'.repeat(id === 0 ? 1e7 : 1) }));
  await play(source.pipe(sink(() => undefined)));
  expect(Math.max(...asked)).toBe(1000);
});

it('grows to whole batches where records are handled one by one, and fast', async () => {
  const { source, asked } = reading(10_000);
  await play(source.pipe(oneByOne(() => undefined)));
  expect(Math.max(...asked)).toBe(1000);
});

it.each([
  [20, 500],
  [20, 10_000],
  [200, 10_000],
  [1000, 120_000],
])('at %d ms a record, a drain after %d ms ends within 15 s', async (ms, drainAt) => {
  const run = await startFor(drainAt, reading(1e6).source.pipe(oneByOne(() => after(ms))));
  await elapse(run.drain());
  expect(Date.now() - drainAt).toBeLessThan(15_000);
});
