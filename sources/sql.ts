import type { QueryExecutorProvider } from 'kysely';
import type { Observable } from 'rxjs';
import { checkArgument, checkOptions } from '../lib/base/options.js';
import { connectorSource } from '../lib/io/connector/source.js';
import { checkDatabase, queryRule, type SqlQuery } from '../lib/systems/sql/reading/query.js';
import { systemOf } from '../lib/systems/databases.js';
import { checkpointTable } from './sql-checkpoints.js';
import { readIncrementally } from '../lib/systems/sql/reading/incremental.js';
import { readSqlRules, type ReadSqlOptions } from './sql/options.js';
import { Pass, type Page } from './sql/pass.js';

/**
 * Streams a select's rows in batches, fetching only as fast as the pipeline takes them. With
 * `incremental`, it resumes from a checkpoint that passes only finished rows, and can follow a table.
 */
export function readSql<Row>(
  db: QueryExecutorProvider,
  query: SqlQuery<Row>,
  options: ReadSqlOptions<NoInfer<Row>> = {},
): Observable<Row[]> {
  checkDatabase('readSql', db);
  checkArgument('readSql', 'query', query, queryRule);
  checkOptions('readSql', options, readSqlRules);
  systemOf(db, 'readSql');
  const { incremental } = options;
  const { checkpoint } = incremental ?? {};
  const store = typeof checkpoint === 'string' ? checkpointTable(db, checkpoint) : checkpoint;
  // A result that ends needs no timers, and its batches stay exact however slow a fetch is.
  const { flushMs = incremental?.follow ? undefined : null } = options;

  return connectorSource<Page<Row>>('readSql', { ...options, flushMs }, ({ name }) => {
    let pass: Pass<Row> | undefined;
    return {
      read(signal) {
        pass = new Pass(name, db, query, { ...options, signal });
        return incremental ? readIncrementally(pass, incremental, store) : readOnce(pass);
      },
      ack: store && ((page) => page.ack?.()),
      close: () => pass?.close(),
    };
  });
}

async function* readOnce<Row>(pass: Pass<Row>): AsyncGenerator<Page<Row>> {
  // Once rows have left, starting over would repeat them.
  const { cursor, first } = await pass.retrying(async () => {
    const cursor = pass.cursor(pass.query.compile(pass.db));
    return { cursor, first: await cursor.next() };
  });
  yield { records: first };
  while (!cursor.isDone) yield { records: await cursor.next() };
}
