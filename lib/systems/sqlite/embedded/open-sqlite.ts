import { resolve } from 'node:path';
import { Kysely, SqliteAdapter, SqliteIntrospector, SqliteQueryCompiler } from 'kysely';
import { settingsOf } from '../../../base/description.js';
import { checkArgument, text } from '../../../base/options.js';
import type { AnyKysely } from '../../sql/dialect.js';
import { openOptions, type OpenSqliteOptions } from '../../sql/options.js';
import { confine } from '../confinement.js';
import type { Guard } from './connection.js';
import { embeddedDriver } from './driver.js';
import { IN_MEMORY, prepareFile } from './file.js';

/** From 0.29, Kysely lends one SQLite connection at a time unless told that the driver has more. */
const createAdapter = (): SqliteAdapter =>
  Object.defineProperty(new SqliteAdapter(), 'supportsMultipleConnections', { value: true });

/**
 * Opens or creates a SQLite file, or a database in memory for `':memory:'`, and throws at once if
 * it cannot. A `stream()` and writes may run at the same time. `destroy()` closes the file.
 */
export function openSqlite<DB = Record<string, Record<string, unknown>>>(
  path: string,
  options: OpenSqliteOptions = {},
): Kysely<DB> {
  checkArgument('openSqlite', 'path', path, text);
  const { busyTimeoutMs } = settingsOf('openSqlite', options, openOptions);
  // libsql would take some relative paths for URLs.
  const location = path === IN_MEMORY ? path : resolve(path);
  if (location !== IN_MEMORY) prepareFile(location, busyTimeoutMs);
  return instanceFor(location, busyTimeoutMs);
}

/** For a job, whose SQL may reach only the tables. Turning on the write-ahead log changes a file. */
export function openConfined(location: string, { mayChange }: { mayChange: boolean }): AnyKysely {
  const busyTimeoutMs = openOptions.busyTimeoutMs.default;
  if (mayChange) prepareFile(location, busyTimeoutMs);
  return instanceFor(location, busyTimeoutMs, confine);
}

function instanceFor<DB>(location: string, busyTimeoutMs: number, guard?: Guard): Kysely<DB> {
  return new Kysely<DB>({
    dialect: {
      createAdapter,
      createDriver: () => embeddedDriver(location, busyTimeoutMs, guard),
      createIntrospector: (db) => new SqliteIntrospector(db),
      createQueryCompiler: () => new SqliteQueryCompiler(),
    },
  });
}
