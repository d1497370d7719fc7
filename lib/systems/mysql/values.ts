// What each type of MySQL and MariaDB takes.
import { sql } from 'kysely';
import { parseBytes } from '../../io/values/bytes.js';
import { refuse, type Column, type ColumnType, type Convert } from '../sql/columns/column.js';
import {
  decimalOf,
  fitsFloat,
  flagOf,
  integerOf,
  toDecimal,
  toFloat,
  toInteger,
} from '../sql/columns/numbers.js';
import { bitsOf, toBytes, toJsonText, toText, withinLength } from '../sql/columns/texts.js';
import { plainTime } from '../sql/columns/times.js';
import { toClientValue } from '../sql/columns/client-values.js';
import { Instant } from './client/instant.js';
import { toTime } from './times.js';

/** For a value whose column is not known, or has had its say. */
export function toMysql(value: unknown): unknown {
  if (typeof value !== 'number') return value instanceof Instant ? value : toClientValue(value);
  if (Number.isFinite(value)) return value;
  throw new RangeError(`MySQL has no ${value}.`);
}

/** Beside a number, a text column is compared as numbers, and 7 would match '07' and '7 dwarfs'. */
export function toOperand(value: unknown): unknown {
  const operand = toMysql(typeof value === 'boolean' ? Number(value) : value);
  return typeof operand === 'number' || typeof operand === 'bigint' ? String(operand) : operand;
}

/** The server would read a number from the start of other text, or take it for 0. */
const numeric =
  (convert: Convert): Convert =>
  (value, origin) => {
    const number = convert(flagOf(value) ?? value, origin);
    const isText = typeof number === 'string' && !/^-?\d+(\.\d+)?$/.test(number);
    return isText && !decimalOf(number) ? refuse('it is not a finite number') : number;
  };

/** The shortest digits of the largest `float` are beyond it, until they are rounded. */
const single =
  (convert: Convert): Convert =>
  (value, origin) => {
    const number = convert(value, origin);
    return typeof number === 'number' && Math.abs(number) > 3e38 ? Math.fround(number) : number;
  };

function floatFor(bits: 32 | 64, size: number | undefined, scale: number | undefined): Convert {
  const convert = bits === 32 ? single(toFloat(32)) : toFloat(64);
  if (size === undefined || scale === undefined) return convert;
  const check = toDecimal(size, scale);
  return (value, origin) => {
    check(value, origin);
    return convert(value, origin);
  };
}

/** The server would take 24 for 2024. */
function toYear(value: unknown): unknown {
  const year = toInteger(value);
  const isYear = typeof year === 'number' && (year === 0 || year > 1900);
  return isYear ? year : refuse('it is not a year from 1901 to 2155');
}

/** Text is bits, as PostgreSQL gives them. The server would store its character codes. */
function toBits(value: unknown): unknown {
  const given = flagOf(value) ?? (typeof value === 'string' ? (parseBytes(value) ?? value) : value);
  const bits = given instanceof Uint8Array ? bitsOf(given) : given;
  if (typeof bits === 'string' && !/^[01]+$/.test(bits)) refuse('it is not bits');
  const number = typeof bits === 'string' ? BigInt(`0b${bits}`) : toInteger(bits);
  const isUnsigned =
    typeof number !== 'string' && (number as number) >= 0 && (number as number) < 2n ** 64n;
  if (!isUnsigned) refuse('the number is out of range');
  return Buffer.from((number as number).toString(16).padStart(16, '0'), 'hex');
}

const toBinary =
  (size: number): Convert =>
  (value) => {
    const bytes = toBytes(value);
    const isPadded = bytes instanceof Uint8Array && bytes.length < size;
    return isPadded ? refuse(`the column would pad it to ${size} bytes`) : bytes;
  };

/** The server would take a number for a member's place, and change the case of other text. */
function membersOf(type: string, isSet: boolean): ColumnType {
  const members = Array.from(type.matchAll(/'((?:''|[^'])*)'/g), ([, name = '']) =>
    name.replaceAll("''", "'"),
  );
  // It lists some characters as `?` or with escapes, so such members are known only to itself.
  const isKnown = !/[?\\]/.test(type);
  const check = (name: unknown): void => {
    if (typeof name !== 'string' || members.includes(name)) return;
    if (isKnown || /^\d+$/.test(name)) refuse("it is not one of the column's members");
  };
  return {
    takesEmpty: isSet || members.includes(''),
    convert(value) {
      if (isSet && Array.isArray(value)) value.map(String).forEach(check);
      const text =
        isSet && Array.isArray(value)
          ? value.join()
          : toText(typeof value === 'boolean' ? String(value) : value);
      if (!isSet) check(text);
      else if (typeof text === 'string' && text !== '') text.split(',').forEach(check);
      return text;
    },
  };
}

