import { pull, run, sink } from 'rx-sluice';
import { describe, expect, test } from 'vitest';
import { Rejection } from '../../../../../lib/config/records/record.js';
import { writeAs } from '../../../../../lib/apps/job/blocks/shared/write-as.js';

describe('writeAs', () => {
  const records = [0, 1, 2, 3].map((n) => ({ n }));
  const rowsOf = (batch) =>
    batch.map(({ n }) => (n === 1 ? new Rejection(new Error('no row')) : { row: n }));

  test('shows the sink values, and everything else the records', async () => {
    const [stored, keyed, rejected, passed, acked] = [[], [], [], [], []];
    const store = (rows) => {
      if (rows.some(({ row }) => row === 2)) throw new Error('refused');
      stored.push(...rows.map((row) => JSON.stringify(row)));
    };
    const options = {
      concurrency: 2,
      key: (record) => (keyed.push(record), 'same'),
      onError: ({ value, error }) => rejected.push([value, error.message]),
    };
    await run(
      pull([records], { ack: (batch) => acked.push(batch) }).pipe(
        writeAs(options, rowsOf, (settings) => sink(store, settings)),
        sink((batch) => passed.push(...batch)),
      ),
    );
    expect(stored).toEqual(['{"row":0}', '{"row":3}']);
    expect(new Set(keyed)).toEqual(new Set([records[0], records[2], records[3]]));
    expect(rejected).toEqual([
      [{ n: 1 }, 'no row'],
      [{ n: 2 }, 'refused'],
    ]);
    expect(passed).toEqual([{ n: 0 }, { n: 3 }]);
    expect(acked).toEqual([records]);
  });

  test('fails on a rejection if there is no onError', async () => {
    const write = writeAs({}, rowsOf, (settings) => sink(() => undefined, settings));
    await expect(run(pull([records]).pipe(write))).rejects.toThrow('no row');
  });
});
