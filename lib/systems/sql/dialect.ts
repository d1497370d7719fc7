// What differs from one database system to the next. Nothing outside a dialect asks which it is.
import type {
  CompiledQuery,
  DatabaseConnection,
  InsertQueryBuilder,
  InsertResult,
  Kysely,
  RawBuilder,
} from 'kysely';
import type { ValueType } from '../../io/values/value-type.js';
import type { Column } from './columns/column.js';
import type { ErrorKinds } from './errors.js';
import type { ReadDialect } from './portal.js';
import type { RowGroup } from './rows.js';

type AnyTables = Record<string, Record<string, unknown>>;
type Insert = InsertQueryBuilder<AnyTables, string, InsertResult>;
export type AnyKysely = Kysely<AnyTables>;
export type Sql = RawBuilder<unknown>;

export interface Dialect {
  /** Then nothing can deadlock or race, so rows are written as they come. */
  readonly hasOneWriter: boolean;
  readonly errors: ErrorKinds;
  readonly tables: TableDialect;
  readonly store: StoreDialect;
  /** Converts a value that a column is compared with. */
  readonly toOperand: (value: unknown) => unknown;
  /** Makes an insert of these columns an upsert. */
  readonly upsert: (insert: Insert, target: Target, columns: readonly string[]) => Insert;
  readonly writerFor: (target: Target) => Writer;
  /** Calls `write` for a transaction's converted rows, and does what they need before and after. */
  readonly around?: (
    bare: AnyKysely,
    groups: readonly RowGroup[],
    write: (groups: readonly RowGroup[]) => Promise<void>,
    target: Target,
  ) => Promise<void>;
  /** Rearranges a version, where its own order would be wrong. */
  readonly inOrder?: (version: unknown) => Sql;
  /** Runs a delete or an update, where a plain run would let a fault pass. */
  readonly execute?: (trx: AnyKysely, query: CompiledQuery) => Promise<void>;
  /** Called before a transaction, where the system can say later what became of one. */
  readonly commitProber?: (target: Target, signal: AbortSignal) => Promise<CommitProber>;
  /** Gives what fails, as the commit would, if the writes from now on break a deferred constraint. */
  readonly deferredCheck?: (trx: AnyKysely) => Promise<() => Promise<void>>;
  readonly reading: ReadDialect;
  /** Gives nothing for a client that it does not know. */
  readonly wireOf?: (connection: DatabaseConnection) => Promise<Wire | undefined>;
}

/** Called last in the transaction. */
export type CommitProber = (trx: AnyKysely) => Promise<CommitProbe | undefined>;

/** It is an object because Kysely 0.27 throws when SQL is awaited. */
export interface CommitProbe {
  /** `null` says that the server cannot tell. */
  readonly status: RawBuilder<{ status: 'committed' | 'aborted' | 'in progress' | null }>;
}

export type Ask = <Row>(query: RawBuilder<Row>) => Promise<Row[]>;

/** `isDefault` is true, or 1, if a name with no schema leads to the table. */
export interface Follower {
  readonly schema: string;
  readonly name: string;
  readonly isDefault: unknown;
}

/** How a system describes and makes tables. */
export interface TableDialect {
  /** The type for text of any length. */
  readonly longText: string;
  /** The type for a key of up to 255 bytes, in which trailing spaces count too. */
  readonly exactName: string;
  /** What is left of a column's name when the system compares it. */
  readonly fold: (name: string) => string;
  /** In the table's order. There are none if the table is missing. */
  readonly columnsOf: (target: Target, ask: Ask) => Promise<Column[]>;
  /** A quick look at the table, which differs once its columns do. */
  readonly stampOf: (trx: AnyKysely, target: Target) => Promise<string>;
  /** The tables whose foreign keys delete or change their rows when those of `target` are deleted. */
  readonly followersOf: (target: Target, ask: Ask) => Promise<Follower[]>;
  /** The names of the tables in the schema of `target` that begin with `prefix`. */
  readonly namesBeside: (target: Target, prefix: string, ask: Ask) => Promise<{ name: string }[]>;
  /** Gives the type for each column of a new table. */
  readonly typesFor: (target: Target) => Promise<(name: string, type: ValueType) => string>;
  /** Runs `insert` with `rows`, a select from a twin of `target`, where ids need care. */
  readonly copy?: (trx: AnyKysely, target: Target, insert: Sql, rows: Sql) => Promise<void>;
  /**
   * What follows the name in `create table`, for the same columns and constraints. It has no foreign
   * key to a table that `isReplaced`, whose old rows are soon to go. It is in an object because
   * Kysely 0.27 throws when SQL is awaited.
   */
  readonly definitionOf: (
    target: Target,
    isReplaced: (table: string) => boolean,
  ) => Promise<{ definition: Sql }>;
  /** Makes a table with the key and version columns of `source`, and the columns in `more`. */
  readonly createLike: (trx: AnyKysely, id: Sql, source: TableNames, more: string) => Promise<void>;
}

