import { readFileSync } from 'node:fs';
import { parse } from 'csv-parse/sync';
import fc from 'fast-check';
import { toCsv } from 'rx-sluice/files';
import { describe, expect, it } from 'vitest';
import { send } from '../../support/files.js';
import { tempFile } from '../../support/temp-dir.js';

async function written(batches, options, before = '') {
  const path = tempFile('a.csv', before);
  await send(batches, toCsv(path, options));
  return readFileSync(path, 'utf8');
}

describe('toCsv', () => {
  it('writes any text so that another parser reads it back', async () => {
    const cell = fc.string({ unit: fc.constantFrom(...'aé ,;\t|"\r\n=') });
    const records = fc.array(fc.record({ a: cell, 'b,"': cell }, { noNullPrototype: true }), {
      minLength: 1,
    });
    const property = fc.asyncProperty(
      records,
      fc.constantFrom(',', '\t'),
      async (batch, delimiter) => {
        const text = await written([batch, batch], { delimiter, escapeFormulas: false });
        expect(parse(text, { columns: true, delimiter })).toEqual([...batch, ...batch]);
      },
    );
    await fc.assert(property, { seed: 3, numRuns: 50 });
  });

  it('spells each kind of value', async () => {
    const record = {
      a: null,
      b: true,
      c: 2n ** 64n,
      d: new Date(0),
      e: { f: [1] },
      g: Uint8Array.of(255),
    };
    expect(await written([[record]])).toBe(
      'a,b,c,d,e,g\n,true,18446744073709551616,1970-01-01T00:00:00.000Z,"{""f"":[1]}",\\xff\n',
    );
  });

  it('keeps formulas text, in cells and in the header, and numbers numbers', async () => {
    const formulas = ['=1+1', '+A1', '-2+3', '@SUM(A1)', ' =1', '\t1', '\r1', '＝1', '-1e3+A1'];
    const numbers = [-5, -1.5e-9, -7n, '-0.25', '-1,50', '+3'];
    const text = await written([[...formulas, ...numbers].map((cell) => ({ '=a': cell }))]);
    const defused = ['=a', ...formulas].map((cell) => `'${cell}`);
    expect(parse(text).flat()).toEqual([...defused, ...numbers.map(String)]);
  });

  it('refuses a field that the header lacks, and writes the other records', async () => {
    const batch = [{ a: 1, b: 2 }, { a: 3, c: 4 }, new Map(), { b: 5 }];
    await expect(written([batch])).rejects.toThrow(/field 'c', but the file has no such column/);
    const bad = [];
    expect(await written([batch], { onError: ({ value }) => bad.push(value) })).toBe(
      'a,b\n1,2\n,5\n',
    );
    expect(bad).toEqual(batch.slice(1, 3));
  });

  it('writes only the header for an empty input', async () => {
    expect(await written([], { columns: ['a', 'b'] }, 'old')).toBe('a,b\n');
    expect(await written([[]], {}, 'old')).toBe('');
  });

  it.each([
    ['no content', '', "a,'=b\n1,2\n"],
    ['another order', "\uFEFF'=b,a\r\n8,9\r\n", "\uFEFF'=b,a\r\n8,9\r\n2,1\n"],
    ['no last line end', "a,'=b", "a,'=b\n1,2\n"],
    ['a stray quote', 'a,=b\n5" disk,9\n', 'a,=b\n5" disk,9\n1,2\n'],
  ])('appends to a file with %s', async (_name, before, after) => {
    expect(await written([[{ a: 1, '=b': 2 }]], { append: true }, before)).toBe(after);
  });

  it('refuses to append columns that the file lacks', async () => {
    const options = { append: true, columns: ['a', 'b'] };
    await expect(written([[{ a: 1 }]], options, 'a;b\n')).rejects.toThrow(
      /line 1: .*lacks the column 'a'/,
    );
  });
});
