import { existsSync, readFileSync } from 'node:fs';
import { join } from 'node:path';
import { PassThrough } from 'node:stream';
import { gunzipSync, gzipSync } from 'node:zlib';
import { pull, run } from 'rx-sluice';
import { linesOf, readWith, writeWith } from 'rx-sluice/files';
import { describe, expect, it } from 'vitest';
import { all, send } from '../../../support/files.js';
import { tempDir, tempFile } from '../../../support/temp-dir.js';
import { inMemory } from './in-memory.js';

function lineOf(number) {
  if (!Number.isInteger(number)) throw new TypeError('not an integer');
  return `${number}\n`;
}

/** An integer on each line, under a title. */
const integers = {
  async *decode(input) {
    let line = 0;
    for await (const lines of linesOf(input)) {
      for (const text of lines) {
        if (++line === 1) continue;
        if (/^\d+$/.test(text)) yield [Number(text)];
        else await input.reject({ line, text }, 'this is not an integer.');
      }
    }
  },
  encoder: () => ({
    encode: (records, isStart) => (isStart ? 'title\n' : '') + records.map(lineOf).join(''),
  }),
};

/** The same with their sum at the end. */
const summed = {
  encoder() {
    let sum = 0;
    return {
      encode(records, isStart) {
        const text = integers.encoder().encode(records, isStart);
        for (const number of records) sum += number;
        return text;
      },
      finish: () => `sum ${sum}\n`,
    };
  },
};

describe("a user's codec", () => {
  it.each([
    ['a', String],
    ['a.gz', (bytes) => String(gunzipSync(bytes))],
  ])('writes, adds to and reads the path %s', async (name, textOf) => {
    const path = join(tempDir(), name);
    await send([[1], [2]], writeWith(integers, path));
    await send([[3]], writeWith(integers, path, { append: true }));
    expect(textOf(readFileSync(path))).toBe('title\n1\n2\n3\n');
    const sizes = [];
    await readWith(integers, path, { batchSize: 2 }).forEach((batch) => sizes.push(batch));
    expect(sizes).toEqual([[1, 2], [3]]);
  });

  it("works with a stream, and with a user's location", async () => {
    const [stream, location] = [new PassThrough(), inMemory(new Map(), 'a.gz', ['read', 'draft'])];
    await send(
      [[1], [2]],
      writeWith(integers, stream, { name: 'not.gz' }),
      writeWith(integers, location),
    );
    expect(await all(readWith(integers, stream.end(), { name: 'not.gz' }))).toEqual([1, 2]);
    expect(await all(readWith(integers, location))).toEqual([1, 2]);
  });

  it.each([
    ['holds nothing', gzipSync(''), 'title\n2\n'],
    ['is torn', gzipSync('title\n1\n').subarray(0, -4), 'title\n1\n2\n'],
  ])('adds to gzip that %s, though it does not look', async (_, content, text) => {
    const path = tempFile('a.gz', content);
    await send([[2]], writeWith(integers, path, { append: true }));
    expect(String(gunzipSync(readFileSync(path)))).toBe(text);
  });

  it('gives a bad row to onError, and else fails with its line', async () => {
    const [path, bad] = [tempFile('a', '\uFEFFtitle\r\n1\r\nx\r\n2'), []];
    const onError = ({ value }) => bad.push(value);
    expect(await all(readWith(integers, path, { onError }))).toEqual([1, 2]);
    expect(bad).toEqual([{ line: 3, text: 'x' }]);
    await expect(all(readWith(integers, path))).rejects.toThrow(`${path}, line 3: this is not an`);
  });

  it.each([
    [integers, 'title\n1\n2\n'],
    [summed, 'title\n1\n2\nsum 3\n'],
  ])('has the records that it refuses set aside (%#)', async (codec, text) => {
    const [path, bad] = [join(tempDir(), 'a'), []];
    await send(
      [['x', 1, 1.5, 2]],
      writeWith(codec, path, { onError: ({ value }) => bad.push(value) }),
    );
    expect([readFileSync(path, 'utf8'), bad]).toEqual([text, ['x', 1.5]]);
  });

  it('has a file with a footer acknowledged only when it is whole', async () => {
    const [path, seen] = [join(tempDir(), 'a'), []];
    const ack = () => seen.push(existsSync(path) && readFileSync(path, 'utf8'));
    await run(pull([[1], [2]], { ack }).pipe(writeWith(summed, path)));
    expect(seen).toEqual(Array(2).fill('title\n1\n2\nsum 3\n'));
  });

  it('is refused at once if it lacks what is needed', () => {
    expect(() => readWith(summed, 'a')).toThrow('a codec with decode');
    expect(() => writeWith({}, 'a')).toThrow('a codec with encoder');
    expect(() => writeWith(summed, 'a', { append: true })).toThrow('append needs resume');
  });
});
