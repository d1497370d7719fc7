/// <reference lib="es2024.string" />
// What the conversions of all systems share. Each system has its own in its `values.ts`.
import { messageOf } from '../../base/errors.js';
import { describe } from '../../base/options.js';
import { toJson } from '../../io/json/to-json.js';
import { ExactNumber } from '../../base/exact-number.js';
import { RowError } from './errors.js';

/** Names the place of the value at an index among the values of rows with these columns. */
export const placeIn =
  (table: string, columns: readonly string[]) =>
  (index: number): string =>
    `Column ${describe(columns[index % columns.length])} of ${describe(table)}`;

/** Converts a query's parameters. `placeOf` names the one that cannot be stored. */
export function convertAll<Value>(
  values: readonly unknown[],
  convert: (value: unknown) => Value,
  placeOf: (index: number) => string,
): Value[] {
  const converted = new Array<Value>(values.length);
  let index = 0;
  try {
    for (; index < values.length; index++) converted[index] = convert(values[index]);
  } catch (cause) {
    throw new RowError(`${placeOf(index)} cannot be stored: ${messageOf(cause)}`, { cause });
  }
  return converted;
}

export function wellFormed(text: string): string {
  if (text.isWellFormed()) return text;
  throw new TypeError('the text has half of a surrogate pair, which UTF-8 cannot hold.');
}

export function validDate(date: Date): Date {
  if (Number.isNaN(date.getTime())) throw new RangeError('the Date is invalid.');
  return date;
}

/** What `pg` and `mysql2` both send unchanged. Any other object becomes JSON text, or is refused. */
export function toClientValue(value: unknown): unknown {
  if (typeof value === 'string') return wellFormed(value);
  if (typeof value === 'number' || typeof value === 'bigint' || typeof value === 'boolean') {
    return value;
  }
  if (value === null || value === undefined) return null;
  if (value instanceof Date) return validDate(value);
  if (value instanceof ArrayBuffer) return Buffer.from(value);
  if (value instanceof Uint8Array) return Buffer.from(value.buffer, value.byteOffset, value.length);
  return objectAsText(value);
}

/** A number's digits, or JSON. The JSON of a class, such as a decimal's, is seldom what is meant. */
export function objectAsText(value: unknown): string {
  if (value instanceof ExactNumber) return value.digits;
  if (typeof value !== 'object' || !value) throw new TypeError(`it holds a ${typeof value}.`);
  const prototype: unknown = Object.getPrototypeOf(value);
  if (prototype === null || prototype === Object.prototype || Array.isArray(value)) {
    return toExactJson(value);
  }
  throw new TypeError(
    `it holds an instance of ${value.constructor.name}. Convert it to text or to a plain object.`,
  );
}

/** A file has NaN as text, which a column of numbers takes back. Inside JSON it would stay text. */
export function toExactJson(value: unknown): string {
  const json = toJson(value);
  if (/"(NaN|-?Infinity)"/.test(json)) refuseNonFinite(value);
  return json;
}

function refuseNonFinite(value: unknown): void {
  if (typeof value === 'number' && !Number.isFinite(value)) {
    throw new RangeError(`JSON has no ${value}.`);
  }
  if (typeof value === 'object' && value) Object.values(value).forEach(refuseNonFinite);
}