const TEXT_BYTES: Record<string, number> = { tinytext: 255, text: 65_535, mediumtext: 2 ** 24 - 1 };

function textFor(name: string, size = Infinity): Convert {
  return (value) => {
    const text = withinLength(toText(value), size, false);
    if (typeof text !== 'string' || !/\s/.test(text.slice(-1))) return text;
    // Text that fills the column is taken to be padded, as PostgreSQL gives a `char`.
    const isCut =
      name === 'char'
        ? text.endsWith(' ') && Array.from(text).length < size
        : Buffer.byteLength(text) > (TEXT_BYTES[name] ?? Infinity);
    return isCut ? refuse('the column would cut the spaces at its end') : text;
  };
}

const ESCAPE_QUOTE_OR_NUMBER = /\\.|"|-?\d[\d.eE+-]*/g;

/** MySQL keeps a number in JSON as an integer of 64 bits, or else as a double. */
function toBinaryJson(value: unknown): string {
  const json = toJsonText(value);
  if (!/[\d.]{16}|\de-\d{3}/i.test(json)) return json;
  let isInString = false;
  for (const [token] of json.matchAll(ESCAPE_QUOTE_OR_NUMBER)) {
    if (token === '"') isInString = !isInString;
    const decimal = isInString ? undefined : decimalOf(token);
    if (!decimal) continue;
    const integer = /^-?\d+$/.test(token) ? integerOf(decimal) : undefined;
    const isKept = integer !== undefined && integer >= -(2n ** 63n) && integer < 2n ** 64n;
    if (!isKept && !fitsFloat(decimal, 64)) refuse('MySQL would round a number in its JSON');
  }
  return json;
}

const GEOMETRY = /^(geom|(multi)?(point|linestring|polygon)$)/;

export const isGeometry = (column: Column | undefined): boolean => column?.convert === toGeometry;

function toGeometry(value: unknown): unknown {
  const bytes = typeof value === 'string' ? parseBytes(value) : value;
  return bytes instanceof Uint8Array
    ? bytes
    : refuse("it is not a geometry in the server's own bytes");
}

export function typeOf(type: string, lastSecond: number): ColumnType {
  const [, name = '', sizes] = /^(\w+)(?:\(([\d,]+)\))?/.exec(type) ?? [];
  const [size, scale] = sizes?.split(',').map(Number) ?? [];
  const time = { date: 'date', time: 'time', datetime: 'timestamp', timestamp: 'instant' } as const;
  if (name in time) {
    const kind = time[name as keyof typeof time];
    const keeps = kind === 'instant' ? undefined : plainTime(kind, size ?? 0, '');
    return { convert: toTime(kind, size ?? 0, lastSecond), keeps };
  }
  if (type === 'double') return { convert: numeric(toFloat(64)), keeps: 'number' };
  if (GEOMETRY.test(name)) return { convert: toGeometry };
  if (name.endsWith('int')) return { convert: numeric(toInteger), keeps: 'integer' };
  if (/(char|text)$/.test(name))
    return {
      convert: textFor(name, size),
      keeps: name === 'char' ? 0 : (size ?? (TEXT_BYTES[name] ?? Infinity) / 3),
      takesEmpty: true,
      takesJson: true,
    };
  if (/(blob|varbinary)$/.test(name)) return { convert: toBytes };
  if (name === 'enum' || name === 'set') return membersOf(type, name === 'set');
  if (name === 'json') return { convert: toBinaryJson, takesJson: true };
  const others: Record<string, Convert> = {
    decimal: numeric(toDecimal(size ?? 10, scale ?? 0)),
    float: numeric(floatFor(32, size, scale)),
    double: numeric(floatFor(64, size, scale)),
    year: toYear,
    bit: toBits,
    binary: toBinary(size ?? 1),
  };
  return { convert: others[name] ?? toText };
}

/** MariaDB's `json` is a `longtext` with a check. */
export const JSON_TEXT: ColumnType = { convert: toJsonText, takesJson: true };

export const isSameIn =
  (type: string): Column['isSame'] =>
  (id, value) => {
    if (type === 'json') return sql`${id} = json_extract(${value}, '$')`;
    if (type.startsWith('float')) return sql`${id} = cast(${value} as float)`;
    if (type.startsWith('bit')) return sql`${id} = cast(conv(hex(${value}), 16, 10) as unsigned)`;
    if (!/^\w*(char|text)/.test(type)) return sql`${id} = ${value}`;
    const isSame = sql`convert(${id} using utf8mb4) collate utf8mb4_bin = ${value}`;
    // That overlooks trailing spaces, which only a `char` column does not keep.
    if (type.startsWith('char')) return isSame;
    return sql`(${isSame} and char_length(${id}) = char_length(${value}))`;
  };
