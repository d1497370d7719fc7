import type { CompiledQuery, Kysely, RawBuilder } from 'kysely';
import type { RowGroup } from './rows.js';

export type AnyDatabase = Kysely<Record<string, Record<string, unknown>>>;

/** Where rows go. */
export interface Target {
  readonly db: AnyDatabase;
  readonly table: string;
  readonly upsertOn?: readonly string[] | undefined;
  /** A stored row is kept when this column says that it is the newer one. */
  readonly versionColumn?: string | undefined;
}

/** Names as the database knows them, after the plugins. They are for queries without plugins. */
export interface TableNames {
  readonly schema: string | undefined;
  readonly name: string;
  /** The quoted name, with its schema. */
  readonly table: RawBuilder<unknown>;
  readonly columns: readonly string[];
  readonly keys: readonly string[];
  readonly version: string | undefined;
}

/** Inserts or upserts rows, in order, within the given transaction. */
export type Writer = (trx: AnyDatabase, group: RowGroup, signal: AbortSignal) => Promise<void>;

/** What differs from one database system to the next. */
export interface Dialect {
  /** Then nothing can deadlock or race, so rows are written as they come. */
  readonly hasOneWriter: boolean;
  /** The type of a column for text of any length. */
  readonly longText: string;
  readonly writerFor: (target: Target) => Writer;
  /** Converts a key or a version that a column is compared with. */
  readonly toOperand: (value: unknown) => unknown;
  /** Runs a delete, where a plain run would let a fault pass. */
  readonly execute?: (trx: AnyDatabase, query: CompiledQuery) => Promise<void>;
  /** Makes a table with the key and version columns of `source`, and the columns in `more`. */
  readonly createLike: (
    trx: AnyDatabase,
    made: TableNames,
    source: TableNames,
    more: string,
  ) => Promise<void>;
  /** Whether the database blames a row. Any other error is an outage, so that doubt drops nothing. */
  readonly blamesRow: (error: unknown) => boolean;
  /** Whether one row met another, which the same rows in another order might not. */
  readonly blamesOrder: (error: unknown) => boolean;
}
