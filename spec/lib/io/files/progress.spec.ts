import { randomBytes } from 'node:crypto';
import { join } from 'node:path';
import { gzipSync } from 'node:zlib';
import { readCsv, readJsonLines, readParquet, toParquet } from 'rx-sluice/files';
import { describe, expect, it } from 'vitest';
import { all, send } from '../../../support/files.js';
import { tempDir, tempFile } from '../../../support/temp-dir.js';

const lines = Array.from({ length: 3000 }, () => `"${randomBytes(500).toString('hex')}"\n`).join(
  '',
);

async function progressOf(read, input) {
  const fractions = [];
  await all(read(input, { onProgress: (fraction) => fractions.push(fraction) }));
  return fractions;
}

describe('onProgress', () => {
  it.each([
    ['a.csv', readCsv, lines],
    ['a.jsonl', readJsonLines, lines],
    ['a.jsonl.gz', readJsonLines, gzipSync(lines)],
  ])('rises to 1 through %s', async (name, read, content) => {
    const fractions = await progressOf(read, tempFile(name, content));
    expect(fractions).toEqual(fractions.toSorted((a, b) => a - b));
    expect(fractions[0]).toBeLessThan(1);
    expect(fractions.at(-1)).toBe(1);
  });

  it('counts the rows of a Parquet file', async () => {
    const path = join(tempDir(), 'a.parquet');
    await send([[{ a: 1 }, { a: 2 }]], toParquet(path, { rowGroupSize: 1 }));
    expect(await progressOf(readParquet, path)).toEqual([0.5, 1]);
  });

  it('is not called for a stream', async () => {
    expect(await progressOf(readCsv, ['a\n1\n'])).toEqual([]);
  });
});
