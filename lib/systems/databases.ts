// The one place that knows all the SQL systems.
import { OptionError } from '../base/errors.js';
import { checkArgument, having, text, type Rule } from '../base/options.js';
import { mysql } from './mysql/dialect.js';
import { postgres } from './postgres/dialect.js';
import type { AnyKysely, Database } from './sql/dialect.js';
import { adapterClasses } from './sql/kysely-internals.js';
import { sqlite } from './sqlite/dialect.js';

/** Each by the class of Kysely's adapter for it. */
const DIALECTS = { SqliteAdapter: sqlite, PostgresAdapter: postgres, MysqlAdapter: mysql };

/** Checks a `db` argument, and finds its dialect. `owner` names the caller in an error. */
export function databaseOf(owner: string, given: unknown): Database {
  checkArgument(owner, 'db', given, having('a Kysely instance', 'selectFrom', 'transaction'));
  const db = given as AnyKysely;
  const adapters = adapterClasses(db);
  for (const [adapter, dialect] of Object.entries(DIALECTS)) {
    if (adapters.includes(adapter)) return { db, dialect };
  }
  throw new OptionError(
    `${owner}: db takes a Kysely instance on SQLite, PostgreSQL or MySQL, but got one with ${adapters[0]}.`,
  );
}

const writableRule: Rule = {
  takes: 'a Kysely instance that is not a transaction',
  accepts: (value) => (value as Partial<AnyKysely> | null | undefined)?.isTransaction === false,
  isSecret: true,
};

/** The same for the two arguments that everything which writes to a table takes. */
export function writableOf(owner: string, db: unknown, table: unknown): Database {
  checkArgument(owner, 'db', db, writableRule);
  checkArgument(owner, 'table', table, text);
  return databaseOf(owner, db);
}

/** For an error that may come from any system, such as that of a checkpoint kept elsewhere. */
export const isTransient = (error: unknown): boolean =>
  Object.values(DIALECTS).some(({ errors }) => errors.isTransient(error));
