import type { QueryResult } from 'kysely';
import type Database from 'libsql';
import { LRUCache } from 'lru-cache';
import { codeOf, DatabaseError } from '../../sql/errors.js';
import type { ResultColumn } from '../../sql/portal.js';
import { openFile } from './file.js';
import { Statement, type SqliteRow } from './statement.js';

/** SQLite's own wait for a lock stops the event loop, so it is short, and the driver tries again. */
const BLOCKING_WAIT_MS = 2;

const LOCAL_TABLES = `select 1 from temp.sqlite_schema
  union all select 1 from pragma_database_list where name not in ('main', 'temp')`;

/** Sees each statement before it is prepared, and may throw. */
export type Guard = (sql: string) => void;

/** One libsql connection, and the statements that it used last. */
export class LibsqlConnection {
  readonly #database: Database.Database;
  readonly #statements = new LRUCache<string, Statement>({ max: 200 });
  readonly #cursors = new Set<Generator<SqliteRow[], void>>();

  constructor(
    path: string,
    private readonly guard?: Guard,
  ) {
    this.#database = openFile(path, BLOCKING_WAIT_MS);
  }

  // libsql aborts the process when a closed connection is asked this.
  get isInTransaction(): boolean {
    return this.#database.open && this.#database.inTransaction;
  }

  /** Whether it has temporary or attached tables, which no other connection sees. */
  get hasLocalTables(): boolean {
    return this.execute(LOCAL_TABLES, []).rows.length > 0;
  }

  execute(sql: string, parameters: readonly unknown[]): QueryResult<SqliteRow> {
    return this.#prepare(sql).execute(parameters);
  }

  columnsOf(sql: string): readonly ResultColumn[] {
    return this.#prepare(sql).declared;
  }

  /** Reads a few rows at a time on demand, until the result ends or the caller returns. */
  *rows(sql: string, parameters: readonly unknown[]): Generator<SqliteRow[], void> {
    const statement = this.#prepare(sql);
    const cursor = statement.rows(parameters);
    // No other query may have the statement while it is in use.
    this.#statements.delete(sql);
    this.#cursors.add(cursor);
    try {
      yield* cursor;
      this.#checkOpen();
      this.#statements.set(sql, statement);
    } finally {
      this.#cursors.delete(cursor);
    }
  }

  /**
   * Moves the log into the file, so that the file can be copied alone. SQLite does that on closing,
   * but libsql really closes only once its statements have been garbage collected.
   */
  checkpoint(): void {
    if (!this.#database.open) return;
    this.#abandonWork();
    try {
      this.#database.exec('pragma wal_checkpoint(truncate)');
    } catch (error) {
      if (!codeOf(error).startsWith('SQLITE_READONLY')) throw error;
    }
  }

  close(): void {
    this.#abandonWork();
    this.#statements.clear();
    if (this.#database.open) this.#database.close();
  }

  #abandonWork(): void {
    for (const cursor of this.#cursors) cursor.return();
    if (this.isInTransaction) this.#database.exec('rollback');
  }

  #prepare(sql: string): Statement {
    this.#checkOpen();
    const known = this.#statements.get(sql);
    if (known?.isCurrent()) return known;
    this.guard?.(sql);
    // Preparing trusts the schema as it was last read, and another process may have changed it.
    this.#database.exec('select 1 from sqlite_schema limit 0');
    const [encoding] = this.#database.prepare('pragma encoding').raw(true).get([]) as [string];
    const statement = new Statement(this.#database, sql, encoding);
    this.#statements.set(sql, statement);
    return statement;
  }

  #checkOpen(): void {
    if (!this.#database.open) throw new DatabaseError('The database is closed.');
  }
}
