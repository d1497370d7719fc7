import { CompiledQuery, SelectQueryNode, type DatabaseConnection, type QueryResult } from 'kysely';
import { sleep, steadyTime } from '../../../base/clock.js';
import { codeOf, DatabaseError } from '../../sql/errors.js';
import { Connection } from './connection.js';
import { IN_MEMORY } from './file.js';
import type { Lock } from './lock.js';
import type { Row } from './statement.js';

/** What the sessions of one Kysely instance have in common. */
export interface Shared {
  readonly path: string;
  readonly busyTimeoutMs: number;
  readonly main: Connection;
  /** Guards `main`. */
  readonly lock: Lock;
  /** The connections that streams have to themselves. */
  readonly readers: Set<Connection>;
  /** Those that no stream is using. Closing one would not free its file handles at once. */
  readonly idleReaders: Connection[];
}

const LONGEST_PAUSE_MS = 25;

/** What kysely takes for a connection: one query's, stream's or transaction's turn at the database. */
export class Session implements DatabaseConnection {
  readonly #shared: Shared;
  #hasLock = false;
  #hasBegun = false;

  constructor(shared: Shared) {
    this.#shared = shared;
  }

  async executeQuery<R>({ sql, parameters }: CompiledQuery): Promise<QueryResult<R>> {
    await this.#takeTurn();
    return this.#whenFree(() => this.#shared.main.execute(sql, parameters) as QueryResult<R>);
  }

  async *streamQuery<R>(
    query: CompiledQuery,
    chunkSize = 100,
  ): AsyncIterableIterator<QueryResult<R>> {
    const { path, main, readers, idleReaders } = this.#shared;
    await this.#takeTurn();
    // A database in memory has no second connection, and a write must end before the next begins.
    if (path === IN_MEMORY || !SelectQueryNode.is(query.query)) {
      const result = await this.executeQuery<R>(query);
      if (!main.isInTransaction) this.letGo();
      yield result;
      return;
    }
    // On a connection of its own, a stream sees one snapshot, whatever is written meanwhile.
    const isShared = main.isInTransaction || (await this.#whenFree(() => main.hasLocalTables));
    const reader = isShared ? undefined : (idleReaders.pop() ?? new Connection(path));
    if (reader) readers.add(reader);
    try {
      yield* this.#read(reader ?? main, query, chunkSize) as AsyncIterable<QueryResult<R>>;
    } finally {
      if (reader) idleReaders.push(reader);
    }
  }

  async begin(sql: string): Promise<void> {
    await this.executeQuery(CompiledQuery.raw(sql));
    this.#hasBegun = true;
  }

  async commit(): Promise<void> {
    await this.executeQuery(CompiledQuery.raw('commit'));
    this.#hasBegun = false;
  }

  /** SQLite may have rolled back already, and an error about that would hide the reason. */
  async rollback(): Promise<void> {
    this.#hasBegun = false;
    if (this.#shared.main.isInTransaction) await this.executeQuery(CompiledQuery.raw('rollback'));
  }

  letGo(): void {
    if (this.#hasLock) this.#shared.lock.release();
    this.#hasLock = false;
  }

  async *#read(
    connection: Connection,
    query: CompiledQuery,
    chunkSize: number,
  ): AsyncIterable<QueryResult<Row>> {
    const { cursor, first } = await this.#whenFree(() => {
      const cursor = connection.rows(query.sql, query.parameters);
      return { cursor, first: cursor.next() };
    });
    if (!this.#shared.main.isInTransaction) this.letGo();
    try {
      let rows: Row[] = [];
      for (let next = first; !next.done; next = cursor.next()) {
        if (rows.push(next.value) < chunkSize) continue;
        yield { rows };
        rows = [];
      }
      if (rows.length > 0) yield { rows };
    } finally {
      cursor.return();
    }
  }

  async #takeTurn(): Promise<void> {
    if (!this.#hasLock) await this.#shared.lock.acquire();
    this.#hasLock = true;
    if (this.#hasBegun && !this.#shared.main.isInTransaction) {
      throw new DatabaseError('The transaction is over: SQLite rolled it back, or was closed.');
    }
  }

  /** Waits for another connection's lock while the event loop runs, since it may be in this process. */
  async #whenFree<T>(work: () => T): Promise<T> {
    const deadline = steadyTime() + this.#shared.busyTimeoutMs;
    for (let pauseMs = 1; ; pauseMs = Math.min(2 * pauseMs, LONGEST_PAUSE_MS)) {
      try {
        return work();
      } catch (error) {
        const isBusy = /^SQLITE_BUSY(_RECOVERY)?$/.test(codeOf(error));
        if (!isBusy || steadyTime() >= deadline) throw error;
      }
      await sleep(pauseMs);
    }
  }
}
