import { readdirSync } from 'node:fs';
import { join } from 'node:path';
import { readFiles } from 'rx-sluice/files';
import { expect, it } from 'vitest';
import { all } from '../../../../../support/files.js';
import { runJob } from '../../../../../support/jobs.js';

const input = ['a', 'a', 'b'].map((day, id) => ({ id: String(id), day }));
const files = { 'data/.keep': '' };

it.each([
  ['files.write_csv', 'csv', 'overlap'],
  ['files.write_jsonl', 'jsonl', 'lockstep'],
  ['parquet.write', 'parquet', 'overlap'],
])('%s makes the folders of its partitions, and rolls', async (uses, suffix, mode) => {
  const options = { file: `out/part.${suffix}`, partition_by: ['day'], roll_rows: 1 };
  const job = {
    mode,
    input: { uses: 'test.read', with: { batch_size: 1 } },
    steps: [{ uses, with: options }],
  };
  const { dir, acked } = await runJob(job, { input, files });
  const out = join(dir, 'data/out');
  expect(readdirSync(out)).toEqual(['day=a', 'day=b']);
  expect([await all(readFiles(out, { settleMs: 0 })), acked]).toEqual([input, input]);
});

it.each([
  [{ roll_ms: 5, append: true }, 'new files are always added'],
  [{ partition_by: '_day' }, 'partition_by'],
])('refuses %o', async (options, message) => {
  const steps = [{ uses: 'files.write_csv', with: { file: 'a.csv', ...options } }];
  await expect(runJob({ steps }, { input, files })).rejects.toThrow(message);
});

it("adds to an earlier run's partitions only with new_file", async () => {
  const earlier = {
    'data/in.csv': 'day\nb\n',
    'data/out/day=a/part-20200101T000000000Z-000001-0123abcd.csv': 'day\na\n',
  };
  const again = (more) => {
    const options = { file: 'out/part.csv', partition_by: 'day', ...more };
    const read = { uses: 'files.read_csv', with: { file: 'in.csv' } };
    const steps = [{ uses: 'files.write_csv', with: options }];
    return runJob({ input: read, steps }, { files: earlier });
  };
  await expect(again()).rejects.toThrow('to add to them set new_file');
  const { dir } = await again({ new_file: true });
  expect(readdirSync(join(dir, 'data/out'))).toEqual(['day=a', 'day=b']);
});
