import { SluiceError } from '../../base/errors.js';

/** A row or a value cannot pass between JavaScript and the database unchanged. */
export class RowError extends SluiceError {
  override name = 'RowError';
}

/** The database cannot be opened or used. What the database itself reports passes through. */
export class DatabaseError extends SluiceError {
  override name = 'DatabaseError';
}

/** The driver's code for an error, such as `SQLITE_BUSY`, or `''`. */
export function codeOf(error: unknown): string {
  return error instanceof Error && 'code' in error ? String(error.code) : '';
}

/** The number that MySQL or MariaDB gave an error. */
export const numberOf = (error: unknown): unknown =>
  (error as { errno?: unknown } | null | undefined)?.errno;
