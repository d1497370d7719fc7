import { MysqlAdapter, PostgresAdapter, SqliteAdapter, type Kysely } from 'kysely';
import { OptionError, TimeoutError } from '../base/errors.js';
import { codeOf, DatabaseError, numberOf } from './sql/errors.js';
import { extendsClass } from './sql/kysely-internals.js';

export type System = 'sqlite' | 'postgres' | 'mysql';

/** The database system behind `db`. `owner` names the caller in the error for any other system. */
export function systemOf<DB>(db: Kysely<DB>, owner = 'rx-sluice'): System {
  const { adapter } = db.getExecutor();
  const got = adapter.constructor.name;
  if (adapter instanceof SqliteAdapter || extendsClass(adapter, 'SqliteAdapter')) return 'sqlite';
  if (adapter instanceof PostgresAdapter || extendsClass(adapter, 'PostgresAdapter'))
    return 'postgres';
  if (adapter instanceof MysqlAdapter || extendsClass(adapter, 'MysqlAdapter')) return 'mysql';
  throw new OptionError(
    `${owner}: db takes a Kysely instance on SQLite, PostgreSQL or MySQL, but got one with ${got}.`,
  );
}

/** The default `timeoutMs`. It is long, since a silent connection looks like a slow statement. */
export const SILENCE_MS = 600_000;

/** One kind of error. MySQL and MariaDB go by number, since they differ in names. */
interface Kind {
  readonly codes: readonly RegExp[];
  readonly numbers: readonly unknown[];
  /** For drivers that give no code. */
  readonly messages?: RegExp;
}

// A deadlock, a serialization failure, a lock timeout, a table that was altered meanwhile, or a
// server that is short of memory or of room for transactions.
const CONTENTION: Kind = {
  codes: [/^SQLITE_(BUSY|LOCKED|PROTOCOL)/, /^(40001|40P01|55P03|53200)$/],
  numbers: [1020, 1205, 1213, 1412, 1637, 3101],
  messages: /^database (table )?is locked/,
};

// No connection, a shutdown or start-up, too many clients, or a primary that became a replica.
const DISCONNECTION: Kind = {
  codes: [
    /^(ECONN(REFUSED|RESET|ABORTED)|EPIPE|ETIMEDOUT|E(HOST|NET)(UNREACH|DOWN)|EAI_AGAIN|ENOTFOUND)$/,
    /^(0800\d|57P0[1235]|53300|25006|25P0[34])$/,
    /^(PROTOCOL_CONNECTION_LOST|PROTOCOL_SEQUENCE_TIMEOUT)$/,
  ],
  numbers: [
    ...[1040, 1047, 1053, 1135, 1158, 1159, 1160, 1161, 1203, 1226, 1927, 3032, 4031],
    ...[1290, 1792, 1836],
  ],
  messages:
    /^(connect ENOENT|Connection terminated|Client has encountered a connection error|timeout exceeded when trying to connect|Query read timeout|Can't (add new command when connection is|write) in closed state)/,
};

// The server's own timeout for a statement, or a cancel.
const LATENESS: Kind = { codes: [/^57014$/], numbers: [1317, 1969, 3024] };

function isOf(kind: Kind, error: unknown): boolean {
  if (error instanceof DatabaseError) return isOf(kind, error.cause);
  const { codes, numbers, messages } = kind;
  return (
    codes.some((pattern) => pattern.test(codeOf(error))) ||
    numbers.includes(numberOf(error)) ||
    (error instanceof Error && messages?.test(error.message) === true)
  );
}

/** PgBouncer calls all its troubles protocol violations. PostgreSQL's own name their routine. */
const isFromPooler = (error: unknown): boolean =>
  codeOf(error) === '08P01' && !(error as { routine?: unknown }).routine;

/**
 * Whether the connection must not go back to its pool, though it may be open: it leads to a server
 * that no longer takes writes, or the client gave up on a statement that is still running.
 */
export const spoilsConnection = (error: unknown): boolean =>
  isOf(DISCONNECTION, error) || isFromPooler(error);

/** Whether trying again may help: a lost connection, a restart, a deadlock or a lock timeout. */
export const isTransient = (error: unknown): boolean =>
  spoilsConnection(error) || isOf(CONTENTION, error);

/** A write that ran out of time is rolled back, and goes again. */
export const isTransientOrLate = (error: unknown): boolean =>
  isTransient(error) || error instanceof TimeoutError || isOf(LATENESS, error);
