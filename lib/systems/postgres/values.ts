// What each type of PostgreSQL takes.
import { toClientValue } from '../sql/columns/client-values.js';
import { refuse, type ColumnType, type Convert } from '../sql/columns/column.js';
import { toAnyDecimal, toDecimal, toFloat, toInteger } from '../sql/columns/numbers.js';
import { bitsOf, toBytes, toJsonText, toText, withinLength } from '../sql/columns/texts.js';
import { parseBytes } from '../../io/values/bytes.js';
import { spellingOf, type TimeKind } from '../../io/values/time.js';
import { plainTime } from '../sql/columns/times.js';
import { LONGEST_NAME } from '../sql/target.js';
import { toInterval, toRange, toTime, toZonedTime } from './times.js';

/** pg's hook for a class that writes itself, such as the intervals that it reads. */
const isCustom = (value: unknown): value is { toPostgres: (prepare: unknown) => unknown } =>
  typeof value === 'object' &&
  typeof (value as { toPostgres?: unknown } | null)?.toPostgres === 'function';

/** For a value whose column is not known, or has had its say. */
export function toPostgres(value: unknown): unknown {
  if (typeof value !== 'object' || value === null) return toClientValue(value);
  if (Array.isArray(value)) return value.map(toPostgres);
  return isCustom(value) ? value : toClientValue(value);
}

const bytesIn = (value: unknown): Uint8Array | undefined =>
  value instanceof Uint8Array ? value : typeof value === 'string' ? parseBytes(value) : undefined;

/** pg would send bytes in the binary form of the column's type, and they would be misread. */
function toOther(value: unknown): unknown {
  return value instanceof Uint8Array ? refuse('it is bytes') : toText(value);
}

/** MySQL gives a `bit(1)` as a byte. */
function toBoolean(value: unknown): unknown {
  if (typeof value === 'boolean') return value;
  const bytes = bytesIn(value);
  return bytes?.length === 1 ? String(bytes[0]) : toOther(value);
}

const toBits =
  (width: number | undefined, isFixed: boolean): Convert =>
  (value) => {
    const bytes = bytesIn(value);
    const given = bytes ? bitsOf(bytes) : toOther(typeof value === 'boolean' ? +value : value);
    if (typeof given !== 'string' || width === undefined || !/^[01]*$/.test(given)) return given;
    const isPadded = bytes && !given.slice(0, -width).includes('1');
    const bits = isPadded ? given.slice(-width) : given;
    const fits = isFixed ? bits.length === width : bits.length <= width;
    return fits ? bits : refuse(`it has ${bits.length} bits, and the column ${width}`);
  };

function floatFor(bits: 32 | 64): Convert {
  const convert = toFloat(bits);
  return (value, origin) => {
    const float = convert(value, origin);
    return Object.is(float, -0) ? '-0' : float;
  };
}

/** pg reads a point and a circle as objects. */
function toShape(value: unknown): unknown {
  const { x, y, radius } = value as Record<string, unknown>;
  if (x === undefined || y === undefined) return toOther(value);
  const [across, up, size] = [x, y, radius].map((one) => (Object.is(one, -0) ? '-0' : String(one)));
  return radius === undefined ? `(${across},${up})` : `<(${across},${up}),${size}>`;
}

const toCents = toDecimal(19, 2);

/** The server rounds `$1.005`, and may read `1,5` as 15. */
const toMoney: Convert = (value, origin) => {
  if (typeof value === 'string' && /^\s*-?\d+,\d\d?\s*$/.test(value)) {
    refuse('its comma has two readings. Write a decimal point');
  }
  const amount = typeof value === 'string' && /\d+\.\d{3,}(?=[^\de]*$)/i.exec(value.slice(-40));
  if (amount) toCents(amount[0], origin);
  return toCents(value, origin);
};

/** The server would take -1 for 4294967295. */
function toOid(value: unknown): unknown {
  const id = toInteger(value);
  return Number(id) < 0 ? refuse('the number is out of range') : id;
}

const inBytes =
  (most: number): Convert =>
  (value) => {
    const text = toText(value);
    const isCut = typeof text === 'string' && Buffer.byteLength(text) > most;
    return isCut && !/^\\[0-3][0-7]{2}$/.test(text) ? refuse('the text is too long') : text;
  };

const text = (convert: Convert): ColumnType => ({ convert, takesEmpty: true, takesJson: true });

const time = (kind: TimeKind, digits: number): ColumnType => ({
  convert: toTime(kind, digits),
  keeps: plainTime(kind, digits, kind === 'instant' ? 'Z' : 'Z?'),
});

function plainTypeOf(type: string, takesEmpty: boolean): ColumnType {
  const [size, scale = 0] = /\((.*)\)/.exec(type)?.[1]?.split(',').map(Number) ?? [];
  const name = type.replace(/\(.*\)/, '');
  const digits = size ?? 6;
  if (name.startsWith('interval')) return { convert: toInterval(digits) };
  if (/^(ts|tstz|date)(multi)?range$/.test(name)) return { convert: toRange(name) };
  switch (name) {
    case 'smallint':
    case 'integer':
    case 'bigint':
      return { convert: toInteger, keeps: 'integer' };
    case 'numeric':
      return { convert: size === undefined ? toAnyDecimal : toDecimal(size, scale) };
    case 'money':
      return { convert: toMoney };
    case 'oid':
      return { convert: toOid };
    case 'real':
      return { convert: floatFor(32) };
    case 'double precision':
      return { convert: floatFor(64), keeps: 'number' };
    case 'boolean':
      return { convert: toBoolean };
    case 'bytea':
      return { convert: toBytes };
    case 'bit':
    case '"bit"':
    case 'bit varying':
      return { convert: toBits(size, name === 'bit'), takesEmpty: name !== 'bit' };
    case 'json':
    case 'jsonb':
      return { convert: toJsonText, takesJson: true };
    case 'date':
      return time('date', 0);
    case 'time without time zone':
      return time('time', digits);
    case 'time with time zone':
      return { convert: toZonedTime(digits) };
    case 'timestamp without time zone':
      return time('timestamp', digits);
    case 'timestamp with time zone':
      return time('instant', digits);
    case 'uuid':
      return {
        convert: (value) =>
          value instanceof Uint8Array ? Buffer.from(value).toString('hex') : toText(value),
      };
    case 'point':
    case 'circle':
      return { convert: toShape };
    case 'name':
      return text(inBytes(LONGEST_NAME));
    case '"char"':
      return text(inBytes(1));
    case 'text':
    case 'bpchar':
    case 'character':
    case 'character varying':
      return {
        ...text((value) => withinLength(toText(value), size ?? Infinity, name === 'character')),
        keeps: size ?? Infinity,
      };
    default: {
      const isBlankValid = takesEmpty || /\b(tsvector|tsquery|xml|ltree|hstore)$/.test(name);
      // An extension's type, such as a geometry, may have a binary form that the caller means.
      return {
        convert: /^(inet|cidr|macaddr8?)$/.test(name) ? toOther : toText,
        takesEmpty: isBlankValid,
      };
    }
  }
}

/** `type` is as `format_type` spells it, and is neither a domain nor an array. */
export function typeOf(type: string, takesEmpty: boolean): ColumnType {
  const plain = plainTypeOf(type, takesEmpty);
  const { convert } = plain;
  return {
    ...plain,
    convert: (value, origin) =>
      isCustom(value) && spellingOf(value) === undefined ? value : convert(value, origin),
  };
}
