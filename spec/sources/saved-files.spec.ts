import { gzipSync } from 'node:zlib';
import fc from 'fast-check';
import { run, sink } from 'rx-sluice';
import { readCsv, readJsonLines, readParquet } from 'rx-sluice/files';
import { take, type Observable } from 'rxjs';
import { describe, expect, it, vi } from 'vitest';
import { all } from '../support/files.js';
import { tempFile } from '../support/temp-dir.js';

const bytewise = (content) => Array.from(Buffer.from(content), (byte) => Uint8Array.of(byte));

describe.each([
  ['readCsv', readCsv, 'city\tzip\r\n', (city) => `${city}\t1\r\n`],
  ['readJsonLines', readJsonLines, '', (city) => `{"city":"${city}","zip":"1"}\r\n`],
])('%s', (_, read: (input, options?) => Observable<unknown[]>, header, row) => {
  it('honours a byte order mark, whatever encoding says', async () => {
    const text = `\uFEFF${header}${row('Köln')}`;
    const utf16 = () => Buffer.from(text, 'utf16le');
    for (const bytes of [Buffer.from(text), utf16(), utf16().swap16()]) {
      for (const input of [bytewise(bytes), tempFile('a', bytes)]) {
        expect(await all(read(input, { encoding: 'latin1' }))).toEqual([
          { city: 'Köln', zip: '1' },
        ]);
      }
    }
  });

  it.each([
    [gzipSync('a\n1\n'), 'a gzip file'],
    ['PK\x03\x04\x14\0\x06\0', 'such as .xlsx'],
    [Buffer.from('d0cf11e0a1b11ae1', 'hex'), 'an .xls workbook'],
    ['PAR1\x15\x04\x15', 'a Parquet file'],
    ['BZh11AY&SY', 'a bzip2 file'],
    ['Obj\x01\x04', 'an Avro file'],
    ['{\\rtf1\\ansi\na,b', 'an RTF document'],
    [Buffer.from('{}\n{}\n', 'utf16le'), "set encoding, such as 'utf-16le'"],
    ['<html><body>Bad gateway</body></html>', 'an HTML or XML page'],
    ['\n<!DOCTYPE html>\n<p>\n', 'an HTML or XML page'],
    ['<h1>Not found</h1>\n', 'an HTML or XML page'],
  ])('says what file %# is, whatever onError says', async (content, what) => {
    for (const input of [bytewise(content), tempFile('a', content)]) {
      await expect(all(read(input, { onError: 'skip' }))).rejects.toThrow(what);
    }
  });

  it.each(['a', 'a.gz'])(
    'gives no record of %s if a late byte is in another encoding',
    async (name) => {
      const bytes = Buffer.from(header + row('Rome').repeat(55_000) + row('Köln'), 'latin1');
      const path = tempFile(name, name === 'a' ? bytes : gzipSync(bytes));
      const write = vi.fn();
      await expect(run(read(path).pipe(sink(write)))).rejects.toThrow(
        new RegExp(`line ${header ? 55_002 : 55_001}: .*windows-1252`),
      );
      expect(write).not.toHaveBeenCalled();
      expect(await all(read(path, { encoding: 'windows-1252' }))).toHaveLength(55_001);
    },
  );

  it('says that a new run repeats records only where some were given', async () => {
    const bytes = Buffer.from(header + row('Rome') + row('Köln'), 'latin1');
    await expect(all(read([bytes]))).rejects.toThrow('first remove any that were written');
    await expect(all(read(tempFile('a', bytes)))).rejects.toThrow(/'utf-16le'\.$/);
  });

  it('names the cure for a .gz file that is not zipped', async () => {
    await expect(all(read(tempFile('a.gz', header + row('Rome'))))).rejects.toThrow('take .gz off');
  });

  it('advises no encoding that would garble the text before', async () => {
    const bytes = Buffer.concat([
      Buffer.from(header + row('Köln')),
      Buffer.from(row('é'), 'latin1'),
    ]);
    await expect(all(read(tempFile('a', bytes)))).rejects.toThrow(/so correct this line/);
  });
});

