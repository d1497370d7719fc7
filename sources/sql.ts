import type { Observable } from 'rxjs';
import { settingsOf } from '../lib/base/description.js';
import { checkArgument, type Rule } from '../lib/base/options.js';
import { outageRetry, retrying } from '../lib/base/retry.js';
import { UnbrokenRun } from '../lib/io/connector/checkpoint.js';
import type { AckPart } from '../lib/io/connector/partial-acks.js';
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
import {
  SqlCursor,
  type ReadContext,
  type RowDelivery,
} from '../lib/systems/sql/reading/cursor.js';
import { readIncrementally } from '../lib/systems/sql/reading/incremental.js';
import { readOnce } from '../lib/systems/sql/reading/once.js';
import { digestOf } from '../lib/systems/sql/reading/resuming.js';
import type { ValueForm } from '../lib/systems/sql/portal.js';
import { checkpointTable, forOneRun } from './sql-checkpoints.js';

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
    ({ name, declare, log, wanted, outage, hasStore, position, isInner }) => {
      let cursor: SqlCursor<Row> | undefined;
      let partition = '';
      const resume: ReadContext<Row>['resume'] = (id) => {
        const { sql, parameters } = query.compile(db as never);
        return position((partition = id ?? digestOf([sql, parameters, incremental?.column])));
      };
      const tracking = {
        scope: 'readSql',
        positionOf: (delivery: RowDelivery<Row>, count?: number) => delivery.positionAfter?.(count),
        startsOver: !store,
      };
      return {
        async *read(signal) {
          const context: ReadContext<Row> = {
            ...{ ...settings, ...database, name, declare, log, wanted, form, query, signal },
            countsOnce: hasStore() && options.id !== null,
            resume: hasStore() && options.id === undefined ? resume : undefined,
            retrying: (action) => retrying(action, retry, signal, outage),
            openCursor: (compiled, size) => (cursor = new SqlCursor(context, compiled, size)),
          };
          if (!incremental) yield* readOnce(context);
          else yield* readIncrementally(context, incremental, store && forOneRun(store));
        },
        isEndless: follow,
        ack: store && ((delivery) => delivery.ack?.()),
        ackPart: store && inOrder(),
        // A look-up for a record is made again whenever that record comes again.
        tracking: store || !isInner() ? tracking : undefined,
        partitionOf: () => partition,
        partitions: () => [partition],
        close: () => cursor?.close(),
      };
    },
  );
}

/** A checkpoint passes only the rows before the first that is not finished. */
function inOrder<Row>(): AckPart<RowDelivery<Row>> {
  const progress = new WeakMap<object, UnbrokenRun>();
  let last: Promise<unknown> = Promise.resolve();
  return (delivery, indexes) => {
    const finished = progress.get(delivery) ?? new UnbrokenRun();
    progress.set(delivery, finished);
    if (!finished.add(indexes)) return undefined;
    const ack = () => delivery.ackFirst?.(finished.length);
    return (last = last.then(ack, ack));
  };
}
