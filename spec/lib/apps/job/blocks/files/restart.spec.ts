import { randomBytes } from 'node:crypto';
import { readdirSync } from 'node:fs';
import { join } from 'node:path';
import { pull } from 'rx-sluice';
import { readCsv, readJsonLines, readParquet } from 'rx-sluice/files';
import { defineBlock, z } from 'rx-sluice/job';
import { expect, it, vi } from 'vitest';
import { all } from '../../../../../support/files.js';
import { runJob } from '../../../../../support/jobs.js';
import { tempDir } from '../../../../../support/temp-dir.js';
import { use } from '../shared/helpers.js';

function runWith(writer, records, { resumes = true, options = {} } = {}) {
  const source = defineBlock({
    name: 'mine',
    kind: 'source',
    summary: 'Gives one batch.',
    options: z.strictObject({}),
    plan: () => ({ resumes, read: () => pull([records], resumes ? { ack: vi.fn() } : {}) }),
  });
  return runJob({ input: use('mine'), steps: [writer], ...options }, { blocks: [source] });
}

it.each([
  ['files.write_csv', readCsv],
  ['files.write_jsonl', readJsonLines],
  ['parquet.write', readParquet],
])('%s keeps what earlier runs wrote, if the input resumes', async (block, read) => {
  const file = join(tempDir(), 'out');
  for (const records of [[{ id: 'a' }], [], [{ id: 'b' }]])
    await runWith(use(block, { file }), records);
  expect(await all(read(file))).toEqual([{ id: 'a' }, { id: 'b' }]);
});

it('a job in lockstep replaces its file, if the input starts over', async () => {
  const file = join(tempDir(), 'out');
  const how = { resumes: false, options: { mode: 'lockstep' } };
  for (const id of ['a', 'b']) await runWith(use('files.write_jsonl', { file }), [{ id }], how);
  expect(await all(readJsonLines(file))).toEqual([{ id: 'b' }]);
});

it.each([
  [undefined, 3],
  [true, 1],
])(
  'parquet.write with append %s makes %i files of a large result',
  async (append, files) => {
    const dir = tempDir();
    const file = join(dir, 'out');
    const texts = [randomBytes(2 ** 22).toString('base64'), 'b', 'c'];
    for (const text of texts) await runWith(use('parquet.write', { file, append }), [{ text }]);
    expect(readdirSync(dir)).toHaveLength(files);
    const { written } = await runJob({ input: use('parquet.read', { file }) });
    expect(written.map(({ text }) => text.length)).toEqual(texts.map(({ length }) => length));
  },
  30_000,
);
