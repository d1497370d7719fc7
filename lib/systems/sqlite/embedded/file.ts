import { existsSync, statSync } from 'node:fs';
import { dirname } from 'node:path';
import Database from 'libsql';
import { retryDelay, type RetryOptions } from '../../../base/retry.js';
import { codeOf, DatabaseError } from '../../sql/errors.js';
import { whileBusy } from '../errors.js';

export const IN_MEMORY = ':memory:';

/** Creates the file if need be, and turns on its write-ahead log. Leaves nothing open. */
export function prepareFile(path: string, busyTimeoutMs: number): void {
  const database = openFile(path, busyTimeoutMs);
  try {
    switchToLog(database, whileBusy(busyTimeoutMs));
  } catch (error) {
    // A file that cannot be written can still be read.
    if (!codeOf(error).startsWith('SQLITE_READONLY')) throw cannotOpen(path, error);
  } finally {
    database.close();
  }
}

/** SQLite does not wait for another writer here, as it does elsewhere, but fails at once. */
function switchToLog(database: Database.Database, retry: RetryOptions): void {
  for (let attempt = 1; ; attempt++) {
    try {
      database.exec('pragma journal_mode = wal');
      return;
    } catch (error) {
      const delay = retryDelay(retry, error, attempt);
      if (delay === undefined) throw error;
      // `openSqlite` returns no promise, so the wait blocks.
      Atomics.wait(new Int32Array(new SharedArrayBuffer(4)), 0, 0, delay);
    }
  }
}

export function openFile(path: string, timeout: number): Database.Database {
  try {
    return new Database(path, { timeout });
  } catch (error) {
    throw cannotOpen(path, error);
  }
}

function cannotOpen(path: string, cause: unknown): DatabaseError {
  return new DatabaseError(`Cannot open the SQLite database ${path}: ${reasonFor(path, cause)}.`, {
    cause,
  });
}

function reasonFor(path: string, error: unknown): string {
  if (error instanceof Error && codeOf(error) !== '') return error.message;
  // For a failure to open, libsql gives only a number.
  const folder = dirname(path);
  if (!existsSync(folder) || !statSync(folder).isDirectory()) return `there is no folder ${folder}`;
  if (existsSync(path) && statSync(path).isDirectory()) return 'it is a folder';
  return 'the system refused it; check the name and the permissions';
}
