import { objectAsText, validDate, wellFormed } from '../sql/columns/client-values.js';

/** All that may be bound. libsql aborts the process when it is given anything else. */
export type SqliteValue = null | bigint | number | string | Uint8Array;

export function toSqlite(value: unknown): SqliteValue {
  if (typeof value === 'string') return wellFormed(value);
  if (typeof value === 'number') {
    // Numbers are bound as reals, so 7 would become '7.0' in a text column.
    if (Number.isSafeInteger(value)) return BigInt(value);
    if (!Number.isNaN(value)) return value;
    throw new RangeError('SQLite has no NaN.');
  }
  if (typeof value === 'bigint') {
    if (BigInt.asIntN(64, value) === value) return value;
    throw new RangeError('the integer needs more than 64 bits. Store it as text.');
  }
  if (value === null || value === undefined) return null;
  if (typeof value === 'boolean') return value ? 1n : 0n;
  if (value instanceof Date) return validDate(value).toISOString();
  if (value instanceof Uint8Array) return value;
  if (value instanceof ArrayBuffer) return new Uint8Array(value);
  return objectAsText(value);
}
