import type { ParquetParsers, SchemaElement } from 'hyparquet';
import { messageOf } from '../../../base/errors.js';
import { parseJson } from '../../json/parse-json.js';
import { DEFAULT_PARSERS } from './hyparquet-internals.js';
import { demand, isWithin, Problem } from './problem.js';

export type Convert = (value: unknown) => unknown;

const MOST_SCALE = 1000;

const utf8 = new TextDecoder('utf-8', { fatal: true, ignoreBOM: true });

function valid(date: unknown): unknown {
  demand(!Number.isNaN(Number(date)), 'it holds a time, such as infinity, that no Date can');
  return date;
}

/** hyparquet's own would give an invalid `Date`, and put U+FFFD for what is not UTF-8. */
export const parsers: ParquetParsers = {
  ...DEFAULT_PARSERS,
  dateFromDays: (count) => valid(DEFAULT_PARSERS.dateFromDays(count)),
  timestampFromMilliseconds: (count) => valid(DEFAULT_PARSERS.timestampFromMilliseconds(count)),
  timestampFromMicroseconds: (count) => valid(DEFAULT_PARSERS.timestampFromMicroseconds(count)),
  stringFromBytes(bytes) {
    try {
      return utf8.decode(bytes);
    } catch (cause) {
      throw new Problem('it holds text that is not UTF-8', { cause });
    }
  },
};

/** Either of a type's two annotations may stand alone. hyparquet looks mostly at the older. */
export const markOf = ({ converted_type, logical_type }: SchemaElement): string | undefined =>
  converted_type ?? logical_type?.type;

/** Marks a leaf so that hyparquet loses nothing of it, and gives what is then left to do. */
export function takeOverLeaf(element: SchemaElement, binaryAsText: boolean): Convert | undefined {
  const mark = markOf(element);
  if (mark === 'DECIMAL') return takeOverDecimal(element);
  demand(mark !== 'BSON' && mark !== 'INTERVAL', `its type, ${String(mark)}, cannot be read`);
  if (mark === 'DATE') element.converted_type = mark;
  const isText = mark === 'ENUM' || mark === 'JSON' || (binaryAsText && mark === undefined);
  if (element.type === 'BYTE_ARRAY' && isText) element.converted_type = 'UTF8';
  // For each row, or rows with one entry of a dictionary would share an object.
  return mark === 'JSON' ? fromJson : undefined;
}

export function fromJson(text: unknown): unknown {
  try {
    return parseJson((text as string).trim());
  } catch (cause) {
    throw new Problem(`it holds JSON that cannot be read (${messageOf(cause)})`, { cause });
  }
}

/** Without its mark, a decimal comes as the stored integer, and is not rounded to a number. */
function takeOverDecimal(element: SchemaElement): Convert {
  const { logical_type } = element;
  const scale = logical_type?.type === 'DECIMAL' ? logical_type.scale : (element.scale ?? 0);
  demand(isWithin(scale, MOST_SCALE), `its scale is not from 0 to ${MOST_SCALE}`);
  element.converted_type = element.logical_type = undefined;
  return (stored) => decimalText(integerOf(stored as Uint8Array | number | bigint), scale);
}

function integerOf(stored: Uint8Array | number | bigint): bigint {
  if (!(stored instanceof Uint8Array)) return BigInt(stored);
  return BigInt.asIntN(8 * stored.length, BigInt(`0x0${Buffer.from(stored).toString('hex')}`));
}

function decimalText(integer: bigint, scale: number): string {
  if (integer < 0n) return `-${decimalText(-integer, scale)}`;
  const digits = String(integer).padStart(scale + 1, '0');
  return scale === 0 ? digits : `${digits.slice(0, -scale)}.${digits.slice(-scale)}`;
}
