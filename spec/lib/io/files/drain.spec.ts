import { join } from 'node:path';
import { sequential, start, unbatch } from 'rx-sluice';
import { readCsv, readJsonLines, readParquet } from 'rx-sluice/files';
import { toCsv, toJsonLines, toParquet } from 'rx-sluice/files';
import { expect, it } from 'vitest';
import { send } from '../../../support/files.js';
import { tempDir } from '../../../support/temp-dir.js';

it.each([
  ['csv', readCsv, toCsv],
  ['jsonl', readJsonLines, toJsonLines],
  ['parquet', readParquet, toParquet],
])('a drain behind %s finishes a few records, not all of a chunk', async (name, read, write) => {
  const path = join(tempDir(), name);
  await send([Array.from({ length: 5000 }, (_, id) => ({ id }))], write(path));
  const ids = [];
  async function handle({ id }) {
    if (ids.push(Number(id)) === 1) void running.drain();
  }
  const running = start(read(path).pipe(unbatch(), sequential(handle)));
  await running.done;
  expect(ids).toEqual([...ids.keys()]);
  expect(ids.length).toBeLessThan(200);
});
