import { messageOf, SluiceError, TimeoutError } from '../../base/errors.js';

/** A row or a value cannot pass between JavaScript and the database unchanged. */
export class RowError extends SluiceError {
  override name = 'RowError';
}

/** The database cannot be opened or used. What the database itself reports passes through. */
export class DatabaseError extends SluiceError {
  override name = 'DatabaseError';
}

/** The database was silent for too long. */
export class NoAnswerError extends DatabaseError {}

/** The server has no statement of a connection that waits for an answer. */
export class LostConnectionError extends NoAnswerError {}

/** Other work on the same Kysely instance kept the connection for too long. */
export class InUseError extends DatabaseError {}

/** The driver's code for an error, such as `SQLITE_BUSY`, or `''`. */
export const codeOf = (error: unknown): string =>
  String((error as { code?: string | number } | null | undefined)?.code ?? '');

type Test = (error: unknown) => boolean;

/** What a system's errors say of the statement that failed. */
interface Faults {
  /** A row is at fault. Any other error is an outage, so that doubt drops nothing. */
  readonly blamesRow: Test;
  /** One row met another, which the same rows in another order might not. */
  readonly blamesOrder?: Test;
  /** Another row has its key. */
  readonly isDuplicate: Test;
  /** A row failed a `check` constraint. */
  readonly failsCheck?: Test;
  /** A column that must have a value got none. */
  readonly refusesNull?: Test;
  /** Has an error name the column of the parameter that it is about. */
  readonly namingColumn?: (error: unknown, placeOf: (index: number) => string) => unknown;
  /** The user's transaction failed earlier, and is the user's to end. */
  readonly isInFailedTransaction?: Test;
}

/** What they say of the server. */
interface Outages {
  /** No connection, a shutdown or start-up, too many clients, or a primary that became a replica. */
  readonly isDisconnection?: Test;
  /** A deadlock, a lock timeout, a table that was altered meanwhile, or a shortage of memory. */
  readonly isContention: Test;
  /** The server's own timeout for a statement, or a cancel. */
  readonly isLateness?: Test;
}

export interface ErrorKinds extends Faults {
  /**
   * The connection must not go back to its pool, though it may be open: it leads to a server that
   * no longer takes writes, or the client gave up on a statement that is still running.
   */
  readonly spoilsConnection: Test;
  readonly isTransient: Test;
  /** A write that ran out of time is rolled back, and goes again. */
  readonly isTransientOrLate: Test;
}

const NETWORK_CODES =
  /^(ECONN(REFUSED|RESET|ABORTED)|EPIPE|ETIMEDOUT|E(HOST|NET)(UNREACH|DOWN)|EAI_AGAIN|ENOTFOUND)$/;

const isNetworkFailure: Test = (error) =>
  NETWORK_CODES.test(codeOf(error)) || messageOf(error).startsWith('connect ENOENT');

const causeOf = (error: unknown): unknown =>
  error instanceof DatabaseError ? causeOf(error.cause) : error;

/** Adds to a system's own errors those that all systems have. */
export function errorKinds(own: Faults & Outages): ErrorKinds {
  const anyOf = (...tests: (Test | undefined)[]): Test => {
    return (error) => tests.some((test) => test?.(causeOf(error)));
  };
  const spoilsConnection = anyOf(isNetworkFailure, own.isDisconnection);
  const isTransient = anyOf(spoilsConnection, own.isContention);
  const isOutage = anyOf(isTransient, own.isLateness);
  return {
    ...own,
    spoilsConnection,
    isTransient,
    isTransientOrLate: (error) =>
      error instanceof TimeoutError || error instanceof NoAnswerError || isOutage(error),
    blamesRow: (error) => error instanceof RowError || own.blamesRow(error),
  };
}
