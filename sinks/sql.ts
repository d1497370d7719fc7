import type { Insertable, Kysely } from 'kysely';
import type { MonoTypeOperatorFunction } from 'rxjs';
import { OptionError } from '../lib/base/errors.js';
import { callable, checkOptions, text, type Rule } from '../lib/base/options.js';
import { outageRetry } from '../lib/base/retry.js';
import {
  connectorSink,
  recordsOf,
  sinkRules,
  type RecordOf,
  type SinkOptions,
} from '../lib/io/connector/sink.js';
import { checkDestination } from '../lib/systems/sql/arguments.js';
import { changeReader, type SqlOperation } from '../lib/systems/sql/writing/changes.js';
import type { Target } from '../lib/systems/sql/dialect.js';
import { RowError } from '../lib/systems/sql/errors.js';
import { namesOf, onlyRenames } from '../lib/systems/sql/target.js';
import { dialects, Store } from '../lib/systems/sql/writing/batch-writer.js';
import { isTransientOrLate, SILENCE_MS, systemOf } from '../lib/systems/databases.js';

// A database without types takes any table, column and row.
type NameIn<T> = unknown extends T ? string : keyof T & string;
type TableOf<DB, Name> = Name extends keyof DB ? DB[Name] : unknown;
type RowOf<Table> = string extends NameIn<Table> ? unknown : Insertable<Table>;

export interface ToSqlOptions<Batch, Column extends string = string> extends SinkOptions<Batch> {
  /** The columns of a primary key or unique index. A row whose key is stored updates that row. */
  readonly upsertOn?: readonly Column[];
  /** Makes each record a change event, and says what it does. It needs `upsertOn`. */
  readonly operation?: (record: RecordOf<Batch>) => SqlOperation;
  /** A column that rises with each change to a row. A record older than its row is ignored. */
  readonly versionColumn?: Column;
  /** Where `operation` and `versionColumn` remember deletes. `<table>_tombstones` by default. */
  readonly tombstoneTable?: string;
}

/** For records that are not rows themselves. A delete needs only its key and version. */
interface RowOption<Batch, Row> {
  readonly row: (record: RecordOf<Batch>) => Partial<Row> & object;
}

/** PostgreSQL would cut a longer name. */
const LONGEST_NAME = 63;

const columnsRule: Rule = {
  takes: 'an array of one or more column names',
  accepts: (value) => Array.isArray(value) && value.length > 0 && value.every(text.accepts),
};

const rules = {
  ...sinkRules,
  upsertOn: columnsRule,
  row: callable,
  operation: callable,
  versionColumn: text,
  tombstoneTable: text,
};

/**
 * Inserts, upserts or deletes each batch in one transaction, and passes it on once that is committed.
 * The table ends as if the rows had been written one by one. The caller keeps owning `db`.
 *
 * `onError` gets only rows that cannot be stored. Any other failure, such as a lost connection or a
 * missing table, is an outage: it is retried if it may pass, and then fails the run.
 */
export function toSql<DB, Name extends NameIn<DB>, Batch extends readonly unknown[]>(
  db: Kysely<DB>,
  table: Name,
  options: ToSqlOptions<NoInfer<Batch>, NameIn<TableOf<DB, NoInfer<Name>>>> &
    RowOption<NoInfer<Batch>, RowOf<TableOf<DB, NoInfer<Name>>>>,
): MonoTypeOperatorFunction<Batch>;
export function toSql<
  DB,
  Name extends NameIn<DB>,
  Batch extends readonly RowOf<TableOf<DB, Name>>[],
>(
  db: Kysely<DB>,
  table: Name,
  options?: ToSqlOptions<NoInfer<Batch>, NameIn<TableOf<DB, NoInfer<Name>>>>,
): MonoTypeOperatorFunction<Batch>;
export function toSql<Batch>(
  db: unknown,
  table: string,
  options: ToSqlOptions<Batch> & Partial<RowOption<Batch, object>> = {},
): MonoTypeOperatorFunction<Batch> {
  const database = checkDestination('toSql', db, table);
  checkOptions('toSql', options, rules);
  const { upsertOn, versionColumn, timeoutMs = SILENCE_MS } = options;
  const target = { db: database, table, upsertOn, versionColumn };
  const dialect = dialects[systemOf(database, 'toSql')];
  const tombstoneTable = checkChanges(target, options);
  const changeOf = changeReader(target, options);
  const retry = outageRetry(options.retry, isTransientOrLate);

  return connectorSink<Batch>('toSql', { ...options, timeoutMs, retry }, () => {
    const store = new Store(target, dialect, tombstoneTable);
    return {
      write: (batch, { signal }) => store.apply(recordsOf(batch).map(changeOf), signal),
      isOutage: (error) => !(error instanceof RowError || dialect.blamesRow(error)),
    };
  });
}

/** Checks how the options go together. Gives the name of the tombstone table, if one is needed. */
function checkChanges<Batch>(target: Target, options: ToSqlOptions<Batch>): string | undefined {
  const { upsertOn, operation, versionColumn } = options;
  const refuse = (why: string): never => {
    throw new OptionError(`toSql: ${why}.`);
  };
  if (operation && !upsertOn) refuse('operation needs upsertOn, to know the key of a row');
  if (versionColumn && !upsertOn) refuse('versionColumn needs upsertOn, to know the key of a row');
  if (versionColumn && upsertOn?.includes(versionColumn)) refuse('versionColumn is in upsertOn');
  if (operation && !onlyRenames(target.db)) {
    refuse("operation works with Kysely's own plugins only, since no other would see the deletes");
  }
  if (!operation || !versionColumn) {
    if (options.tombstoneTable) refuse('tombstoneTable needs operation and versionColumn');
    return undefined;
  }
  const { tombstoneTable: table = `${target.table}_tombstones` } = options;
  if (table === target.table) refuse('tombstoneTable is the table itself');
  if (Buffer.byteLength(namesOf({ ...target, table }).name) > LONGEST_NAME) {
    refuse(`the name ${table} is longer than ${LONGEST_NAME} bytes. Give a shorter tombstoneTable`);
  }
  return table;
}
