import type { Observable } from 'rxjs';
import { settingsOf } from '../lib/base/description.js';
import { checkArgument, type Rule } from '../lib/base/options.js';
import { outageRetry, retrying } from '../lib/base/retry.js';
import { connectorSource } from '../lib/io/connector/source.js';
import { databaseOf, isTransient } from '../lib/systems/databases.js';
import { LostConnectionError, NoAnswerError } from '../lib/systems/sql/errors.js';
import {
  incrementalOptions,
  readOptions,
  type KyselyInstance,
  type ReadSqlOptions,
  type SqlQuery,
} from '../lib/systems/sql/options.js';
import { SqlCursor, type ReadContext } from '../lib/systems/sql/reading/cursor.js';
import { readIncrementally, type RowDelivery } from '../lib/systems/sql/reading/incremental.js';
import { readOnce } from '../lib/systems/sql/reading/once.js';
import type { ValueForm } from '../lib/systems/sql/portal.js';
import { checkpointTable } from './sql-checkpoints.js';

const queryRule: Rule = {
  takes: 'a Kysely select that has not been executed, or a sql`…` template',
  accepts(value) {
    const kind = (value as Partial<SqlQuery<unknown>> | null)?.toOperationNode?.().kind;
    return kind === 'SelectQueryNode' || kind === 'RawNode';
  },
};

/**
 * Streams a select's rows in batches, fetching only as fast as the pipeline takes them. With
 * `incremental`, it resumes from a checkpoint that passes only finished rows, and can follow a table.
 */
export function readSql<Row>(
  db: KyselyInstance,
  query: SqlQuery<Row>,
  options: ReadSqlOptions<NoInfer<Row>> = {},
): Observable<Row[]> {
  return readSqlAs('client', db, query, options);
}

/** The same, with the values in either form. */
export function readSqlAs<Row>(
  form: ValueForm,
  db: KyselyInstance,
  query: SqlQuery<Row>,
  options: ReadSqlOptions<NoInfer<Row>>,
): Observable<Row[]> {
  const database = databaseOf('readSql', db);
  checkArgument('readSql', 'query', query, queryRule);
  const settings = settingsOf('readSql', options, readOptions);
  const incremental =
    options.incremental && settingsOf('readSql', options.incremental, incrementalOptions);
  const { checkpoint, follow } = incremental ?? {};
  const store = typeof checkpoint === 'string' ? checkpointTable(db, checkpoint) : checkpoint;
  // A result that ends needs no timers, and its batches stay exact however slow a fetch is.
  const { flushMs = follow ? undefined : null } = options;
  const retry = outageRetry(options.retry, (error) => {
    // A transaction does not outlive its connection.
    if (db.isTransaction) return false;
    if (error instanceof LostConnectionError) return true;
    // A window's queries are short, so silence there is an outage and not a slow query.
    return error instanceof NoAnswerError ? incremental !== undefined : isTransient(error);
  });

  return connectorSource<RowDelivery<Row>>(
    'readSql',
    { ...settings, flushMs },
    ({ name, declare, log, wanted, outage }) => {
      let cursor: SqlCursor<Row> | undefined;
      return {
        read(signal) {
          const context: ReadContext<Row> = {
            ...{ ...settings, ...database, name, declare, log, wanted, form, query, signal },
            retrying: (action) => retrying(action, retry, signal, outage),
            openCursor: (compiled, size) => (cursor = new SqlCursor(context, compiled, size)),
          };
          return incremental ? readIncrementally(context, incremental, store) : readOnce(context);
        },
        isEndless: follow,
        ack: store && ((delivery) => delivery.ack?.()),
        close: () => cursor?.close(),
      };
    },
  );
}
