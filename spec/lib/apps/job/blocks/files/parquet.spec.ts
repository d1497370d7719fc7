import { readFileSync } from 'node:fs';
import { join } from 'node:path';
import { readParquet } from 'rx-sluice/files';
import { defineBlock, z } from 'rx-sluice/job';
import { describe, expect, test } from 'vitest';
import { all } from '../../../../../support/files.js';
import { prepareJob, runJob } from '../../../../../support/jobs.js';
import { addressIn, dataFolder, deadLetter, linesIn, readWith } from '../shared/helpers.js';
import { showId, startEndless, use } from '../shared/helpers.js';

const pathIn = ({ dir }) => join(dir, 'data/out');
const rowsIn = (ran) => all(readParquet(pathIn(ran)));
const bytesIn = (ran) => readFileSync(pathIn(ran));

const write = (input, options = {}, before?) =>
  runJob(
    { steps: [use('parquet.write', { file: 'out', ...options })], ...deadLetter },
    { input, files: before ? { 'data/out': bytesIn(before) } : dataFolder },
  );

describe('parquet.write', () => {
  test('gives each field a column, after the rows that the file has', async () => {
    const first = await write([{ a: 1, b: null, __$$msg_id: '0' }]);
    const second = await write([{ a: 2, b: 1.5, c: { d: [2] } }], {}, first);
    expect(await rowsIn(second)).toEqual([
      { a: 1n, b: null, c: null },
      { a: 2n, b: 1.5, c: { d: [2] } },
    ]);
    expect(second.written).toEqual([{ a: 2, b: 1.5, c: { d: [2] } }]);
  });

  test('replaces them without append', async () => {
    const ran = await write([{ a: 2 }], { append: false }, await write([{ a: 1 }]));
    expect(await rowsIn(ran)).toEqual([{ a: 2n }]);
  });

  test.each([
    [1003, false],
    [10_003, true],
  ])('takes the last 3 of %i rows, which change the columns', async (length, append) => {
    const input = Array.from({ length }, (_, at) =>
      at < length - 3
        ? { n: 1, price: 2, late: null }
        : { n: 'x', price: 2.5, late: 7, more: true },
    );
    const rows = await rowsIn(await write(input, { append }));
    expect([rows.length, rows[0], rows.at(-1)]).toMatchObject([
      length,
      { n: 1, price: 2, late: null, more: null },
      { n: 'x', price: 2.5, late: 7n, more: true },
    ]);
  });

  test.each([
    [{ mode: 'lockstep' }, true],
    [{ mode: 'lockstep' }, false],
    [{ max_partitions_per_batch: 2 }, true],
  ])('runs with %j, and acknowledges only what the file has', async (options, append) => {
    const input = [{ a: 'x' }, { a: 'y' }, { a: 'z' }];
    const early = [];
    const look = defineBlock({
      name: 'look',
      kind: 'transform',
      summary: 'Notes what is acknowledged.',
      options: z.strictObject({}),
      plan: () => ({ transform: (records) => (early.push(...prepared.acked), records) }),
    });
    const steps = [use('parquet.write', { file: 'out', append, flush_ms: 600_000 }), use('look')];
    const job = { ...options, input: use('test.read', { batch_size: 1 }), steps };
    const prepared = await prepareJob(job, { input, files: dataFolder, blocks: [look] });
    await (
      await prepared.job.start()
    ).done;
    expect([await rowsIn(prepared), prepared.acked, early]).toEqual([input, input, []]);
  });

  test('writes real columns, and rejects a record that does not fit them', async () => {
    const first = await write([{ n: 1, s: 'x' }], { columns: { n: 'int32', s: 'string' } });
    const second = await write([{ n: 1.5 }, { n: 2 }], { columns: 'auto' }, first);
    expect(await rowsIn(second)).toEqual([
      { n: 1, s: 'x' },
      { n: 2, s: null },
    ]);
    expect(linesIn(second, 'dead.jsonl')).toMatchObject([{ value: '{"n":1.5}' }]);
  });

  test('fails on a file with other columns, and blames no record', async () => {
    const first = await write([{ data: { n: 1 } }]);
    await expect(write([{ n: 2 }], {}, first)).rejects.toThrow(
      'are data, and the records have none',
    );
    const given = { columns: { data: 'string' } };
    await expect(write([{ data: 'x' }], given, first)).rejects.toThrow('are data (json), and not');
  });

  test.each(['overlap', 'lockstep'])('answers a sender while it runs, in %s', async (mode) => {
    const steps = [use('parquet.write', { file: 'out', flush_ms: 1 })];
    const started = await startEndless({ input: use('http.receiver', { port: 0 }), mode, steps });
    const url = await addressIn(started.logs);
    for (const rows of [[{ a: 1n }], [{ a: 1 }, { a: 2.5 }]]) {
      const body = `{"a":${rows.at(-1).a}}`;
      expect((await fetch(url, { method: 'POST', body })).status).toBe(200);
      expect(await rowsIn(started)).toEqual(rows);
    }
  });
});

describe('parquet.read', () => {
  const saved = async () => {
    const input = [{ small: 1n, large: 2n ** 60n, s: 'x' }];
    return bytesIn(await write(input, { columns: 'auto' }));
  };

  test('gives a number for each integer that one can hold', async () => {
    const { written } = await readWith('parquet.read', await saved());
    expect(written).toEqual([{ small: 1, large: 2n ** 60n, s: 'x' }]);
  });

  test('gives times as ISO text, and a copy has the same types', async () => {
    const row = { d: '2024-03-04', t: '09:30:00', l: '2024-03-10T02:30:00.123456', n: '1.50' };
    const columns = { d: 'date', t: 'time', l: 'local_timestamp', n: 'decimal(5,2)' };
    const original = bytesIn(await write([row], { columns }));
    const steps = [
      showId,
      use('remove_field', { field: 'id' }),
      use('parquet.write', { file: 'out' }),
    ];
    const copy = await readWith('parquet.read', original, {}, { steps });
    expect(copy.written).toMatchObject([row]);
    expect(bytesIn(copy)).toEqual(original);
  });

  test('reads the chosen columns', async () => {
    const { written } = await readWith('parquet.read', await saved(), { columns: ['s'] });
    expect(written).toEqual([{ s: 'x' }]);
  });

  test("names the job's option for a row group that is too large", async () => {
    const reading = readWith('parquet.read', await saved(), { max_row_group_bytes: 1 });
    await expect(reading).rejects.toThrow('raise max_row_group_bytes');
  });
});
