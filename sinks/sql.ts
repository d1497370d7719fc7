import type { Insertable, Kysely } from 'kysely';
import type { MonoTypeOperatorFunction } from 'rxjs';
import { OptionError } from '../lib/base/errors.js';
import { checkOptions } from '../lib/base/options.js';
import { recordsOf, sinkRules, type RecordOf } from '../lib/io/connector/sink.js';
import { writableOf } from '../lib/systems/databases.js';
import type { Target } from '../lib/systems/sql/dialect.js';
import { onlyRenames } from '../lib/systems/sql/kysely-internals.js';
import { writeOptions, type ToSqlOptions } from '../lib/systems/sql/options.js';
import { LONGEST_NAME, targetOf } from '../lib/systems/sql/target.js';
import { BatchWriter } from '../lib/systems/sql/writing/batch-writer.js';
import { changeReader } from '../lib/systems/sql/writing/changes.js';
import { sqlSink } from '../lib/systems/sql/writing/sink.js';

// A database without types takes any table, column and row.
type NameIn<T> = unknown extends T ? string : keyof T & string;
type TableOf<DB, Name> = Name extends keyof DB ? DB[Name] : unknown;
type RowOf<Table> = string extends NameIn<Table> ? unknown : Insertable<Table>;

/** For records that are not rows themselves. A delete needs only its key and version. */
interface RowOption<Batch, Row> {
  readonly row: (record: RecordOf<Batch>) => Partial<Row> & object;
}

/**
 * Inserts, upserts or deletes each batch in one transaction, and passes it on once that is committed.
 * The table ends as if the rows had been written one by one. The caller keeps owning `db`.
 *
 * `onError` gets only rows that cannot be stored. Any other failure, such as a lost connection or a
 * missing table, is an outage: it is retried if it is transient, and then fails the run.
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
  const database = writableOf('toSql', db, table);
  checkOptions('toSql', options, { ...sinkRules, ...writeOptions });
  const target = targetOf(database, table, options);
  const tombstoneTable = checkChanges(target, options);
  const changeOf = changeReader(target, options);

  return sqlSink<Batch>('toSql', database, options, () => {
    const writer = new BatchWriter(target, tombstoneTable);
    return (batch, { signal }) => writer.apply(recordsOf(batch).map(changeOf), signal);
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
  if (Buffer.byteLength(targetOf(target, table).names.name) > LONGEST_NAME) {
    refuse(`the name ${table} is longer than ${LONGEST_NAME} bytes. Give a shorter tombstoneTable`);
  }
  return table;
}
