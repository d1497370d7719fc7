import { sql, type Kysely } from 'kysely';
import { withDeadline } from '../lib/base/deadline.js';
import { TimeoutError } from '../lib/base/errors.js';
import { checkOptions, group, milliseconds } from '../lib/base/options.js';
import { outageRetry, retrying, retryRules, type RetryOptions } from '../lib/base/retry.js';
import { storable } from '../lib/base/storable.js';
import { storedLetter, type StoredLetter } from '../lib/io/connector/dead-letter.js';
import type { DeadLetter } from '../lib/kernel/flow/on-error.js';
import { checkDestination } from '../lib/systems/sql/arguments.js';
import type { AnyDatabase } from '../lib/systems/sql/dialect.js';
import { namesOf } from '../lib/systems/sql/target.js';
import { openOwnTable } from '../lib/systems/sql/writing/own-table.js';
import { dialects, Store } from '../lib/systems/sql/writing/batch-writer.js';
import { isTransientOrLate, SILENCE_MS, systemOf } from '../lib/systems/databases.js';

export interface DeadLetterTableOptions {
  /** How an outage is ridden out. For about half a minute by default. */
  readonly retry?: RetryOptions;
  /** The longest that one attempt may take. 600,000 by default. */
  readonly timeoutMs?: number;
}

const FORMAT: StoredLetter['version'] = 1;

const COLUMNS: Readonly<Record<keyof StoredLetter, string>> = {
  version: 'version',
  failedAt: 'failed_at',
  stage: 'stage',
  attempts: 'attempts',
  errorName: 'error_name',
  errorCode: 'error_code',
  errorMessage: 'error_message',
  value: 'value',
};

/**
 * Makes an `onError` function that commits each dead letter as a row of `table`, which is created
 * at the first letter if it is missing. The caller keeps owning `db`.
 */
export function deadLetterTable<DB>(
  db: Kysely<DB>,
  table: string,
  options: DeadLetterTableOptions = {},
): (letter: DeadLetter<unknown>) => Promise<void> {
  const target = { db: checkDestination('deadLetterTable', db, table), table };
  checkOptions('deadLetterTable', options, { retry: group(retryRules), timeoutMs: milliseconds() });
  const { timeoutMs = SILENCE_MS } = options;
  const dialect = dialects[systemOf(db, 'deadLetterTable')];
  const retry = outageRetry(options.retry, isTransientOrLate);
  const store = new Store(target, dialect);
  const fields = Object.keys(COLUMNS) as (keyof StoredLetter)[];
  const columns = Object.values(COLUMNS);
  const names = namesOf(target, columns);

  const create = (bare: AnyDatabase): Promise<unknown> => {
    const definitions = names.columns.map((column, at) => {
      const isNumber = fields[at] === 'version' || fields[at] === 'attempts';
      return sql`${sql.id(column)} ${sql.raw(isNumber ? 'integer' : dialect.longText)}`;
    });
    return sql`create table ${names.table} (${sql.join(definitions)})`.execute(bare);
  };

  const late = () => new TimeoutError(`deadLetterTable: an attempt took over ${timeoutMs} ms.`);

  let isOpen = false;
  return async (letter) => {
    const stored = storedLetter(letter);
    // A message may quote the very text that could not be stored. In `value`, JSON has escaped it.
    const values = fields
      .map((field) => stored[field])
      .map((value) => (typeof value === 'string' ? storable(value) : value));
    const write = async (signal: AbortSignal): Promise<void> => {
      if (!isOpen) await openOwnTable(target.db, { names, format: FORMAT, create }, signal);
      isOpen = true;
      await store.apply([{ columns, values }], signal);
    };
    await retrying(() => withDeadline(write, { timeoutMs, late, isBackground: true }), retry);
  };
}
