/// <reference lib="es2024.string" />
// What the conversions of all systems share. Each system has its own in its `values.ts`.
import type { RawBuilder } from 'kysely';
import { messageOf } from '../../base/errors.js';
import { describe } from '../../base/options.js';
import { RowError } from './errors.js';

/** What a column's type means for the values that go into it. */
export interface Column {
  readonly isJson?: boolean;
  readonly isArray?: boolean;
  /** It would round a fraction to a whole number, and say nothing. */
  readonly roundsFractions?: boolean;
  /** Converts a value that the client would change. */
  readonly convert?: (value: unknown) => unknown;
  /** Tests that it holds this very value. A change of case counts, whatever its collation. */
  readonly isSame: (column: RawBuilder<unknown>, operand: unknown) => RawBuilder<unknown>;
}

/** What a new column is to hold. */
export type ValueKind = 'text' | 'integer' | 'real' | 'boolean' | 'time' | 'bytes' | 'json';

function kindOf(value: unknown): ValueKind {
  if (typeof value === 'bigint') return BigInt.asIntN(64, value) === value ? 'integer' : 'text';
  if (typeof value === 'number') return Number.isSafeInteger(value) ? 'integer' : 'real';
  if (typeof value === 'boolean') return 'boolean';
  if (value instanceof Date) return 'time';
  if (value instanceof Uint8Array) return 'bytes';
  return typeof value === 'object' ? 'json' : 'text';
}

/** The kind that holds all of `values`. */
export function kindOfAll(values: readonly unknown[]): ValueKind {
  const kinds = new Set(values.filter((value) => (value ?? null) !== null).map(kindOf));
  if (kinds.size === 2 && kinds.has('integer') && kinds.has('real')) return 'real';
  return kinds.size === 1 ? ([...kinds][0] as ValueKind) : 'text';
}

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
