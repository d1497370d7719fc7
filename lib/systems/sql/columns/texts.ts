// Values into columns of text, of bytes and of JSON.
import { originalJson } from '../../../io/json/json-text.js';
import { parseBytes } from '../../../io/values/bytes.js';
import { spellingOf } from '../../../io/values/time.js';
import { toClientValue, toExactJson, wellFormed } from './client-values.js';
import { refuse } from './column.js';

/** Leaves a boolean, bytes and a plain `Date` to the client. */
export function toText(value: unknown): unknown {
  if (typeof value === 'string') return value;
  if (typeof value === 'number' || typeof value === 'bigint') return String(value);
  return (typeof value === 'object' && value && spellingOf(value)) || toClientValue(value);
}

/** A database cuts spaces that do not fit, and says nothing. */
export function withinLength(value: unknown, most: number, isPadded: boolean): unknown {
  if (typeof value !== 'string' || value.length <= most) return value;
  const characters = Array.from(value.slice(0, 2 * most + 1));
  const isCut = characters.length > most;
  if (!isCut || (isPadded && /^ *$/.test(value.slice(characters.slice(0, most).join('').length)))) {
    return value;
  }
  return refuse(`the text is too long for its ${most} characters`);
}

export function toBytes(value: unknown): unknown {
  const text = toText(value);
  return typeof text === 'string' ? (parseBytes(text) ?? Buffer.from(wellFormed(text))) : text;
}

export const bitsOf = (bytes: Uint8Array): string =>
  Array.from(bytes, (byte) => byte.toString(2).padStart(8, '0')).join('');

/** Text that opens like an object or an array is meant as one, and the database checks it. */
const JSON_TEXT =
  /^\s*(?:[[{]|(?:true|false|null|-?(?:0|[1-9]\d*)(?:\.\d+)?(?:[eE][+-]?\d+)?)\s*$)/;

function isJsonText(text: string): boolean {
  if (!text.trimStart().startsWith('"')) return JSON_TEXT.test(text);
  try {
    JSON.parse(text);
    return true;
  } catch {
    return false;
  }
}

export function toJsonText(value: unknown): string {
  if (value instanceof Uint8Array) refuse('it is bytes, and not JSON');
  return typeof value === 'string' && isJsonText(value)
    ? value
    : originalJson(value, toExactJson(value));
}
