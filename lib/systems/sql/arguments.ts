import { checkArgument, text, type Rule } from '../../base/options.js';
import type { AnyDatabase } from './dialect.js';

const databaseRule: Rule = {
  takes: 'a Kysely instance that is not a transaction',
  accepts: (value) => (value as Partial<AnyDatabase> | null | undefined)?.isTransaction === false,
  isSecret: true,
};

/** Checks the two arguments that everything which writes to a table takes. */
export function checkDestination(owner: string, db: unknown, table: unknown): AnyDatabase {
  checkArgument(owner, 'db', db, databaseRule);
  checkArgument(owner, 'table', table, text);
  return db as AnyDatabase;
}
