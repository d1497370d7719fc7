import { isNumeric } from '../../base/exact-number.js';
import type { JobRecord } from './record.js';

/** Whether `value` is an object with fields, which an array, a Date or a Buffer is not. */
export function isRecord(value: unknown): value is JobRecord {
  if (typeof value !== 'object' || value === null) return false;
  // Far quicker than asking for the prototype.
  if (value.constructor === Object) return true;
  const prototype: unknown = Object.getPrototypeOf(value);
  return prototype === Object.prototype || prototype === null;
}

export const isList = (value: unknown): value is readonly unknown[] => Array.isArray(value);

/** An `ExactNumber` is one too, and does its arithmetic as the nearest double. */
export const isNumber = isNumeric as (value: unknown) => value is number | bigint;

/** Reads a field, and never what the prototype holds. */
export function ownField(value: unknown, key: string): unknown {
  return isRecord(value) && Object.hasOwn(value, key) ? value[key] : undefined;
}

/** Names a value's type for an error, which must not hold the value itself. */
export function kindOf(value: unknown): string {
  if (value === null || value === undefined) return 'null';
  if (isNumber(value)) return 'a number';
  if (isList(value)) return 'an array';
  if (isRecord(value)) return 'an object';
  if (value instanceof Date) return 'a date';
  if (value instanceof Uint8Array) return 'bytes';
  return typeof value === 'object' ? 'an instance of a class' : `a ${typeof value}`;
}
