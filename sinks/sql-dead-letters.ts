import type { Kysely } from 'kysely';
import { settingsOf } from '../lib/base/description.js';
import { outageRetry } from '../lib/base/retry.js';
import { storable } from '../lib/base/storable.js';
import {
  retryingLetter,
  storedLetter,
  type StoredLetter,
} from '../lib/io/connector/dead-letter.js';
import type { DeadLetter } from '../lib/kernel/flow/on-error.js';
import { writableOf } from '../lib/systems/databases.js';
import { attemptOptions, type DeadLetterTableOptions } from '../lib/systems/sql/options.js';
import { createStatement, targetOf } from '../lib/systems/sql/target.js';
import { BatchWriter } from '../lib/systems/sql/writing/batch-writer.js';
import { ownTableOpener } from '../lib/systems/sql/writing/own-table.js';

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
  const database = writableOf('deadLetterTable', db, table);
  const { timeoutMs } = settingsOf('deadLetterTable', options, attemptOptions);
  const target = {
    ...targetOf({ ...database, silenceMs: timeoutMs }, table),
    mayRepeat: () => true,
  };
  const { errors, tables } = target.dialect;
  const retry = outageRetry(options.retry, errors.isTransientOrLate);
  const fields = Object.keys(COLUMNS) as (keyof StoredLetter)[];
  const columns = Object.values(COLUMNS);
  const typeOf = (name: string) =>
    ['version', 'attempts'].includes(name) ? 'integer' : tables.longText;
  const create = createStatement(target, columns, typeOf);
  const open = ownTableOpener(target, ['version', FORMAT], (bare) => create.execute(bare));

  return async (letter) => {
    const stored = storedLetter(letter);
    // A message may quote the very text that could not be stored. In `value`, JSON has escaped it.
    const values = fields
      .map((field) => stored[field])
      .map((value) => (typeof value === 'string' ? storable(value) : value));
    const { signal } = new AbortController();
    const retrying = <R>(ask: () => Promise<R>) => retryingLetter(letter, ask, retry);
    const writer = new BatchWriter({ ...target, retrying });
    const write = async (): Promise<void> => {
      await open(signal);
      await writer.apply([{ columns, values }], signal);
    };
    await retrying(write);
  };
}
