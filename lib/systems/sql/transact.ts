import type { IsolationLevel } from 'kysely';
import { messageOf } from '../../base/errors.js';
import type { AnyDatabase } from './dialect.js';
import { DatabaseError } from './errors.js';
import { isTransient, spoilsConnection } from '../databases.js';
import { wireOf } from './wire.js';

const CONNECTION_WAIT_MS = 30_000;

/**
 * Runs `work` in a transaction, which commits unless it fails or `signal` has fired. The wait for a
 * connection is limited, since a stream that this very write holds up may have the only one.
 */
export function transact(
  db: AnyDatabase,
  signal: AbortSignal,
  work: (trx: AnyDatabase) => Promise<unknown>,
  isolation?: IsolationLevel,
): Promise<void> {
  return new Promise((resolve, reject) => {
    let isTooLate = false;
    let isConnected = false;
    const timer = setTimeout(() => {
      isTooLate = true;
      reject(noConnection());
    }, CONNECTION_WAIT_MS);
    const stopWaiting = (): void => {
      clearTimeout(timer);
    };
    // A driver may never answer for a connection that was hung up.
    const giveUp = (): void => {
      stopWaiting();
      reject(signal.reason as Error);
    };
    signal.addEventListener('abort', giveUp);
    db.connection()
      .execute(async (connection) => {
        stopWaiting();
        isConnected = true;
        if (isTooLate) return;
        const plain = connection.transaction();
        await guarded(connection, signal, () =>
          (isolation ? plain.setIsolationLevel(isolation) : plain).execute(async (trx) => {
            await work(trx);
            signal.throwIfAborted();
          }),
        );
      })
      .catch((error: unknown) => {
        throw isConnected ? error : refusedConnection(error);
      })
      .finally(() => {
        stopWaiting();
        signal.removeEventListener('abort', giveUp);
      })
      .then(resolve, reject);
  });
}

/**
 * A lost connection fails the statement under way, and not the process. An abort hangs up, since a
 * connection that has gone silent would keep its place in the pool, and its locks.
 */
async function guarded(
  connection: AnyDatabase,
  signal: AbortSignal,
  work: () => Promise<void>,
): Promise<void> {
  const wire = await connection.getExecutor().provideConnection(wireOf);
  signal.throwIfAborted();
  const unguard = wire?.guard?.(() => undefined);
  const hangUp = (): void => void wire?.discard();
  signal.addEventListener('abort', hangUp);
  try {
    await work();
  } catch (error) {
    if (spoilsConnection(error)) await wire?.discard();
    throw error;
  } finally {
    signal.removeEventListener('abort', hangUp);
    unguard?.();
  }
}

/** A wrong setting at login has the same code as a wrong value in a row. */
function refusedConnection(cause: unknown): unknown {
  if (cause instanceof DatabaseError || isTransient(cause)) return cause;
  return new DatabaseError(`Cannot connect to the database: ${messageOf(cause)}`, { cause });
}

function noConnection(): DatabaseError {
  return new DatabaseError(
    `No database connection came free in ${CONNECTION_WAIT_MS / 1000} s. If a stream holds the ` +
      'only one, read and write through separate Kysely instances.',
  );
}