it('readCsv takes JSON for no table, and names in angle brackets for no page', async () => {
  for (const json of ['{"error":"denied"}', '[["a","b"],[1,2]]', '[1,2,3]', '[]']) {
    await expect(all(readCsv([json]))).rejects.toThrow('this is JSON');
  }
  expect(await all(readCsv(['<TABLE>,<DATE>\na,1']))).toEqual([{ '<TABLE>': 'a', '<DATE>': '1' }]);
});

it.each([
  [gzipSync('PAR1'), 'not Parquet, but a gzip file'],
  ['PK\x03\x04\x14\0\x06\0', 'such as .xlsx'],
  ['a,b\n1,2\n3,4\n', 'does not begin as one'],
])('readParquet says what file %# is', async (content, what) => {
  await expect(all(readParquet(tempFile('a', content)))).rejects.toThrow(what);
});

describe('readJsonLines, given JSON that spans lines,', () => {
  async function sift(text, options = {}) {
    const bad = [];
    const onError = ({ value }) => bad.push(value.line);
    return { records: await all(readJsonLines(bytewise(text), { ...options, onError })), bad };
  }

  it('gives the elements of an array in any layout, and objects one after another', async () => {
    const value = fc
      .jsonValue({ maxDepth: 2 })
      .filter((one) => !/\d{16}/.test(JSON.stringify(one)));
    const property = fc.asyncProperty(fc.array(value, { minLength: 2 }), async (given) => {
      const lines = given.map((one) => JSON.stringify(one));
      const records = lines.map((line) => JSON.parse(line));
      for (const text of [
        JSON.stringify(given, null, 2),
        `[\r\n${lines.join(',\r\n')}\r\n]\r\n`,
        `[${lines.join(',\n')}]`,
        `[${lines.join('\n,')}]`,
      ]) {
        expect(await sift(text, { splitArrays: true })).toEqual({ records, bad: [] });
      }
      const objects = records.map((a) => ({ a }));
      const text = objects.map((one) => JSON.stringify(one, null, '\t')).join('\n');
      expect(await sift(text)).toEqual({ records: objects, bad: [] });
    });
    await fc.assert(property, { numRuns: 30 });
  });

  it('takes a first line that ends after a name', async () => {
    expect(await sift('[{"a":1},{"a":\n{"b":2}}]')).toEqual({
      records: [{ a: 1 }, { a: { b: 2 } }],
      bad: [],
    });
    expect(await sift('{"a":\n{"a":2}\n')).toEqual({ records: [{ a: 2 }], bad: [1] });
  });

  it('streams an array that never ends', async () => {
    function* endless() {
      yield '[\n';
      for (;;) yield '{\n"a": 1\n},\n';
    }
    const first = readJsonLines(endless, { batchSize: 2 }).pipe(take(1));
    expect(await all(first)).toEqual([{ a: 1 }, { a: 1 }]);
  });

  it.each([
    ['a bad element', '[\n1,\n{"a":\nx},\n2\n]', [1, 2], [3]],
    ['an array that is cut short', '[\n1,\n2,\n', [1, 2], [3]],
    ['an element that is cut short', '[\n1,\n{"a":\n2', [1], [3]],
    ['a torn first line', '{"a":1,\n{"a":2}\n', [{ a: 2 }], [1]],
    ['a torn first array', '[1,2\n[3]\n', [[3]], [1]],
  ])('sets aside %s', async (_, text, records, bad) => {
    expect(await sift(text)).toEqual({ records, bad });
  });

  it('holds an element to maxRecordBytes', async () => {
    const text = `[\n1,\n[\n${'1,\n'.repeat(9)}`;
    await expect(sift(text, { maxRecordBytes: 9 })).rejects.toThrow(/line 3: .*over 9 bytes/);
  });
});
