import { PassThrough } from 'node:stream';
import { run } from 'rx-sluice';
import { FileError, readCsv } from 'rx-sluice/files';
import { firstValueFrom } from 'rxjs';
import { describe, expect, it, vi } from 'vitest';
import { parse, recordsOf, sift } from './read.js';

describe('readCsv names the line and the cure for', () => {
  it.each([
    ['a short row', 'a,b\n"1\n1",2\n\n3\n', 5, /has 1 cell, but the header names 2.*padShortRows/],
    ['a long row', 'a,b\r\n1,2\r\n3,4,5', 3, /has 3 cells.*Quote a cell/],
    ['a long first row', 'a,b\n1,2,3\n4,5\n', 2, /has 3 cells/],
    ['a long row that ends empty', 'a,b\n1,2\nDoe, Jo,\n', 3, /has 3 cells/],
    ['a cell under no name', 'a,b,\n1,2,\n3,4,5\n6,7\n', 3, /name every column/],
    ['an unclosed quote', 'a,b\n1,2\n3,"4\n5,6\n', 3, /quote is not closed.*Close it/],
    ['text after a quote', 'a,b\n"1"x,2\n"3",4\n', 2, /double any quote/],
    ['a header that comes again', 'a,b\n1,2\n\uFEFFa,b\n', 3, /repeats the header/],
  ])('%s', async (_, content, line, message) => {
    const error = await parse(content).catch((error) => error);
    expect(error).toBeInstanceOf(FileError);
    expect(error.line).toBe(line);
    expect(error.message).toContain(`readCsv, line ${line}: `);
    expect(error.message).toMatch(message);
  });

  it.each([
    ['a repeated name', '\na,b,a\n1,2,3', /line 2: columns 1 and 3 are both named 'a'. Rename/],
    ['a bad quote in the header', '"a,b\n1,2\n', /line 1: a quote is not closed/],
    ['two delimiters that fit', 'a;b, c\n1;2,5\n', /',' or ';'. Set delimiter/],
    ['spaces after the commas', 'a, b\n1, 2\n', /line 1: .*delimiter to ', '.*or to ','/],
    ['another encoding', Buffer.from('a,b\n"1\n",2\n3,\xe9\n', 'latin1'), /line 4: .*encoding/],
    ['UTF-16 without a mark', Buffer.from('a,b\n1,2\n', 'utf16le'), /line 1: .*utf-16le/],
    ['a character cut short', Buffer.from('a,b\n1,€').subarray(0, -1), /line 2: .*not utf-8/],
  ])('%s, whatever onError says', async (_, content, message) => {
    await expect(parse(content, { onError: () => undefined })).rejects.toThrow(message);
  });
});

describe('readCsv with onError', () => {
  it('diverts each bad row with its line and text, and keeps every good one', async () => {
    expect(await sift(['a,b\r\n1,2\r\n"x\r\ny"\r\n3,"4\r\n5,"6"\r\na,b\r\n7,"8\n9,10'])).toEqual({
      records: [
        { a: '1', b: '2' },
        { a: '5', b: '6' },
        { a: '9', b: '10' },
      ],
      bad: [
        { line: 3, text: '"x\r\ny"' },
        { line: 5, text: '3,"4' },
        { line: 7, text: 'a,b' },
        { line: 8, text: '7,"8' },
      ],
    });
  });

  it('gives a whole dead letter, and fails if that cannot be stored', async () => {
    const onError = vi.fn().mockRejectedValue(new Error('disk full'));
    await expect(parse('a,b\n1\n2\n', { name: 'orders', onError })).rejects.toThrow('disk full');
    expect(onError).toHaveBeenCalledExactlyOnceWith({
      value: { line: 2, text: '1' },
      error: expect.any(FileError),
      stage: 'orders',
      attempts: 1,
    });
  });

  it('counts bad rows in the stats', async () => {
    const { stages } = await run(readCsv(['a,b\n1\n2,3\n4\n5,6\n'], { onError: () => undefined }));
    expect(stages[0]).toMatchObject({ name: 'readCsv', received: 2, failed: 2 });
  });

  it('reports every skipped row', async () => {
    const warn = vi.spyOn(process, 'emitWarning').mockImplementation(() => undefined);
    expect(await parse('a,b\n1\n2,3\n4\n', { onError: 'skip' })).toEqual([{ a: '2', b: '3' }]);
    expect(warn.mock.calls.map(([text]) => /line \d+/.exec(text)[0])).toEqual(['line 2', 'line 4']);
  });
});

describe('the size of a record', () => {
  it('is counted in bytes, with its line end', async () => {
    expect(await parse('a,b\n€€,1\n', { maxRecordBytes: 9 })).toHaveLength(1);
    await expect(parse('a,b\n€€,1\n', { maxRecordBytes: 8 })).rejects.toThrow(
      /line 2: this record is over 8 bytes.*maxRecordBytes/,
    );
  });

  it('may be many chunks', async () => {
    const cell = 'a "line"\r\n'.repeat(50_000);
    const [first, second] = await parse(`a,b\n1,"${cell.replaceAll('"', '""')}"\n2,3`);
    expect(first.b === cell).toBe(true);
    expect(second).toEqual({ a: '2', b: '3' });
  });

  it('does not hold back a long record of an open stream', async () => {
    const stream = new PassThrough();
    stream.write(`a,b\n1,2\n3,"${'x\n'.repeat(300_000)}`);
    stream.write('"\n');
    const [, long] = await firstValueFrom(readCsv(stream, { batchSize: 2, flushMs: null }));
    expect(long.b).toHaveLength(600_000);
  });

  it.each(['', '"x\n'])(
    'diverts many lines that each leave a quote open, up to %j',
    async (end) => {
      const { records, bad } = await sift([`a,b\n1,2\n${'5","\n'.repeat(20_000)}${end}3,4`]);
      expect(records.map(({ a }) => a)).toEqual(['1', '3']);
      expect(bad).toHaveLength(end ? 20_001 : 20_000);
    },
  );

  it.each([
    ['an unclosed quote', '3,"', 'x,y\n'],
    ['a line with no end', '3,', 'xxxx'],
  ])('stops %s at 16 MB, without reading on', async (_, start, filler) => {
    let megabytes = 0;
    function* endless() {
      yield `a,b\n1,2\n${start}`;
      for (; ; megabytes++) yield filler.repeat(256 * 1024);
    }
    await expect(recordsOf(endless, { onError: 'skip' })).rejects.toThrow(
      'line 3: this record is over 16,777,216 bytes',
    );
    expect(megabytes).toBe(15);
  });
});
