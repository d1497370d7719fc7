// 200 records of 1 MB in a heap of 128 MB. These run against dist/.
import { execFile } from 'node:child_process';
import { mkdirSync, writeFileSync } from 'node:fs';
import { join } from 'node:path';
import { promisify } from 'node:util';
import { parquetWriteFile } from 'hyparquet-writer';
import { expect, it } from 'vitest';
import { tempDir } from '../../support/temp-dir.js';

const PRELUDE = `
  import { pull, run, sink } from 'rx-sluice';
  import * as files from 'rx-sluice/files';
  import { loadJob } from 'rx-sluice/job';
  function* large() {
    for (let id = 0; id < 200; id++)
      yield [{ id, text: Buffer.alloc(1e6, id + 'abcdefghi').toString() }];
  }
  async function count(source) {
    let [records, bytes] = [0, 0];
    await run(source.pipe(sink((batch) => {
      for (const { text } of batch) [records, bytes] = [records + 1, bytes + text.length];
    })));
    console.log(records, bytes);
  }
`;

async function expectAll(code) {
  const node = ['--max-old-space-size=128', '--input-type=module', '--eval', PRELUDE + code];
  const cwd = new URL('../../..', import.meta.url);
  const { stdout } = await promisify(execFile)(process.execPath, node, { cwd });
  expect(stdout).toBe('200 200000000\n');
}

it.each([
  ['Csv', 'a.csv'],
  ['JsonLines', 'a.jsonl.gz'],
  ['Parquet', 'a.parquet'],
])(
  'to%s takes them from a source that acknowledges, and its reader gives them back',
  (format, name) =>
    expectAll(`
      const path = ${JSON.stringify(join(tempDir(), name))};
      await run(pull(large, { ack() {} }).pipe(files.to${format}(path)));
      await count(files.read${format}(path));`),
  120_000,
);

it('a job takes them from one large row group into one Parquet file', async () => {
  const dir = tempDir();
  for (const folder of ['jobs', 'data']) mkdirSync(join(dir, folder));
  const data = Array.from({ length: 200 }, (_, id) =>
    Buffer.alloc(1e6, `${id}abcdefghi`).toString(),
  );
  parquetWriteFile({
    filename: join(dir, 'data/in'),
    columnData: [{ name: 'text', data, type: 'STRING' }],
  });
  const job = {
    input: { uses: 'parquet.read', with: { file: 'in' } },
    steps: [{ uses: 'parquet.write', with: { file: 'out', append: false } }],
  };
  writeFileSync(join(dir, 'jobs/copy.dy.yaml'), JSON.stringify(job));
  await expectAll(`
    const dir = ${JSON.stringify(dir)};
    await (await (await loadJob('copy', { dir })).start()).done;
    await count(files.readParquet(dir + '/data/out'));`);
}, 120_000);

it.each([
  ['Csv', 'a.csv'],
  ['Parquet', 'a.parquet'],
])(
  'to%s spreads them over as many partitions',
  (format, name) => {
    const dir = JSON.stringify(tempDir());
    return expectAll(`
      await run(pull(large).pipe(files.to${format}(${dir} + '/${name}', { partitionBy: 'id' })));
      await count(files.readFiles(${dir}, { settleMs: 0 }));`);
  },
  120_000,
);
