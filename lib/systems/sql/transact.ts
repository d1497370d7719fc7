import type { IsolationLevel } from 'kysely';
import { after } from '../../base/clock.js';
import { messageOf } from '../../base/errors.js';
import type { AnyKysely, Database, Dialect, Sql, Wire } from './dialect.js';
import { DatabaseError, InUseError } from './errors.js';
import { poolOf, withConnection } from './kysely-internals.js';
import { untilSilent } from './silence.js';

const CONNECTION_WAIT_MS = 30_000;

/**
 * Runs `work` in a transaction, which commits unless it fails or `signal` has fired. The wait for a
 * connection is limited, since a stream that this very write holds up may have the only one. With
 * `mostIdleMs`, the server ends a transaction whose process has frozen.
 */
export async function transact<R>(
  { db, dialect, silenceMs }: Database,
  signal: AbortSignal,
  work: (trx: AnyKysely) => Promise<R>,
  isolation?: IsolationLevel,
  mostIdleMs?: number,
): Promise<R> {
  const starved = new AbortController();
  const waiting = after(CONNECTION_WAIT_MS, () => {
    starved.abort(noConnection());
  });

  let wire: Wire | undefined;
  const run = (over: AbortSignal) =>
    db.connection().execute(async (connection) => {
      wire = dialect.wireOf && (await withConnection(connection, dialect.wireOf));
      waiting.unsubscribe();
      const plain = connection.transaction();
      const builder =
        isolation && !dialect.hasOneWriter ? plain.setIsolationLevel(isolation) : plain;
      let limit: { readonly undo: Sql } | undefined;
      const inTransaction = async (trx: AnyKysely): Promise<R> => {
        if (mostIdleMs) limit = await dialect.store.limitIdling?.(trx, mostIdleMs);
        const result = await work(trx);
        over.throwIfAborted();
        return result;
      };
      return guarded(dialect, wire, over, () =>
        builder
          .execute(inTransaction)
          .finally(() => limit?.undo.execute(connection).catch(() => wire?.discard())),
      );
    });

  try {
    // A driver may never answer for a connection that was hung up.
    const watch = { pool: poolOf(db), wire: () => wire, timeoutMs: silenceMs ?? null };
    return await untilSilent(run, watch, [signal, starved.signal]);
  } catch (cause) {
    const hadConnection = waiting.closed;
    const isKnown = cause instanceof DatabaseError || dialect.errors.isTransient(cause);
    if (hadConnection || isKnown || signal.aborted) throw cause;
    // A wrong setting at login has the same code as a wrong value in a row.
    throw new DatabaseError(`Cannot connect to the database: ${messageOf(cause)}`, { cause });
  } finally {
    waiting.unsubscribe();
  }
}

/**
 * A lost connection fails the statement under way, and not the process. An abort hangs up, since a
 * connection that has gone silent would keep its place in the pool, and its locks.
 */
async function guarded<R>(
  dialect: Dialect,
  wire: Wire | undefined,
  signal: AbortSignal,
  work: () => Promise<R>,
): Promise<R> {
  signal.throwIfAborted();
  const unguard = wire?.guard?.(() => undefined);
  const hangUp = (): void => void wire?.discard();
  signal.addEventListener('abort', hangUp);
  try {
    return await work();
  } catch (error) {
    if (dialect.errors.spoilsConnection(error)) await wire?.discard();
    throw error;
  } finally {
    signal.removeEventListener('abort', hangUp);
    unguard?.();
  }
}

const noConnection = (): InUseError =>
  new InUseError(
    `No database connection came free in ${CONNECTION_WAIT_MS / 1000} s. If a stream holds the ` +
      'only one, read and write through separate Kysely instances.',
  );
