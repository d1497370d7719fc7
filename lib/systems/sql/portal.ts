import type { CompiledQuery, DatabaseConnection, RawBuilder } from 'kysely';
import type { ValueType } from '../../io/values/value-type.js';
import type { Comparisons, Mark } from './position.js';

/**
 * `client` values are those of the user's client, made exact. `plain` ones are those of a job's
 * records: text for times, decimals and whatever else JSON has no form for, and bigints.
 */
export type ValueForm = 'client' | 'plain';

export interface ResultColumn {
  readonly name: string;
  readonly type: ValueType | undefined;
}

/** A connection that is held. */
export interface Session {
  readonly connection: DatabaseConnection;
  readonly send: <Answer>(sql: string, parameters?: readonly unknown[]) => Promise<Answer[]>;
}

/** How a system is read. */
export interface ReadDialect {
  readonly portalFor: <Row>(setup: PortalSetup<Row>) => Portal<Row>;
  /** Readies a select of few rows, to be run many times on a job's own pool. */
  readonly selectFor: <Row>(
    session: Session,
    sample: CompiledQuery<Row>,
    isReadOnly: boolean,
  ) => Promise<Select<Row>>;
  /** For a rising column of `query`, which is the only one of `probe`. */
  readonly comparisonsFor: (
    session: Session,
    probe: CompiledQuery,
    query: CompiledQuery,
  ) => Promise<Comparisons>;
  /** Gives the reason if they cannot be seen. A system with one writer commits in order. */
  readonly writersFor?: (
    session: Session,
    probe: CompiledQuery,
    isTransaction: boolean,
    query: CompiledQuery,
  ) => Promise<OpenWriters | string>;
}

/** Shows the transactions that may yet commit a value below one that has been seen. */
export interface OpenWriters {
  /** A writer reads the clock a moment before it can be seen, and is given this long. */
  readonly unseenMs: number;
  /** Names those at work now, or those of `before` that still are. */
  readonly atWork: (
    session: Session,
    look: { ceiling: Mark; before: readonly string[] | undefined; elapsedMs: number },
  ) => Promise<string[]>;
  /** For the log. */
  readonly describe: (writers: readonly string[]) => string;
  /** Where `atWork` shows only statements, this shows what the finished ones have written. */
  readonly uncommitted?: {
    /** An aggregate that differs once the rows do. */
    readonly digestOf: (column: RawBuilder<unknown>) => RawBuilder<unknown>;
    /** Gives the `digest` of a query that sees uncommitted rows. */
    readonly look: (session: Session, query: CompiledQuery) => Promise<string>;
  };
}

/** Gives all the rows, with plain values. */
export type Select<Row> = (session: Session, parameters: readonly unknown[]) => Promise<Row[]>;

/** A system's way to read a result in pages. */
export interface Portal<Row> {
  readonly open: () => Promise<void>;
  /** Gives about `size` rows, or fewer if they are large. */
  readonly fetch: (size: number) => Promise<{ rows: Row[]; isLast: boolean }>;
  /** A fetch costs no round trip, so a large one would only keep rows until they are old garbage. */
  readonly isStream?: boolean;
  /** Known after the first fetch, if the client tells them. */
  readonly columns?: () => readonly ResultColumn[];
  /** Ends the result and restores the session, however far `open` came. */
  readonly close: () => Promise<unknown>;
}

export interface PortalSetup<Row> extends Session {
  /** Fails the fetch that is under way, and all later ones. */
  readonly fail: (error: unknown) => void;
  readonly query: CompiledQuery<Row>;
  readonly form: ValueForm;
  /** The connection is in the user's transaction. */
  readonly isTransaction: boolean;
}

/** Runs `work` in the transaction that `begin` starts. */
export async function within<T>(
  { send }: Session,
  begin: string,
  work: () => Promise<T>,
): Promise<T> {
  try {
    await send(begin);
    const result = await work();
    await send('commit');
    return result;
  } catch (error) {
    await send('rollback').catch(() => undefined);
    throw error;
  }
}
