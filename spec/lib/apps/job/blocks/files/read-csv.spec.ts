import { describe, expect, test } from 'vitest';
import { prepareJob } from '../../../../../support/jobs.js';
import { deadLetter, linesIn, readWith, showId, use } from '../shared/helpers.js';

const read = (content, options?, job?) => readWith('files.read_csv', content, options, job);
const recordsOf = async (content, options?) => (await read(content, options)).written;
const abort = { error_handling: 'abort' };

describe('files.read_csv', () => {
  test.each([
    ['a clean file', 'a,b\n1,x\n'],
    ['a byte order mark and blank lines', '\uFEFFa,b\r\n\r\n1,x\r\n\r\n'],
    ['semicolons', 'a;b\n1;x'],
    ['tabs', 'a\tb\n1\tx\n'],
  ])('reads %s', async (_, content) => {
    expect(await recordsOf(content)).toEqual([{ a: '1', b: 'x' }]);
  });

  test('pads a short row with null, and keeps an empty cell empty', async () => {
    expect(await recordsOf('a,b,c\n1,,\n2\n')).toEqual([
      { a: '1', b: '', c: '' },
      { a: '2', b: null, c: null },
    ]);
  });

  test('skips data rows, and counts ids from the first that is left', async () => {
    const { written } = await read('a\n1\n2\n3\n', { skip: 1 }, { steps: [showId] });
    expect(written.map(({ a, id }) => [a, id])).toEqual([
      ['2', '0'],
      ['3', '1'],
    ]);
  });

  test('skips a header that fields repeats', async () => {
    const { written } = await read('a,b\n1,2\n', { fields: ['a', 'b'], skip: 1 }, abort);
    expect(written).toEqual([{ a: '1', b: '2' }]);
  });

  test('takes a delimiter and a quote', async () => {
    const options = { delimiter: '\\t', quotechar: "'" };
    expect(await recordsOf("a\tb\n'1\t2'\t3\n", options)).toEqual([{ a: '1\t2', b: '3' }]);
  });

  test.each([
    ['latin-1', [0xe9], 'é'],
    ['ISO_8859_15', [0xa4], '€'],
    ['cp1252', [0x80], '€'],
    ['cp1251', [0xe4], 'д'],
    ['utf-8-sig', [0xc3, 0xa9], 'é'],
    ['ascii', [0xc3, 0xa9], 'é'],
    ['cp932', [0x82, 0xa0], 'あ'],
    ['mac_roman', [0x8e], 'é'],
  ])('knows the encoding %s', async (encoding, bytes, a) => {
    expect(await recordsOf(Buffer.from([97, 10, ...bytes]), { encoding })).toEqual([{ a }]);
  });

  test.each(['utf-16', 'utf_16_le'])('knows the encoding %s', async (encoding) => {
    const content = Buffer.from('\uFEFFa\né', 'utf16le');
    expect(await recordsOf(content, { encoding })).toEqual([{ a: 'é' }]);
  });

  test.each([
    [{ encoding: 'cp437' }, "The encoding 'cp437' is not supported"],
    [{ delimiter: "'", quotechar: "'" }, 'The delimiter holds this character too'],
  ])('refuses %j before it reads', async (options, message) => {
    const input = use('files.read_csv', { file: 'in', ...options });
    await expect(prepareJob({ input })).rejects.toThrow(message);
  });

  test('rejects a row with too many cells alone', async () => {
    const ran = await read('a,b\n1,2\n3,4,5\n6,7\n', {}, deadLetter);
    expect(ran.written.map(({ a }) => a)).toEqual(['1', '6']);
    expect(linesIn(ran, 'dead.jsonl')).toMatchObject([
      { value: '{"line":3,"text":"3,4,5"}', errorMessage: expect.stringContaining('line 3') },
    ]);
  });

  test.each([
    ['Report\na,b\nx,y\n', {}, 'set skip_lines: 1', { skip_lines: 1 }],
    ['a,b\n1,"2\n', {}, 'set quotechar: null', { quotechar: null }],
    ['a,b\n1,23456\n', { max_record_bytes: 5 }, 'raise max_record_bytes', {}],
    ['a,a\n1,2\n', {}, 'set fields and skip the header with skip_lines', { fields: ['a', 'b'] }],
    ['1,2\n1,2,3\n', { fields: ['a', 'b'] }, 'but fields names 2', { fields: ['a', 'b', 'c'] }],
    ['a,b\na,b\n1,2\n', {}, 'leave it out with skip.', { skip: 1 }],
    ['a, b\n1, 2\n', {}, "Set delimiter to ', '", { delimiter: ', ' }],
  ])('names a cure for %j that works in the job file', async (content, options, cure, cured) => {
    await expect(read(content, options, abort)).rejects.toThrow(cure);
    expect((await read(content, cured, abort)).written).not.toEqual([]);
  });

  test('gives batches of batch_size, and tells its progress', async () => {
    const input = use('files.read_csv', { file: 'in', batch_size: 2 });
    const { job } = await prepareJob({ input }, { files: { 'data/in': 'a\n1\n2\n3\n' } });
    const run = await job.start();
    expect((await run.done).stages[0]).toMatchObject({ name: 'files.read_csv', emitted: 2 });
    expect(run.progress()).toMatchObject({ read: 3, fraction: 1 });
  });
});
