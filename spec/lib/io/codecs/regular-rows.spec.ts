import Papa from 'papaparse';
import { expect, it } from 'vitest';
import { regularRows } from '../../../../lib/io/codecs/csv/regular-rows.js';

const textsOf = (parts, length) =>
  length === 0
    ? ['']
    : textsOf(parts, length - 1).flatMap((text) => parts.map((end) => text + end));

it.each([',', ', ', '\t'])('gives what papaparse gives with %j, or nothing', (delimiter) => {
  const parser = new Papa.Parser({ delimiter, newline: '\n', fastMode: false });
  const differing = textsOf([' ', '"', '\n', delimiter], 7).filter((text) => {
    const rows = regularRows(`${text}\n`, delimiter, '"');
    const { data, errors } = parser.parse(`${text}\n`, 0, true);
    return rows && JSON.stringify([rows, []]) !== JSON.stringify([data, errors]);
  });
  expect(differing).toEqual([]);
});

it('takes quoted cells, and rows of any width', () => {
  const rows = regularRows('a,"b,""c""",\n\n"",d"e\n', ',', '"');
  expect(rows).toEqual([['a', 'b,"c"', ''], [''], ['', 'd"e']]);
});
