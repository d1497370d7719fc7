// From a record's value to its stored form, which is a copy, and so safe from later stages.
import { isNumeric } from '../../../base/exact-number.js';
import { originalJson } from '../../json/json-text.js';
import { jsonIn } from '../../json/parse-json.js';
import { dateText, fieldAsJson } from '../../json/to-json.js';
import { parseBytes } from '../../values/bytes.js';
import { parseMoment, spellingOf, type Moment, type TimeKind } from '../../values/time.js';
import type { Convert } from './leaves.js';
import { countOf, floatOf } from './numbers.js';
import { infinityOf, intervalOf, timeCounter } from './times.js';
import type { ColumnType, Element } from './types.js';

type Fields = Record<string, unknown>;

const INTEGER = /^(?:0|-?[1-9]\d*)$/;
const UUID = /^[\da-f]{8}(?:-[\da-f]{4}){3}-[\da-f]{12}$/i;
const LONE_SURROGATE = /\p{Surrogate}/u;
const BOOLEANS = new Map(
  ['false', 'true', 'f', 't', '0', '1'].map((text, at) => [text, at % 2 === 1]),
);

/**
 * The function gives `undefined` for a value that the column would change. A column that `converts`
 * takes whatever spells its value, such as a CSV cell. Any other takes only what a source gives for it.
 */
export function toStored(type: ColumnType, converts: boolean, column: string): Convert {
  const store = unlessNull(type, converts, column);
  const isEmptyNull = converts && !['text', 'bytes', 'json'].includes(type.kind);
  const nothing = type.isRequired ? undefined : null;
  return (value) =>
    value === null || value === undefined || (isEmptyNull && value === '') ? nothing : store(value);
}

function unlessNull(type: ColumnType, converts: boolean, column: string): Convert {
  const inner = (part: ColumnType): Convert => toStored(part, converts, column);
  const parsed = (value: unknown): unknown =>
    converts && typeof value === 'string' ? jsonIn(value) : value;
  switch (type.kind) {
    case 'text':
      return (value) => {
        if (typeof value === 'string') return LONE_SURROGATE.test(value) ? undefined : value;
        return value instanceof Date ? dateText(value, column) : textFor(value);
      };
    case 'boolean':
      return (value) => {
        if (typeof value === 'boolean') return value;
        return converts && mayBeNumber(value)
          ? BOOLEANS.get(String(value).toLowerCase())
          : undefined;
      };
    case 'integer':
      return integerStore(type.bits, type.isUnsigned, converts);
    case 'float':
      return (value) =>
        (converts ? mayBeNumber(value) : isNumeric(value)) ? floatOf(value, type.bits) : undefined;
    case 'decimal':
      return (value) =>
        mayBeNumber(value) ? countOf(String(value), type.precision, type.scale) : undefined;
    case 'date':
    case 'time':
    case 'timestamp':
    case 'instant':
      return timeStore(type.kind, 'digits' in type ? type.digits : 0, type.element, converts);
    case 'interval':
      return (value) => (typeof value === 'string' ? intervalOf(value) : undefined);
    case 'uuid':
      return (value) =>
        typeof value === 'string' && UUID.test(value) ? value.toLowerCase() : undefined;
    case 'bytes': {
      const { type: physical, type_length: length } = type.element;
      return (value) => {
        const isText = converts && typeof value === 'string' && !LONE_SURROGATE.test(value);
        const bytes = isText ? (parseBytes(value) ?? Buffer.from(value)) : value;
        const fits =
          bytes instanceof Uint8Array && (physical === 'BYTE_ARRAY' || bytes.length === length);
        return fits ? new Uint8Array(bytes) : undefined;
      };
    }
    case 'json':
      return (value) => originalJson(value, fieldAsJson(value, column));
    case 'list': {
      const item = inner(type.item);
      return (value) => {
        const items = parsed(value);
        const isList = Array.isArray(items) && textFor(items) === undefined;
        return isList ? whole(Array.from(items, item)) : undefined;
      };
    }
    case 'map': {
      // Every key is text, whatever its type.
      const [ofKey, ofValue] = [toStored(type.key, true, column), inner(type.value)];
      const entryOf = ([text, given]: [string, unknown]) => {
        const [key = null, value] = [ofKey(text), ofValue(given)];
        return key === null || value === undefined ? undefined : { key, value };
      };
      return (value) => {
        const map = parsed(value);
        return isFields(map) ? whole(Object.entries(map).map(entryOf)) : undefined;
      };
    }
    case 'struct': {
      const stores = new Map(type.fields.map((field) => [field.name, inner(field.type)]));
      return (value) => {
        const struct = parsed(value);
        if (!isFields(struct) || Object.keys(struct).some((name) => !stores.has(name))) return;
        const entries = [...stores].map(([name, store]) => [name, store(ownValue(struct, name))]);
        if (entries.some(([, stored]) => stored === undefined)) return;
        return Object.fromEntries(entries) as unknown;
      };
    }
    default:
      return () => undefined;
  }
}

export const ownValue = (fields: Fields, name: string): unknown =>
  Object.hasOwn(fields, name) ? fields[name] : undefined;

export const whole = <T>(parts: T[]): T[] | undefined =>
  parts.includes(undefined as T) ? undefined : parts;

/** What an object stands for, such as an interval or an array with bounds. */
export const textFor = (value: unknown): string | undefined =>
  typeof value === 'object' && value !== null ? spellingOf(value) : undefined;

const isFields = (value: unknown): value is Fields =>
  Object.prototype.toString.call(value) === '[object Object]';

const mayBeNumber = (value: unknown) => typeof value === 'string' || isNumeric(value);

function integerStore(bits: number, isUnsigned: boolean | undefined, converts: boolean): Convert {
  const end = 2 ** (isUnsigned ? bits : bits - 1);
  const start = isUnsigned ? 0 : -end;
  return (value) => {
    let integer: number | bigint | undefined;
    if (typeof value === 'bigint') integer = value;
    // A larger number has been rounded already.
    else if (typeof value === 'number') integer = Number.isSafeInteger(value) ? value : undefined;
    else if (mayBeNumber(value) && (converts || INTEGER.test(String(value)))) {
      integer = countOf(String(value), 20, 0);
    }
    if (integer === undefined || integer < start || integer >= end) return undefined;
    return bits === 64 ? BigInt(integer) : Number(integer);
  };
}

export function momentOf(value: unknown): Moment | undefined {
  const text = value instanceof Date ? spellingOf(value) : value;
  if (typeof text === 'string') return parseMoment(text);
  const ms = value instanceof Date ? value.getTime() : NaN;
  return Number.isNaN(ms) ? undefined : { kind: 'instant', nanos: BigInt(ms) * 1_000_000n };
}

function timeStore(kind: TimeKind, digits: number, { type }: Element, converts: boolean): Convert {
  const [countOf, infinity] = [timeCounter(kind, digits), infinityOf(kind, digits)];
  const bits = type === 'INT32' ? 32 : type === 'INT64' ? 64 : 77;
  return (value) => {
    const moment = momentOf(value);
    let count = moment && (converts || moment.kind === kind) ? countOf(moment) : undefined;
    if (infinity && value === 'infinity') count = infinity;
    if (infinity && value === '-infinity') count = -infinity;
    if (count === undefined || BigInt.asIntN(bits, count) !== count) return undefined;
    return bits === 32 ? Number(count) : count;
  };
}
