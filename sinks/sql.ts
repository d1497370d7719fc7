import type { Insertable, Kysely } from 'kysely';
import type { MonoTypeOperatorFunction } from 'rxjs';
import { checkOptions } from '../lib/base/options.js';
import { sinkRules, type RecordOf } from '../lib/io/connector/sink.js';
import { writableOf } from '../lib/systems/databases.js';
import { writeOptions, type ToSqlOptions } from '../lib/systems/sql/options.js';
import { targetOf } from '../lib/systems/sql/target.js';
import { tableSink } from '../lib/systems/sql/writing/table-sink.js';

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
  return tableSink(targetOf(database, table, options), options);
}
