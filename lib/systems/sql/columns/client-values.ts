/// <reference lib="es2024.string" />
// The values that any client can send. Each system has its own conversions in its `values.ts`.
import { ExactNumber } from '../../../base/exact-number.js';
import { toJson } from '../../../io/json/to-json.js';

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
