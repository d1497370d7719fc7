import Papa from 'papaparse';
import { expect, it } from 'vitest';
import { takeRegularRows } from '../../../../lib/io/codecs/csv/regular-rows.js';

const textsOf = (parts, length) =>
  length === 0
    ? ['']
    : textsOf(parts, length - 1).flatMap((text) => parts.map((end) => text + end));

function taking(lines: string, delimiter: string, quote: string | null, most = Infinity) {
  const rows: string[][] = [];
  const take = (cells: readonly string[]) => rows.length < most && rows.push([...cells]) > 0;
  return { rows, rest: lines.slice(takeRegularRows(lines, delimiter, quote, take)) };
}

it.each([',', ', ', '\t'])('takes with %j what papaparse gives first', (delimiter) => {
  const parser = new Papa.Parser({ delimiter, newline: '\n', fastMode: false });
  const differing = textsOf([' ', '"', '\n', delimiter], 7).filter((text) => {
    const { rows, rest } = taking(`${text}\n`, delimiter, '"');
    const [whole, others] = [`${text}\n`, rest].map((lines) => parser.parse(lines, 0, true));
    return (
      JSON.stringify([...rows, ...others.data]) !== JSON.stringify(whole.data) ||
      others.errors.length !== whole.errors.length
    );
  });
  expect(differing).toEqual([]);
});

it('takes quoted cells, and rows of any width', () => {
  const { rows } = taking('a,"b,""c""",\n\n"",d"e\n', ',', '"');
  expect(rows).toEqual([['a', 'b,"c"', ''], [''], ['', 'd"e']]);
});

it('takes quotes as text if there is no quote character', () => {
  expect(taking('"a,b"\n', ',', null)).toEqual({ rows: [['"a', 'b"']], rest: '' });
});

it('stops before a row that is refused, or that spans lines', () => {
  expect(taking('a\nb\nc\n', ',', '"', 1)).toEqual({ rows: [['a']], rest: 'b\nc\n' });
  expect(taking('a\n"b\nc"\n', ',', '"')).toEqual({ rows: [['a']], rest: '"b\nc"\n' });
});
