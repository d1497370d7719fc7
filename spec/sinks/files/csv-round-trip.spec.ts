import { readFileSync } from 'node:fs';
import fc from 'fast-check';
import { readCsv, toCsv } from 'rx-sluice/files';
import { describe, expect, it } from 'vitest';
import { ExactNumber } from '../../../lib/base/exact-number.js';
import { markAsJson } from '../../../lib/io/values/json-fields.js';
import { spelled } from '../../../lib/io/values/time.js';
import { all, send } from '../../support/files.js';
import { tempFile } from '../../support/temp-dir.js';

async function copied(records, options = {}) {
  const path = tempFile('a.csv', '');
  await send([records], toCsv(path, options));
  return { text: readFileSync(path, 'utf8'), records: await all(readCsv(path, options)) };
}

describe('toCsv and readCsv', () => {
  const text = fc.string({ unit: fc.constantFrom(...`''=+@- \t\n",;1N`), maxLength: 4 });
  const tables = (cell) =>
    fc.constantFrom(['a'], ['=a', "'@b"], ['a', 'b', 'c']).chain((names) =>
      fc.array(
        fc.record(Object.fromEntries(names.map((name) => [name, cell])), {
          noNullPrototype: true,
        }),
        { minLength: 1 },
      ),
    );

  it('give back any text', async () => {
    const property = fc.asyncProperty(
      tables(text),
      fc.boolean(),
      async (records, escapeFormulas) => {
        expect((await copied(records, { escapeFormulas })).records).toEqual(records);
      },
    );
    await fc.assert(property);
  });

  it('keep null apart from any text with nullText', async () => {
    const property = fc.asyncProperty(tables(fc.option(text)), async (records) => {
      expect((await copied(records, { nullText: 'N' })).records).toEqual(records);
    });
    await fc.assert(property);
  });

  it('escape only what a spreadsheet would run, or a reader would unescape', async () => {
    const records = ['+44 20 7946 0000', '@ann', "'=1", "'tis", "'-5"].map((a) => ({ a }));
    expect(await copied(records)).toEqual({
      text: "a\n'+44 20 7946 0000\n'@ann\n''=1\n'tis\n'-5\n",
      records,
    });
  });

  it('keep a row of empty cells, but not the blank rows of a spreadsheet', async () => {
    expect((await copied([{ a: null }])).records).toEqual([{ a: '' }]);
    expect(await all(readCsv(['""\na,b\n,\n"",""\n""\n , \n"",\n']))).toEqual([{ a: '', b: '' }]);
  });

  it('spell numbers, times and JSON exactly', async () => {
    const record = {
      a: -0,
      b: -Infinity,
      c: new ExactNumber('1e400'),
      d: spelled(new Date(0), '1970-01-01'),
      e: '123',
      f: null,
    };
    markAsJson(record, 'e');
    markAsJson(record, 'f');
    const { text } = await copied([record]);
    expect(text).toBe('a,b,c,d,e,f\n-0,-Infinity,1e400,1970-01-01,"""123""",null\n');
  });

  it.each(['\ud800', new Date(NaN), new Map()])('refuse %o, and name its column', async (note) => {
    await expect(copied([{ note }])).rejects.toThrow("field 'note'");
  });
});
