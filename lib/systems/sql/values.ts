/// <reference lib="es2024.string" />
import { messageOf } from '../../base/errors.js';
import { RowError } from './errors.js';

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
  return toExactJson(value);
}

export const toExactJson = (value: unknown): string => JSON.stringify(value, exactJson);

/** Refuses what JSON would turn into `null` or `{}`, or leave out. */
function exactJson(this: Record<string, unknown>, key: string): unknown {
  const value = this[key];
  if (value instanceof Date) return validDate(value).toISOString();
  if (value === null || value === undefined || Array.isArray(value)) return value;
  if (typeof value === 'string' || typeof value === 'boolean') return value;
  if (typeof value === 'number') {
    if (Number.isFinite(value)) return value;
    throw new RangeError(`JSON has no ${value}.`);
  }
  if (typeof value !== 'object') throw new TypeError(`it holds a ${typeof value}.`);
  const prototype: unknown = Object.getPrototypeOf(value);
  if (prototype === null || prototype === Object.prototype) return value;
  throw new TypeError(
    `it holds an instance of ${value.constructor.name}. Convert it to text or to a plain object.`,
  );
}
