import { messageOf, SluiceError } from '../../base/errors.js';
import { codeOf, errorKinds } from '../sql/errors.js';

// A bad value, a broken constraint, a view's check and `raise`, but not a sequence that has run out.
const ROW_CODES = /^(?!2200H)(2[23]\w{3}|44000|P0001)$/;

// A row met twice in a statement, and a foreign key, unique or exclusion constraint.
const ORDER_CODES = /^(21000|23001|23503|23505|23P01)$/;

// This code also stands for limits of the whole server. Messages are translated, so the server's
// source file tells them apart: an index entry, a row, JSON, search text or an array is too large.
const LIMIT_EXCEEDED = '54000';
const LIMITS_A_VALUE = /^(indextuple|nbt|gin|gist|spg|hashinsert|brin|hio|json|ts|to_ts|array)/;

// A syntax error, or nesting too deep, is the row's only while the server is reading a value.
const UNREADABLE = /^(42601|54001)$/;
const IN_PARAMETER = /^unnamed portal parameter \$(\d+)/m;

function blamesRow(error: unknown): boolean {
  const code = codeOf(error);
  const { file = '', where = '' } = (error ?? {}) as { file?: string; where?: string };
  if (code === LIMIT_EXCEEDED) return LIMITS_A_VALUE.test(file);
  return UNREADABLE.test(code) ? IN_PARAMETER.test(where) : ROW_CODES.test(code);
}

/** The error stays the client's own, with its code. */
export function namingColumn(error: unknown, placeOf: (index: number) => string): unknown {
  const [, number] = IN_PARAMETER.exec((error as { where?: string } | null)?.where ?? '') ?? [];
  if (number && error instanceof Error) {
    error.message = `${placeOf(Number(number) - 1)} cannot be stored: ${error.message}`;
  }
  return error;
}

/** A column got another type between the look at it and the insert. */
class AlteredError extends SluiceError {}

/** For an insert whose arrays have the types that its columns had. A trigger's error has a `where`. */
export function noticingMigration(error: unknown): unknown {
  const { routine, where } = (error ?? {}) as { routine?: string; where?: string };
  const isAltered = codeOf(error) === '42804' && routine === 'transformAssignedExpr' && !where;
  if (!isAltered) return error;
  return new AlteredError(`The table was altered meanwhile: ${messageOf(error)}`, { cause: error });
}

const DISCONNECTION_CODES = /^(0800\d|57P0[1235]|53300|25006|25P0[34])$/;

/** pg gives these no code. */
const DISCONNECTION_MESSAGES =
  /^(Connection terminated|Client has encountered a connection error|timeout exceeded when trying to connect|Query read timeout)/;

/** PgBouncer calls all its troubles protocol violations. PostgreSQL's own name their routine. */
const isFromPooler = (error: unknown): boolean =>
  codeOf(error) === '08P01' && !(error as { routine?: unknown }).routine;

export const errors = errorKinds({
  isDisconnection: (error) =>
    DISCONNECTION_CODES.test(codeOf(error)) ||
    DISCONNECTION_MESSAGES.test(messageOf(error)) ||
    isFromPooler(error),
  isContention: (error) =>
    error instanceof AlteredError || /^(40001|40P01|55P03|53200)$/.test(codeOf(error)),
  isLateness: (error) => codeOf(error) === '57014',
  blamesRow,
  namingColumn,
  blamesOrder: (error) => ORDER_CODES.test(codeOf(error)),
  isDuplicate: (error) => codeOf(error) === '23505',
  failsCheck: (error) => codeOf(error) === '23514',
  refusesNull: (error) => codeOf(error) === '23502',
  isInFailedTransaction: (error) => codeOf(error) === '25P02',
});
