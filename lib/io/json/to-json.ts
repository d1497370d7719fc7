import { types } from 'node:util';
import { describe } from '../../base/options.js';
import { bytesText } from '../values/bytes.js';
import { ExactNumber } from '../../base/exact-number.js';
import { spellingOf } from '../values/time.js';

/** Anything deeper is left to the slow writer, which finds a cycle. */
const DEEPEST_PLAIN = 32;

/**
 * A value as JSON, with every digit of a number and a time. Bytes, NaN and the infinities become text.
 * What would be lost gives a `TypeError` that names its field.
 */
export function toJson(record: unknown): string {
  return fieldAsJson(record, '', 0);
}

/** The same for the value of one field, whose name its errors have. */
export function fieldAsJson(value: unknown, field: string, depth = 1): string {
  const json = isPlain(value, depth)
    ? (JSON.stringify(value) as string | undefined)
    : write(value, field, []);
  return json ?? refuse(field, 'undefined');
}

/** Whether `JSON.stringify` would lose nothing. */
function isPlain(value: unknown, depth: number): boolean {
  if (typeof value === 'string') return true;
  if (typeof value === 'number') return Number.isFinite(value) && !Object.is(value, -0);
  if (typeof value !== 'object') return typeof value === 'boolean' || value === undefined;
  if (value === null) return true;
  if (depth > DEEPEST_PLAIN || (depth > 0 && spellingOf(value) !== undefined)) return false;
  if (Array.isArray(value)) return value.every((item) => isPlain(item, depth + 1));
  if (value.constructor !== Object) return false;
  for (const name in value) if (!isPlain((value as Fields)[name], depth + 1)) return false;
  return true;
}

type Fields = Record<string, unknown>;

function write(value: unknown, place: string, holders: object[]): string | undefined {
  if (typeof value === 'bigint') return String(value);
  if (typeof value === 'number') {
    if (!Number.isFinite(value)) return `"${value}"`;
    return Object.is(value, -0) ? '-0' : String(value);
  }
  if (typeof value === 'function' || typeof value === 'symbol') refuse(place, `a ${typeof value}`);
  if (typeof value !== 'object' || value === null) return JSON.stringify(value);
  if (holders.includes(value)) refuse(place, 'a circular reference');
  holders.push(value);
  const json = writeObject(value, place, holders);
  holders.pop();
  return json;
}

function writeObject(value: object, place: string, holders: object[]): string | undefined {
  const spelling = spellingOf(value);
  if (spelling !== undefined) return JSON.stringify(spelling);
  const prototype = Object.getPrototypeOf(value) as object | null;
  const isInstance = prototype !== null && Object.getPrototypeOf(prototype) !== null;
  if (isInstance) {
    if (types.isDate(value)) return `"${dateText(value, place)}"`;
    if (value instanceof ExactNumber) return value.digits;
    if (types.isUint8Array(value)) return `"\\${bytesText(value)}"`;
    if (types.isBoxedPrimitive(value)) return write(value.valueOf(), place, holders);
  }
  const { toJSON } = value as Fields;
  const own: unknown = typeof toJSON === 'function' ? toJSON.call(value) : value;
  if (own !== value) return write(own, place, holders);
  if (Array.isArray(value) || types.isTypedArray(value)) {
    const item = (part: unknown, at: number) => write(part, `${place}[${at}]`, holders) ?? 'null';
    return `[${Array.from(value as ArrayLike<unknown>, item).join(',')}]`;
  }
  const names = Object.keys(value);
  if (isInstance && names.length === 0) refuse(place, `an instance of ${value.constructor.name}`);
  let fields = '';
  for (const name of names) {
    const json = write((value as Fields)[name], place ? `${place}.${name}` : name, holders);
    if (json !== undefined) fields += `${fields && ','}${JSON.stringify(name)}:${json}`;
  }
  return `{${fields}}`;
}

/** What a source read, or else the instant in UTC. */
export function dateText(date: Date, field = ''): string {
  return (
    spellingOf(date) ??
    (Number.isNaN(date.getTime()) ? refuse(field, 'an invalid Date') : date.toISOString())
  );
}

function refuse(place: string, what: string): never {
  const subject = place ? `The field ${describe(place)}` : 'The record';
  throw new TypeError(`${subject} is ${what}, which has no JSON form. Convert or remove it.`);
}
