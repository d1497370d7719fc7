// How values are spelled in cells, and what of that a reader undoes.
import { dateText, fieldAsJson } from '../../json/to-json.js';
import { bytesText } from '../../values/bytes.js';
import { spellingOf } from '../../values/time.js';

/** Spreadsheets pass over leading space, and some take the full-width signs too. */
const FORMULA = /^'*(?:[\t\r]|\s*[=+\-@＝＋－＠])/;
const SIGNED_NUMBER = /^'*[+-][.,]?\d[\d.,]*(?:e[+-]?\d+)?%?$|^'*-Infinity$/i;

/** Whichever of these a reader takes for the delimiter, no part of a cell becomes a cell. */
const NEEDS_QUOTES = /[",;\t|\r\n]|^\uFEFF/;

export const isBlank = (cell: string): boolean => cell.trim() === '';

export function textOf(value: unknown, column = ''): string {
  if (typeof value === 'string') return value;
  if (value === null || value === undefined) return '';
  if (typeof value === 'number') return Object.is(value, -0) ? '-0' : String(value);
  if (value instanceof Date) return dateText(value, column);
  if (value instanceof Uint8Array) return bytesText(value);
  return (typeof value === 'object' && spellingOf(value)) || fieldAsJson(value, column);
}

interface Escaping {
  readonly escapeFormulas: boolean;
  readonly nullText?: string | undefined;
}

/** Apostrophes that the text has already do not count, so that one can always be taken off again. */
function needsApostrophe(text: string, { escapeFormulas, nullText }: Escaping): boolean {
  if (nullText && text.endsWith(nullText) && /^'*$/.test(text.slice(0, -nullText.length))) {
    return true;
  }
  return escapeFormulas && FORMULA.test(text) && !SIGNED_NUMBER.test(text);
}

/** A leading apostrophe is how a spreadsheet marks text. */
export const escaped = (text: string, escaping: Escaping): string =>
  needsApostrophe(text, escaping) ? `'${text}` : text;

export const unescaped = (cell: string, escaping: Escaping): string =>
  cell.startsWith("'") && needsApostrophe(cell, escaping) ? cell.slice(1) : cell;

export const quoted = (text: string): string =>
  NEEDS_QUOTES.test(text) ? `"${text.replaceAll('"', '""')}"` : text;

/** A spreadsheet's blank row has quotes around no cell or around all, so this has them around one. */
export function lineOf(cells: readonly string[], delimiter: string): string {
  const line = cells.join(delimiter);
  const [first = ''] = cells;
  return cells.every(isBlank) ? `"${first}"${line.slice(first.length)}\n` : `${line}\n`;
}

/** Whether a line whose cells are all blank is a record all the same. */
export const isBlankRecord = (line: string, cells: readonly string[], quote: string): boolean =>
  line.includes(quote) &&
  (cells.length === 1 || cells.some(Boolean) || line.split(quote).length <= 2 * cells.length);
