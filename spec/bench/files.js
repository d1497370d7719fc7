import { equal } from 'node:assert/strict';
import { mkdtemp, rm } from 'node:fs/promises';
import { tmpdir } from 'node:os';
import { join } from 'node:path';
import { setImmediate as nextTurn } from 'node:timers/promises';
import { pull, run, sink } from 'rx-sluice';
import { peakMegabytes } from './measure.js';

const CITIES = ['Oslo', 'Lisbon', 'Kraków', 'Nairobi', 'Lima'];

/** Eight columns, and about 100 bytes as CSV. One note in ten needs quotes. */
export const order = (id) => ({
  id,
  customer: `Customer ${id % 9973}`,
  email: `customer${id % 9973}@example.com`,
  city: CITIES[id % CITIES.length],
  day: `2024-0${1 + (id % 9)}-${10 + (id % 19)}`,
  quantity: id % 17,
  total: (id % 100_000) / 100,
  note: id % 10 === 0 ? 'Ring twice, then say "parcel"' : 'Leave it at the front door',
});

export function writeOrders(count, toFile) {
  const batches = function* () {
    for (let id = 0; id < count; id += 1000) {
      yield Array.from({ length: 1000 }, (_, at) => order(id + at));
    }
  };
  return run(pull(batches).pipe(toFile));
}

/** Reads so many records into a slower sink. */
export async function peakOfReading(source, records) {
  let seen = 0;
  await run(source.pipe(sink(({ length }) => nextTurn((seen += length)))));
  equal(seen, records);
  return peakMegabytes();
}

/** A `prepare` that writes a file of orders for each count, and gives their paths by count. */
export const filesOf = (write, counts) => async () => {
  const dir = await mkdtemp(join(tmpdir(), 'rx-sluice-'));
  const input = Object.fromEntries(counts.map((count) => [count, join(dir, String(count))]));
  for (const count of counts) await writeOrders(count, write(input[count]));
  return { input, dispose: () => rm(dir, { recursive: true }) };
};

/** The parts of a case that reads a file, and one ten times as long, into a slower sink. */
export function memoryCase(read, write, count = 200_000) {
  const peakFor = (records) => (paths) => peakOfReading(read(paths[records]), records);
  const [few, many] = [count, 10 * count].map((records) => `${records.toLocaleString('en')} rows`);
  return {
    unit: 'MB',
    rounds: 3,
    prepare: filesOf(write, [count, 10 * count]),
    contenders: { [few]: peakFor(count), [many]: peakFor(10 * count) },
    ratios: [{ of: many, to: few, atMost: 1.2 }],
  };
}
