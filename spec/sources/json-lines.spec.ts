import { gzipSync } from 'node:zlib';
import fc from 'fast-check';
import { run } from 'rx-sluice';
import { readJsonLines } from 'rx-sluice/files';
import { describe, expect, it, vi } from 'vitest';
import { all } from '../support/files.js';
import { tempFile } from '../support/temp-dir.js';

const parse = (text, options) => all(readJsonLines([Buffer.from(text)], options));

describe('readJsonLines', () => {
  it('takes a line that nests 256 deep, and no deeper', async () => {
    const nested = (depth) => `${'['.repeat(depth)}12345678901234567890${']'.repeat(depth)}\n`;
    const [deep, wide] = await parse(`${nested(256)}["${'['.repeat(300)}"${',[]'.repeat(300)}]`);
    expect(deep.flat(Infinity)).toEqual([12345678901234567890n]);
    expect(wide).toHaveLength(301);
    await expect(parse(`1\n${nested(257)}`)).rejects.toThrow(
      'line 2: this record cannot be taken: it is nested over 256 deep.',
    );
  });

  it('gives the same records and line numbers for any line ends and chunks', async () => {
    const line = fc.tuple(
      fc.oneof(fc.json({ stringUnit: 'grapheme', maxDepth: 2 }), fc.constantFrom(' ', '{bad')),
      fc.constantFrom('\n', '\r\n', '\r'),
    );
    const file = fc.array(line.filter(([text]) => !/\d{16}/.test(text)));
    const property = fc.asyncProperty(file, fc.integer({ min: 1, max: 9 }), async (lines, size) => {
      const bytes = Buffer.from(`\uFEFF${lines.flat().slice(0, -1).join('')}`);
      const chunks = [];
      for (let at = 0; at < bytes.length; at += size) chunks.push(bytes.subarray(at, at + size));
      const bad = [];
      const records = await all(
        readJsonLines(chunks, { onError: ({ value }) => bad.push(value.line) }),
      );
      const good = lines.filter(([text]) => text !== ' ' && text !== '{bad');
      expect(records).toEqual(good.map(([text]) => JSON.parse(text)));
      expect(bad).toEqual(lines.flatMap(([text], at) => (text === '{bad' ? [at + 1] : [])));
    });
    await fc.assert(property, { seed: 3, numRuns: 100 });
  });

  it('unzips by extension, and reads joined files', async () => {
    const path = tempFile(
      'a.jsonl.gz',
      Buffer.concat(['\uFEFF1\n', '\uFEFF2'].map((text) => gzipSync(text))),
    );
    expect(await all(readJsonLines(path))).toEqual([1, 2]);
  });

  it('keeps every digit of a large integer, and leaves all else alone', async () => {
    const text = String.raw`[9007199254740991,-9007199254740993,{"a\"":12345678901234567890},"x 12345678901234567890",0.12345678901234566,12345678901234567e3]`;
    expect(await parse(text)).toEqual([
      [
        2 ** 53 - 1,
        -9007199254740993n,
        { 'a"': 12345678901234567890n },
        'x 12345678901234567890',
        0.12345678901234566,
        Number('12345678901234567e3'),
      ],
    ]);
  });

  it('splits arrays when told to, and sets a line aside whole if decode refuses a part', async () => {
    const decode = (value) => value.n.toFixed();
    const onError = vi.fn();
    const text = '[{"n":1},{"n":2}]\n[]\n[{"n":3},{}]\n{"n":4}';
    expect(await parse(text, { splitArrays: true, decode, onError })).toEqual(['1', '2', '4']);
    const [[{ value, error }]] = onError.mock.calls;
    expect(value).toEqual({ line: 3, text: '[{"n":3},{}]' });
    expect(error.message).toMatch(/line 3: decode refused/);
  });

  it('reports and counts each skipped line', async () => {
    const warn = vi.spyOn(process, 'emitWarning').mockReturnValue();
    const { stages } = await run(readJsonLines(['1\nx\n2\n{'], { onError: 'skip' }));
    expect(stages[0]).toMatchObject({ received: 2, failed: 2 });
    expect(warn.mock.calls.map(([text]) => /line \d/.exec(text)[0])).toEqual(['line 2', 'line 4']);
  });

  it.each([['another encoding', Buffer.from('1\n"é"', 'latin1'), /line 2: .*set encoding/]])(
    'names the line and the cure for %s',
    async (_name, text, message) => {
      await expect(parse(text)).rejects.toThrow(message);
    },
  );

  it('measures a line in bytes', async () => {
    expect(await parse('"éé"\n', { maxRecordBytes: 6 })).toEqual(['éé']);
    await expect(parse('1\n"éé"\n', { maxRecordBytes: 5 })).rejects.toThrow(/line 2: .*over 5/);
  });

  it('refuses an endless line at 16 MB, whatever onError says', async () => {
    function* endless() {
      for (;;) yield 'x'.repeat(65_536);
    }
    await expect(all(readJsonLines(endless, { onError: 'skip' }))).rejects.toThrow(/16,777,216/);
  });
});

it.each([
  ['{"a": NaN}', 'Write NaN and Infinity as null'],
  ['{"a": [-Infinity]}', 'Write NaN and Infinity as null'],
  ['{"a": 1, }', 'Remove the comma'],
  ['// exported', 'Remove comments'],
  ['```jsonl', 'Markdown fences'],
  ['{"a": "\\",}", "b": [": NaN,"', 'Put one whole value on each line'],
])('names the cure for %s', async (line, cure) => {
  await expect(parse(`{}\n${line}\n`)).rejects.toThrow(cure);
});

it('refuses half a character at the end of a chunk, though ASCII follows', async () => {
  const chunks = ['"a long first line"\n"\xc3', '', '"\n'].map((one) => Buffer.from(one, 'latin1'));
  await expect(all(readJsonLines(chunks))).rejects.toThrow('line 2: these bytes are not utf-8');
});
