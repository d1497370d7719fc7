import { existsSync, statSync } from 'node:fs';
import { dirname } from 'node:path';
import Database from 'libsql';
import { steadyTime } from '../../../base/clock.js';
import { codeOf, DatabaseError } from '../../sql/errors.js';

export const IN_MEMORY = ':memory:';

const PAUSE_MS = 5;

/** Creates the file if need be, and turns on its write-ahead log. Leaves nothing open. */
export function prepareFile(path: string, busyTimeoutMs: number): void {
  const database = openFile(path, busyTimeoutMs);
  try {
    switchToLog(database, steadyTime() + busyTimeoutMs);
  } catch (error) {
    // A file that cannot be written can still be read.
    if (!codeOf(error).startsWith('SQLITE_READONLY')) throw cannotOpen(path, error);
  } finally {
    database.close();
  }
}

/** SQLite does not wait for another writer here, as it does elsewhere, but fails at once. */
function switchToLog(database: Database.Database, deadline: number): void {
  for (;;) {
    try {
      database.exec('pragma journal_mode = wal');
      return;
    } catch (error) {
      if (!codeOf(error).startsWith('SQLITE_BUSY') || steadyTime() >= deadline) throw error;
    }
    Atomics.wait(new Int32Array(new SharedArrayBuffer(4)), 0, 0, PAUSE_MS);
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
