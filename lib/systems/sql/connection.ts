import { CompiledQuery, type DatabaseConnection, type QueryExecutorProvider } from 'kysely';
import { withDeadline } from '../../base/deadline.js';
import { codeOf, DatabaseError } from './errors.js';
import { spoilsConnection } from '../databases.js';
import { wireOf, type Wire } from './wire.js';

export interface Deadlines {
  /** For a connection, and then for each answer. `null` waits for ever. */
  readonly timeoutMs: number | null;
  /** For leaving the connection as it was found. */
  readonly closeTimeoutMs: number;
  readonly signal?: AbortSignal;
}

/** The database was silent for too long. */
export class NoAnswerError extends DatabaseError {}

/** PostgreSQL refuses every statement in a failed transaction, which is its owner's to end. */
const IN_FAILED_TRANSACTION = '25P02';

/** A connection out of the pool. Every wait on it ends, and it goes back clean or not at all. */
export class Lease {
  readonly #deadlines: Deadlines;
  readonly #failure = new AbortController();
  #wire: Wire | undefined;
  #unguard: (() => void) | undefined;
  #released: Promise<void> | undefined;

  private constructor(
    readonly connection: DatabaseConnection,
    private readonly giveBack: () => void,
    deadlines: Deadlines,
  ) {
    this.#deadlines = deadlines;
  }

  static async take(db: QueryExecutorProvider, deadlines: Deadlines): Promise<Lease> {
    deadlines.signal?.throwIfAborted();
    const coming = new Promise<Lease>((resolve, reject) => {
      const hold = (connection: DatabaseConnection) =>
        new Promise<void>((giveBack) => {
          resolve(new Lease(connection, giveBack, deadlines));
        });
      db.getExecutor().provideConnection(hold).catch(reject);
    }).then(async (lease) => {
      lease.#wire = await wireOf(lease.connection);
      lease.#unguard = lease.#wire?.guard?.(lease.fail);
      return lease;
    });
    try {
      return await limited(() => coming, deadlines.timeoutMs, [deadlines.signal]);
    } catch (error) {
      coming.then((lease) => lease.release()).catch(() => undefined);
      throw error;
    }
  }

  /** Fails the wait that is under way, and all later ones. */
  readonly fail = (error: unknown): void => {
    this.#failure.abort(error);
  };

  wait<T>(work: () => Promise<T>): Promise<T> {
    const { timeoutMs, signal } = this.#deadlines;
    return limited(work, timeoutMs, [this.#failure.signal, signal]);
  }

  /** Sends a statement with no deadline of its own, for use within `wait` or `release`. */
  async send<Row>(sql: string, parameters: readonly unknown[] = []): Promise<Row[]> {
    return (await this.connection.executeQuery<Row>(CompiledQuery.raw(sql, [...parameters]))).rows;
  }

  /** Gives the connection back after `tidy`, or discards it if that fails or is late. Never fails. */
  release(tidy?: () => Promise<unknown>): Promise<void> {
    return (this.#released ??= this.#release(tidy?.() ?? Promise.resolve()));
  }

  async #release(tidying: Promise<unknown>): Promise<void> {
    try {
      await limited(() => tidying, this.#deadlines.closeTimeoutMs, []);
    } catch (error) {
      if (!this.#wire) {
        // What cannot be discarded stays out of the pool for as long as it is busy.
        tidying.then(this.giveBack, this.giveBack);
        return;
      }
      if (codeOf(error) !== IN_FAILED_TRANSACTION) await this.#wire.discard();
    }
    this.#unguard?.();
    this.giveBack();
  }
}

/** Runs one statement on a lease of its own. No plugin sees the result. */
export async function ask<Row>(
  db: QueryExecutorProvider,
  query: CompiledQuery<Row>,
  deadlines: Deadlines,
): Promise<Row[]> {
  const lease = await Lease.take(db, deadlines);
  try {
    return (await lease.wait(() => lease.connection.executeQuery<Row>(query))).rows;
  } catch (error) {
    // Only an answer shows that the connection is alive and idle.
    await lease.release(async () => {
      if (spoilsConnection(error)) throw error;
      await lease.send('select 1');
    });
    throw error;
  } finally {
    await lease.release();
  }
}

function limited<T>(
  work: () => Promise<T>,
  timeoutMs: number | null,
  signals: readonly (AbortSignal | undefined)[],
): Promise<T> {
  const cure = 'If the query is that slow, raise timeoutMs.';
  const late = () =>
    new NoAnswerError(`The database gave no answer in ${String(timeoutMs)} ms. ${cure}`);
  return withDeadline(work, { timeoutMs, late, signals });
}
