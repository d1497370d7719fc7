import type { CompiledQuery } from 'kysely';
import { outageRetry, retrying } from '../../lib/base/retry.js';
import { Cursor, type CursorSettings } from '../../lib/systems/sql/reading/cursor.js';
import { NoAnswerError } from '../../lib/systems/sql/connection.js';
import type { Database, SqlQuery } from '../../lib/systems/sql/reading/query.js';
import { isTransient, SILENCE_MS } from '../../lib/systems/databases.js';
import type { ReadSqlOptions } from './options.js';

export interface Page<Row> {
  readonly records: readonly Row[];
  readonly ack?: () => Promise<void>;
}

/** What one subscription reads with. It has one cursor at a time. */
export class Pass<Row> {
  readonly settings: CursorSettings;
  readonly retrying: <R>(action: () => PromiseLike<R>) => Promise<R>;
  #cursor: Cursor<Row> | undefined;

  constructor(
    readonly name: string,
    readonly db: Database,
    readonly query: SqlQuery<Row>,
    options: ReadSqlOptions<Row> & { readonly signal: AbortSignal },
  ) {
    const { fetchSize = 10_000, timeoutMs = SILENCE_MS, closeTimeoutMs = 2000 } = options;
    const { maxHoldMs = 20_000, incremental, signal } = options;
    this.settings = { fetchSize, timeoutMs, closeTimeoutMs, maxHoldMs, signal };
    const retry = outageRetry(options.retry, (error) => {
      // A transaction does not outlive its connection.
      if (db.isTransaction) return false;
      // A window's queries are short, so silence there is an outage and not a slow query.
      return error instanceof NoAnswerError ? incremental !== undefined : isTransient(error);
    });
    this.retrying = (action) => retrying(action, retry, signal);
  }

  cursor(query: CompiledQuery<Row>): Cursor<Row> {
    return (this.#cursor = new Cursor(this.db, query, this.settings));
  }

  async close(): Promise<void> {
    await this.#cursor?.close();
  }
}
