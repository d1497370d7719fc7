// libsql comes with functions that reach files and memory, and has no way to take them away. None of
// them works in a view or a trigger, and a name has no escapes, so a statement that uses one spells it.
import { DatabaseError } from '../sql/errors.js';

const FUNCTIONS = 'readfile|writefile|load_extension|sha3_query|fts3_tokenizer|sqlite3mc_\\w+';
const TABLES = 'fsdir|sqlite_dbpage';

// Strings are searched too, since SQLite takes one for a name in some places.
const OUTSIDE = new RegExp(
  `\\b(${FUNCTIONS})["'\`\\]]?\\s*(?:\\(|--|/\\*)|\\b(${TABLES})\\b|^\\W*(attach|vacuum)\\b`,
  'i',
);

/** Throws if `sql` could reach anything but the tables of its own database. */
export function confine(sql: string): void {
  const [, ...names] = OUTSIDE.exec(sql) ?? [];
  const name = names.find(Boolean);
  if (!name) return;
  throw new DatabaseError(`A job's SQL cannot use ${name}, which reaches outside its tables.`);
}
