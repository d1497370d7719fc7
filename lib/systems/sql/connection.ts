import { CompiledQuery, type DatabaseConnection } from 'kysely';
import { withDeadline } from '../../base/deadline.js';
import type { AnyKysely, Database, Wire } from './dialect.js';
import { NoAnswerError } from './errors.js';
import { poolOf, withConnection } from './kysely-internals.js';
import { untilSilent } from './silence.js';

export interface Deadlines {
  /** For a connection, and then for any sign of life. `null` waits for ever. */
  readonly timeoutMs: number | null;
  /** For leaving the connection as it was found. */
  readonly closeTimeoutMs: number;
  readonly signal?: AbortSignal;
}

/** For a statement that should be quick, and whose wait no option sets. */
export const SHORT_DEADLINES: Deadlines = { timeoutMs: 60_000, closeTimeoutMs: 2000 };

/** A connection out of the pool. Every wait on it ends, and it goes back clean or not at all. */
export class HeldConnection {
  readonly #failure = new AbortController();
  #wire: Wire | undefined;
  #unguard: (() => void) | undefined;
  #released: Promise<void> | undefined;

  private constructor(
    readonly connection: DatabaseConnection,
    private readonly giveBack: () => void,
    private readonly database: Database,
    private readonly deadlines: Deadlines,
  ) {}

  static async take(database: Database, deadlines: Deadlines): Promise<HeldConnection> {
    const { db, dialect } = database;
    deadlines.signal?.throwIfAborted();
    const coming = new Promise<HeldConnection>((resolve, reject) => {
      const hold = (connection: DatabaseConnection) =>
        new Promise<void>((giveBack) => {
          resolve(new HeldConnection(connection, giveBack, database, deadlines));
        });
      withConnection(db, hold).catch(reject);
    }).then(async (held) => {
      held.#wire = await dialect.wireOf?.(held.connection);
      held.#unguard = held.#wire?.guard?.(held.fail);
      return held;
    });
    try {
      return await limited(() => coming, deadlines.timeoutMs, deadlines.signal);
    } catch (error) {
      coming.then((held) => held.release()).catch(() => undefined);
      throw error;
    }
  }

  /** Fails the wait that is under way, and all later ones. */
  readonly fail = (error: unknown): void => {
    this.#failure.abort(error);
  };

  wait<T>(work: () => Promise<T>): Promise<T> {
    const { timeoutMs, signal } = this.deadlines;
    const watch = { pool: poolOf(this.database.db), wire: () => this.#wire, timeoutMs };
    return untilSilent(work, watch, [this.#failure.signal, signal]);
  }

  /** Sends a statement with no deadline of its own, for use within `wait` or `release`. */
  readonly send = async <Row>(sql: string, parameters: readonly unknown[] = []): Promise<Row[]> =>
    (await this.connection.executeQuery<Row>(CompiledQuery.raw(sql, [...parameters]))).rows;

  /** Gives the connection back after `tidy`, or discards it if that fails or is late. Never fails. */
  release(tidy?: () => Promise<unknown>): Promise<void> {
    return (this.#released ??= this.#release(tidy?.() ?? Promise.resolve()));
  }

  async #release(tidying: Promise<unknown>): Promise<void> {
    try {
      await limited(() => tidying, this.deadlines.closeTimeoutMs);
    } catch (error) {
      if (!this.#wire) {
        // What cannot be discarded stays out of the pool for as long as it is busy.
        tidying.then(this.giveBack, this.giveBack);
        return;
      }
      if (!this.database.dialect.errors.isInFailedTransaction?.(error)) await this.#wire.discard();
    }
    this.#unguard?.();
    this.giveBack();
  }
}

/** Runs one statement on a connection of its own. No plugin sees the result. */
export async function ask<Row>(
  database: Database,
  query: CompiledQuery<Row> | { compile(db: AnyKysely): CompiledQuery<Row> },
  deadlines = SHORT_DEADLINES,
): Promise<Row[]> {
  const compiled = 'compile' in query ? query.compile(database.db) : query;
  const execute = ({ connection }: HeldConnection) => connection.executeQuery<Row>(compiled);
  return (await holding(database, execute, deadlines)).rows;
}

/** Does `work` on a connection of its own. */
export async function holding<T>(
  database: Database,
  work: (held: HeldConnection) => Promise<T>,
  deadlines = SHORT_DEADLINES,
): Promise<T> {
  const held = await HeldConnection.take(database, deadlines);
  try {
    return await held.wait(() => work(held));
  } catch (error) {
    // Only an answer shows that the connection is alive and idle.
    await held.release(async () => {
      if (database.dialect.errors.spoilsConnection(error)) throw error;
      await held.send('select 1');
    });
    throw error;
  } finally {
    await held.release();
  }
}

function limited<T>(
  work: () => Promise<T>,
  timeoutMs: number | null,
  signal?: AbortSignal,
): Promise<T> {
  const late = () => new NoAnswerError(`The database gave no answer in ${String(timeoutMs)} ms.`);
  return withDeadline(work, { timeoutMs, late, signals: [signal] });
}
