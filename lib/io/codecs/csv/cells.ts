import { toJson } from '../../json/to-json.js';

/** Spreadsheets pass over leading space, and some take the full-width signs too. */
const FORMULA = /^(?:[\t\r]|\s*[=+\-@＝＋－＠])/;
const SIGNED_NUMBER = /^[+-][.,]?\d[\d.,]*(?:e[+-]?\d+)?%?$/i;

/** Whichever of these a reader takes for the delimiter, no part of a cell becomes a cell. */
const NEEDS_QUOTES = /[",;\t|\r\n]|^\uFEFF/;

export function textOf(value: unknown): string {
  if (typeof value === 'string') return value;
  if (value === null || value === undefined) return '';
  if (typeof value === 'number' || typeof value === 'bigint') return String(value);
  if (value instanceof Date) return value.toISOString();
  if (value instanceof Uint8Array) return Buffer.from(value).toString('base64');
  return toJson(value);
}

/** A leading apostrophe is how a spreadsheet marks text. */
export const defused = (text: string): string =>
  FORMULA.test(text) && !SIGNED_NUMBER.test(text) ? `'${text}` : text;

export const quoted = (text: string): string =>
  NEEDS_QUOTES.test(text) ? `"${text.replaceAll('"', '""')}"` : text;
