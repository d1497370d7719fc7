import { cpSync, readdirSync, readFileSync, truncateSync, writeFileSync } from 'node:fs';
import { dirname, join } from 'node:path';
import { gunzipSync, gzipSync } from 'node:zlib';
import { pull, run } from 'rx-sluice';
import { readCsv, readJsonLines, toCsv, toJsonLines } from 'rx-sluice/files';
import { tap } from 'rxjs';
import { describe, expect, it, vi } from 'vitest';
import { all } from '../../support/files.js';
import { tempDir, tempFile } from '../../support/temp-dir.js';

const NEW = { a: 'new', b: '"' };
const records = [
  { a: 'é€', b: 'x"\ny,😀' },
  { a: '1,2', b: 'last cell' },
  { a: '', b: '34' },
];
const log = { info: vi.fn(), warn: vi.fn(), error: vi.fn(), debug: vi.fn() };
const restart = (write, batches = [[NEW]]) =>
  run(pull(batches, { ack: vi.fn() }).pipe(write), { log });

/** A file's bytes, where each record ends, and what a process that is killed leaves beside it. */
async function written(name, write, values) {
  const [path, ends] = [join(tempDir(), name), []];
  let beside;
  const look = () => {
    ends.push(readFileSync(path).length);
    beside = tempDir();
    cpSync(dirname(path), beside, { recursive: true });
  };
  await run(pull(values.map((value) => [value])).pipe(write(path), tap(look)));
  return { path, bytes: readFileSync(path), ends, beside };
}

describe.each([
  ['a.csv', readCsv, toCsv, records],
  ['a.jsonl', readJsonLines, toJsonLines, [...records, 1234, 'text', true]],
])('%s', (name, read, write, values) => {
  it('keeps exactly its whole records, at whichever byte its writer was killed', async () => {
    const { path, bytes, ends, beside } = await written(name, write, values);
    for (let length = 0; length <= bytes.length; length++) {
      const note = `.writing-${name}`;
      const end = ends.find((each) => each >= length);
      const text = readFileSync(join(beside, note), 'utf8').replace(/"end":\d+/, `"end":${end}`);
      writeFileSync(join(dirname(path), note), text);
      writeFileSync(path, bytes.subarray(0, length));
      await restart(write(path));
      const whole = values.filter((_, at) => ends[at] - 1 <= length);
      expect(await all(read(path)), `cut at ${length}`).toEqual([...whole, NEW]);
      expect(readdirSync(dirname(path))).toEqual([name]);
    }
  }, 30_000);

  it('keeps only whole records, at whichever byte its gzip was cut', async () => {
    const { path, bytes, ends } = await written(`${name}.gz`, write, values);
    for (let length = 0; length <= bytes.length; length++) {
      writeFileSync(path, bytes.subarray(0, length));
      await restart(write(path));
      const kept = await all(read(path));
      const safe = ends.filter((end) => end <= length).length;
      expect(kept, `cut at ${length}`).toEqual([...values.slice(0, kept.length - 1), NEW]);
      expect(kept.length).toBeGreaterThan(safe);
      expect(readdirSync(dirname(path))).toEqual([`${name}.gz`]);
    }
  }, 30_000);
});

describe('a file that no writer left a note for', () => {
  const cut = (text, bytes) => Buffer.from(text).subarray(0, -bytes);

  it.each([
    ['too few cells', 'a,b\n1,2\n3', 'a,b\n1,2\n'],
    ['an open quote', 'a,b\n1,2\n3,"x\ny', 'a,b\n1,2\n'],
    ['an open quote at a line end', 'a,b\n1,2\n3,"x""\n', 'a,b\n1,2\n'],
    ['half a character', cut('a,b\n1,€', 1), 'a,b\n'],
    ['part of its header', 'a', 'a,b\n'],
    ['a whole last row', 'a,b\n1,2', 'a,b\n1,2\n'],
    ['an empty last cell', 'a,b\r\n1,', 'a,b\r\n1,\n'],
    ['a quoted last cell', 'a,b\n1,"x\n"', 'a,b\n1,"x\n"\n'],
    ['half of a CRLF', 'a,b\r\n1,2\r', 'a,b\r\n1,2\r\n'],
  ])('takes a row of CSV after %s', async (_, before, after) => {
    for (const [name, zip, unzip] of [
      ['a.csv', Buffer.from, Buffer.from],
      ['a.csv.gz', gzipSync, gunzipSync],
    ]) {
      const path = tempFile(name, zip(before));
      await restart(toCsv(path), []);
      await restart(toCsv(path));
      expect(String(unzip(readFileSync(path)))).toBe(`${after}new,""""\n`);
    }
  });

  it('keeps a last row in another encoding', async () => {
    const before = Buffer.from('a,b\né,1\n2,é', 'latin1');
    const path = tempFile('a.csv', before);
    await restart(toCsv(path));
    expect(readFileSync(path, 'latin1')).toBe('a,b\né,1\n2,é\nnew,""""\n');
  });

  it.each([
    ['a,b\n1,2\n3,"5 inch\n4,5\n6,7\n', /line 3: a quote is never closed/],
    [Buffer.from('\uFEFFa,b\n1,2\n', 'utf16le'), /this is UTF-16/],
  ])('is left alone if good rows would go with the torn one (%#)', async (before, message) => {
    const path = tempFile('a.csv', before);
    await expect(restart(toCsv(path))).rejects.toThrow(message);
    expect(readFileSync(path)).toEqual(Buffer.from(before));
  });

  it('keeps exactly the whole objects of JSON Lines, at whichever byte it was cut', async () => {
    const { path, bytes, ends } = await written('a.jsonl', toJsonLines, records);
    for (let length = 0; length <= bytes.length; length++) {
      writeFileSync(path, bytes.subarray(0, length));
      await restart(toJsonLines(path));
      const whole = records.filter((_, at) => ends[at] - 1 <= length);
      expect(await all(readJsonLines(path)), `cut at ${length}`).toEqual([...whole, NEW]);
    }
  }, 30_000);

  it.each(['1\n23', '[\n  1\n]', 'some text'])('keeps the last line of %j', async (before) => {
    const path = tempFile('a.jsonl', before);
    await restart(toJsonLines(path), [[4]]);
    expect(readFileSync(path, 'utf8')).toBe(`${before}\n4\n`);
  });
});

it('a run with no record removes a torn one, and says so', async () => {
  const { path, bytes } = await written('a.jsonl', toJsonLines, records);
  truncateSync(path, bytes.length - 2);
  await restart(toJsonLines(path), []);
  expect(await all(readJsonLines(path))).toEqual(records.slice(0, -1));
  expect(log.warn).toHaveBeenCalledWith(`${path}: its last record was torn, and has been removed.`);
});
