import { wholeNumber } from '../../sql/reading/values.js';

/** Converts what libsql read. Integers arrive as bigints, and stay so where a number would round. */
export function fromSqlite(value: unknown): unknown {
  if (typeof value === 'bigint') return wholeNumber(value);
  return value instanceof ArrayBuffer ? Buffer.from(value) : value;
}
