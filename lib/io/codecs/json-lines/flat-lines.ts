// Most records are rows of short text and numbers. Written straight into bytes, they take about half
// the time of `JSON.stringify` and encoding, and leave no garbage. The bytes are the same.
import { hasJsonMarks } from '../../values/json-fields.js';
import { LINE_FEED } from '../text.js';

const [QUOTE, COMMA, COLON, BACKSLASH, OPEN, CLOSE] = [0x22, 0x2c, 0x3a, 0x5c, 0x7b, 0x7d];

/** Of a name or a text. A character takes at most six bytes, so a field always fits in `ROOM`. */
const LONGEST = 4096;
const ROOM = 16 * LONGEST;

const scratch = Buffer.allocUnsafeSlow(4 * ROOM);
const view = new DataView(scratch.buffer);

/** What goes before a field's value, such as `,"id":`, in words of four bytes. */
interface Opening {
  readonly name: string;
  readonly words: readonly number[];
  readonly length: number;
}

/** The records as JSON Lines, or nothing if one of them is not such a row. */
export function flatLines(records: readonly unknown[]): Uint8Array | undefined {
  const parts: Uint8Array[] = [];
  // Those of the first record, whose names most of the others have.
  const openings: Opening[] = [];
  let at = 0;
  for (const record of records) {
    if (!isPlainObject(record) || hasJsonMarks(record)) return undefined;
    let count = 0;
    for (const name in record) {
      if (!Object.prototype.hasOwnProperty.call(record, name)) return undefined;
      if (name.length > LONGEST) return undefined;
      if (at > scratch.length - ROOM) {
        parts.push(Buffer.from(scratch.subarray(0, at)));
        at = 0;
      }
      at = putName(name, count++, openings, at);
      const value = record[name];
      if (typeof value === 'string' && value.length <= LONGEST) at = putText(value, at);
      else if (isLiteral(value)) at = putAscii(String(value), at);
      else return undefined;
    }
    if (count === 0) return undefined;
    scratch[at++] = CLOSE;
    scratch[at++] = LINE_FEED;
  }
  return Buffer.concat([...parts, scratch.subarray(0, at)]);
}

const isPlainObject = (value: unknown): value is Record<string, unknown> =>
  typeof value === 'object' &&
  value !== null &&
  Object.getPrototypeOf(value) === Object.prototype &&
  !('toJSON' in value);

const isLiteral = (value: unknown): value is number | boolean | null =>
  typeof value === 'number'
    ? Number.isFinite(value) && !Object.is(value, -0)
    : value === null || typeof value === 'boolean';

function putName(name: string, index: number, openings: Opening[], start: number): number {
  const known = openings[index];
  if (known?.name === name) {
    const { words, length } = known;
    for (let at = 0; at < words.length; at++)
      view.setInt32(start + 4 * at, words[at] as number, true);
    return start + length;
  }
  scratch[start] = index === 0 ? OPEN : COMMA;
  const end = putText(name, start + 1) + 1;
  scratch[end - 1] = COLON;
  if (!known) {
    const words: number[] = [];
    for (let at = start; at < end; at += 4) words.push(view.getInt32(at, true));
    openings[index] = { name, words, length: end - start };
  }
  return end;
}

/** Like `putText`, it gives the place after what it has written. */
function putAscii(text: string, at: number): number {
  for (let index = 0; index < text.length; index++) scratch[at++] = text.charCodeAt(index);
  return at;
}

function putText(text: string, start: number): number {
  const bytes = scratch;
  let at = start;
  bytes[at++] = QUOTE;
  for (let index = 0; index < text.length; index++) {
    const code = text.charCodeAt(index);
    if (code >= 0x20 && code < 0x80) {
      if (code === QUOTE || code === BACKSLASH) bytes[at++] = BACKSLASH;
      bytes[at++] = code;
    } else if (code < 0x20 || (code >= 0xd800 && code < 0xe000)) {
      // Control characters and surrogates.
      return start + bytes.write(JSON.stringify(text), start);
    } else {
      if (code >= 0x800) bytes[at++] = 0xe0 | (code >> 12);
      bytes[at++] = code >= 0x800 ? 0x80 | ((code >> 6) & 0x3f) : 0xc0 | (code >> 6);
      bytes[at++] = 0x80 | (code & 0x3f);
    }
  }
  bytes[at] = QUOTE;
  return at + 1;
}
