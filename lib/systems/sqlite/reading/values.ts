import type { ValueType } from '../../../io/values/value-type.js';
import { wholeNumber } from '../../sql/reading/values.js';

/** Converts what libsql read. Integers arrive as bigints, and stay so where a number would round. */
export function fromSqlite(value: unknown): unknown {
  if (typeof value === 'bigint') return wholeNumber(value);
  return value instanceof ArrayBuffer ? Buffer.from(value) : value;
}

/** By SQLite's rules of affinity. A column of any other type, or none, holds what it is given. */
export function typeOf(declared: string): ValueType | undefined {
  if (/int/i.test(declared)) return { kind: 'integer', bits: 64 };
  if (/char|clob|text/i.test(declared)) return { kind: 'text' };
  if (/blob/i.test(declared)) return { kind: 'bytes' };
  return /real|floa|doub/i.test(declared) ? { kind: 'float', bits: 64 } : undefined;
}
