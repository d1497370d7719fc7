import { readFileSync } from 'node:fs';
import { join } from 'node:path';
import { readParquet } from 'rx-sluice/files';
import { describe, expect, test } from 'vitest';
import { all } from '../../../../../support/files.js';
import { runJob } from '../../../../../support/jobs.js';
import { addressIn, dataFolder, deadLetter, linesIn, readWith } from '../shared/helpers.js';
import { startEndless, use } from '../shared/helpers.js';

const pathIn = ({ dir }) => join(dir, 'data/out');
const rowsIn = (ran) => all(readParquet(pathIn(ran)));
const bytesIn = (ran) => readFileSync(pathIn(ran));

const write = (input, options = {}, before?) =>
  runJob(
    { steps: [use('parquet.write', { file: 'out', ...options })], ...deadLetter },
    { input, files: before ? { 'data/out': bytesIn(before) } : dataFolder },
  );

describe('parquet.write', () => {
  test('puts each record in the column data, after the rows that the file has', async () => {
    const first = await write([{ a: 1, __$$msg_id: '0' }]);
    const second = await write([{ b: { c: [2] } }], {}, first);
    expect(await rowsIn(second)).toEqual([{ data: { a: 1 } }, { data: { b: { c: [2] } } }]);
    expect(second.written).toEqual([{ b: { c: [2] } }]);
  });

  test('replaces them without append', async () => {
    const ran = await write([{ a: 2 }], { append: false }, await write([{ a: 1 }]));
    expect(await rowsIn(ran)).toEqual([{ data: { a: 2 } }]);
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
    const first = await write([{ n: 1 }], { columns: 'auto' });
    await expect(write([{ n: 2 }], {}, first)).rejects.toThrow('its columns are n (double)');
  });

  test('lets a sender have its answer while the job runs', async () => {
    const steps = [use('parquet.write', { file: 'out', flush_ms: 1 })];
    const started = await startEndless({ input: use('http.receiver', { port: 0 }), steps });
    const url = await addressIn(started.logs);
    for (const a of [1, 2]) {
      expect((await fetch(url, { method: 'POST', body: `{"a":${a}}` })).status).toBe(200);
      expect(await rowsIn(started)).toHaveLength(a);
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

  test('reads the chosen columns', async () => {
    const { written } = await readWith('parquet.read', await saved(), { columns: ['s'] });
    expect(written).toEqual([{ s: 'x' }]);
  });

  test("names the job's option for a row group that is too large", async () => {
    const reading = readWith('parquet.read', await saved(), { max_row_group_bytes: 1 });
    await expect(reading).rejects.toThrow('raise max_row_group_bytes');
  });
});
