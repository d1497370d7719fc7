import { CompiledQuery, type DatabaseConnection, type Driver, type QueryResult } from 'kysely';
import { retrying } from '../../../base/retry.js';
import { DatabaseError } from '../../sql/errors.js';
import type { ResultColumn } from '../../sql/portal.js';
import { whileBusy } from '../errors.js';
import type { DescribingConnection } from '../reading/portal.js';
import { LibsqlConnection, type Guard } from './connection.js';
import { IN_MEMORY } from './file.js';
import { Lock } from './lock.js';
import type { SqliteRow } from './statement.js';

/** Kysely's driver for libsql. Its own SQLite driver locks out every write during a stream. */
export function embeddedDriver(path: string, busyTimeoutMs: number, guard?: Guard): Driver {
  let shared: Connections | undefined;
  const onSavepoint = (verb: string) => async (connection: DatabaseConnection, name: string) => {
    await connection.executeQuery(CompiledQuery.raw(`${verb} "${name.replaceAll('"', '""')}"`));
  };
  return {
    init: () => Promise.resolve(),
    acquireConnection() {
      shared ??= new Connections(path, busyTimeoutMs, guard);
      return Promise.resolve(new EmbeddedConnection(shared));
    },
    releaseConnection(connection: EmbeddedConnection) {
      connection.letGo();
      return Promise.resolve();
    },
    // A transaction that reads first cannot wait for the write lock later, so it takes it now.
    beginTransaction: (connection: EmbeddedConnection, { accessMode }) =>
      connection.begin(accessMode === 'read only' ? 'begin' : 'begin immediate'),
    commitTransaction: (connection: EmbeddedConnection) => connection.commit(),
    rollbackTransaction: (connection: EmbeddedConnection) => connection.rollback(),
    savepoint: onSavepoint('savepoint'),
    rollbackToSavepoint: onSavepoint('rollback to'),
    releaseSavepoint: onSavepoint('release'),
    destroy: async () => shared?.close(),
  };
}

/** The libsql connections of one Kysely instance. */
class Connections {
  readonly main: LibsqlConnection;
  /** Guards `main`. */
  readonly lock: Lock;
  /** The connections that streams have to themselves. */
  readonly readers = new Set<LibsqlConnection>();
  /** Those that no stream is using. Closing one would not free its file handles at once. */
  readonly idleReaders: LibsqlConnection[] = [];

  constructor(
    readonly path: string,
    readonly busyTimeoutMs: number,
    readonly guard: Guard | undefined,
  ) {
    this.main = new LibsqlConnection(path, guard);
    this.lock = new Lock(busyTimeoutMs);
  }

  async close(): Promise<void> {
    const { main, readers, lock } = this;
    // Work that has begun may finish, but a transaction that hangs does not keep the file open.
    const isLocked = await lock.acquire().then(
      () => true,
      () => false,
    );
    try {
      for (const reader of readers) reader.close();
      main.checkpoint();
    } finally {
      main.close();
      if (isLocked) lock.release();
    }
  }
}

/** What Kysely takes for a connection: one query's, stream's or transaction's turn at the database. */
class EmbeddedConnection implements DescribingConnection {
  #hasLock = false;
  #hasBegun = false;

  constructor(private readonly shared: Connections) {}

  async executeQuery<R>({ sql, parameters }: CompiledQuery): Promise<QueryResult<R>> {
    await this.#takeTurn();
    return this.#whenFree(() => this.shared.main.execute(sql, parameters) as QueryResult<R>);
  }

  async describeColumns(sql: string): Promise<readonly ResultColumn[]> {
    await this.#takeTurn();
    return this.#whenFree(() => this.shared.main.columnsOf(sql));
  }

  async *streamQuery<R>(
    query: CompiledQuery,
    chunkSize = 100,
  ): AsyncIterableIterator<QueryResult<R>> {
    const { path, guard, main, readers, idleReaders } = this.shared;
    await this.#takeTurn();
    // A database in memory has no second connection, and a write must end before the next begins.
    if (path === IN_MEMORY || query.query.kind !== 'SelectQueryNode') {
      const result = await this.executeQuery<R>(query);
      if (!main.isInTransaction) this.letGo();
      yield result;
      return;
    }
    // On a connection of its own, a stream sees one snapshot, whatever is written meanwhile.
    const isShared = main.isInTransaction || (await this.#whenFree(() => main.hasLocalTables));
    const reader = isShared ? undefined : (idleReaders.pop() ?? new LibsqlConnection(path, guard));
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
    if (this.shared.main.isInTransaction) await this.executeQuery(CompiledQuery.raw('rollback'));
  }

  letGo(): void {
    if (this.#hasLock) this.shared.lock.release();
    this.#hasLock = false;
  }

  async *#read(
    connection: LibsqlConnection,
    query: CompiledQuery,
    chunkSize: number,
  ): AsyncIterable<QueryResult<SqliteRow>> {
    const { cursor, first } = await this.#whenFree(() => {
      const cursor = connection.rows(query.sql, query.parameters);
      return { cursor, first: cursor.next() };
    });
    if (!this.shared.main.isInTransaction) this.letGo();
    try {
      let rows: SqliteRow[] = [];
      for (let next = first; !next.done; next = cursor.next()) {
        for (const row of next.value) {
          if (rows.push(row) < chunkSize) continue;
          yield { rows };
          rows = [];
        }
      }
      if (rows.length > 0) yield { rows };
    } finally {
      cursor.return();
    }
  }

  async #takeTurn(): Promise<void> {
    if (!this.#hasLock) await this.shared.lock.acquire();
    this.#hasLock = true;
    if (this.#hasBegun && !this.shared.main.isInTransaction) {
      throw new DatabaseError('The transaction is over: SQLite rolled it back, or was closed.');
    }
  }

  /** Waits for another connection's lock while the event loop runs, since it may be in this process. */
  #whenFree<T>(work: () => T): Promise<T> {
    return retrying(() => Promise.resolve(work()), whileBusy(this.shared.busyTimeoutMs));
  }
}