/** What the tables of a store need. SQL is given in objects, since Kysely 0.27 throws when it is awaited. */
export interface StoreDialect {
  /** The type for a key of so many characters, in which case and trailing spaces count. */
  readonly keyTypes: (bare: AnyKysely) => Promise<{ keyText: (length: number) => string }>;
  /** Makes a table. Its indexes need only hold the rows that pass `where`. */
  readonly creation: (
    table: TableNames,
    body: Sql,
    indexes: readonly { readonly name: string; readonly columns: Sql; readonly where: Sql }[],
  ) => Sql[];
  /** A table with the column `value`, from one parameter. */
  readonly listOf?: (texts: readonly string[]) => Sql;
  readonly isAmong: (column: Sql, texts: readonly string[]) => Sql;
  /** Takes the place of `isAmong` in a select that ends in a condition. */
  readonly lookUp?: (select: Sql, column: Sql, texts: readonly string[]) => Sql;
  /** Has the server end this transaction if its client is silent for so long. */
  readonly limitIdling?: (trx: AnyKysely, ms: number) => Promise<{ undo: Sql } | undefined>;
}

/** A user's Kysely instance or transaction, and the dialect of its system. */
export interface Database {
  readonly db: AnyKysely;
  readonly dialect: Dialect;
  /** The longest silence within a transaction. */
  readonly silenceMs?: number | undefined;
}

export interface TableKeys {
  readonly upsertOn?: readonly string[] | undefined;
  /** A stored row is kept when this column says that it is the newer one. */
  readonly versionColumn?: string | undefined;
}

/** A table, which may not exist. All but `names` is spelled as the caller spells it. */
export interface Target extends Database, TableKeys {
  readonly table: string;
  readonly names: TableNames;
  /** A plain `Date` is stored as UTC, and not in the client's zone. */
  readonly isUtc?: boolean;
  /** Told as rows leave for a server, which then has work for a while. */
  readonly onSent?: () => void;
  /** If the server has lost track of a commit, its rows are written again rather than failing the run. */
  readonly mayRepeat?: () => boolean;
  /** Retries a question for as long as the sink would retry a write. */
  readonly retrying?: <R>(ask: () => Promise<R>, signal: AbortSignal) => Promise<R>;
}

/** Names as the database knows them, after the plugins. They are for queries without plugins. */
export interface TableNames {
  readonly schema: string | null;
  readonly name: string;
  /** The quoted name, with its schema. */
  readonly id: Sql;
  readonly keys: readonly string[];
  readonly version: string | undefined;
}

/** Inserts or upserts rows, in order, within the given transaction. */
export interface Writer {
  (trx: AnyKysely, group: RowGroup, signal: AbortSignal): Promise<void>;
  /** Encodes a group that is soon to be written. */
  readonly prepare?: (group: RowGroup) => void;
}

/** Does all of `work` or none, in a transaction or under a savepoint. */
export type Atomically = (work: (trx: AnyKysely) => Promise<void>) => Promise<void>;

/** What a sink on the store's database stages for a commit. */
export type SqlWrite = (trx: AnyKysely, signal: AbortSignal) => Promise<void>;

/** The network side of a connection, which Kysely keeps to itself. */
export interface Wire {
  /** Reports a loss that would otherwise end the process, until the function it gives is called. */
  readonly guard?: (onLost: (error: unknown) => void) => () => void;
  /** Closes the socket, so that the pool drops the connection. */
  readonly discard: () => Promise<void> | void;
  /** The bytes so far. */
  readonly traffic: () => { readonly sent: number; readonly received: number };
  /** A statement has been sent, and its answer has not come whole. */
  readonly isWaiting: () => boolean;
  /** Asks the server about this session, over a connection outside the pool. Nothing if it cannot. */
  readonly inquire: (inquiry: Inquiry) => Promise<'working' | 'lost' | undefined>;
}

/** A session that is idle while its client waits is lost. It is ended, since it may hold locks. */
export interface Inquiry {
  readonly signal: AbortSignal;
  readonly isStillSilent: () => boolean;
  /** One that has been idle for less is not the one that went silent. */
  readonly idleSeconds: number;
}
