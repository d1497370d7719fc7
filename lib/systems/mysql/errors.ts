import { messageOf } from '../../base/errors.js';
import { describe } from '../../base/options.js';
import type { Target } from '../sql/dialect.js';
import { codeOf, DatabaseError, errorKinds, RowError } from '../sql/errors.js';
import type { RowGroup } from '../sql/rows.js';
import { isGeometry } from './values.js';

/** Errors go by number, since MySQL and MariaDB differ in names. */
const numberOf = (error: unknown): number => Number((error as { errno?: unknown } | null)?.errno);

const DUPLICATE_KEY = 1062;
const SUBQUERY_HAS_TWO_ROWS = 1242;
const MIXED_COLLATIONS = 1267;
const BAD_GEOMETRY = 1416;

/** A duplicate key, and a missing or a still needed parent row. */
const ORDER_NUMBERS = [DUPLICATE_KEY, 1586, 1216, 1217, 1451, 1452];

const CHECK_NUMBERS = [3819, 4025];

export const ROW_NUMBERS = [
  ...ORDER_NUMBERS,
  // A null, or no value, for a column that needs one.
  ...[1048, 1263, 1364],
  // A value that is out of range, too long, or not of its column's type or character set.
  ...[1118, 1264, 1265, 1292, 1300, 1365, 1366, 1367, 1406, 1411, 1416, 1441, 1525, 1690],
  ...[3643, 3854, 3988, 4078, 6136],
  // JSON that cannot be stored, or a value that an index on an expression cannot take.
  ...[3140, 3141, 3144, 3151, 3155, 3156, 3157, 3751, 3752, 3903, 3904, 3905, 3906, 3907, 3908],
  // No partition for the row, a trigger's `signal`, and a failed check of a view or a table.
  ...[1526, 1644, 1369, ...CHECK_NUMBERS],
];

/** The largest value of each integer type, signed and not. */
const LARGEST = [7, 8, 15, 16, 23, 24, 31, 32].map((bits) => String(2 ** bits - 1));

function blamesRow(error: unknown): boolean {
  // MariaDB says this of a given text that a column's character set lacks, and of two columns.
  if (numberOf(error) === MIXED_COLLATIONS) return String(error).includes('COERCIBLE');
  return ROW_NUMBERS.includes(numberOf(error));
}

function blamesOrder(error: unknown): boolean {
  return error instanceof RowError
    ? numberOf(error.cause) === SUBQUERY_HAS_TWO_ROWS
    : ORDER_NUMBERS.includes(numberOf(error));
}

const DISCONNECTION_NUMBERS = [
  ...[1040, 1047, 1053, 1135, 1158, 1159, 1160, 1161, 1203, 1226, 1927, 3032, 4031],
  // The server has become read-only.
  ...[1290, 1792, 1836],
];

export const errors = errorKinds({
  isDisconnection: (error) =>
    DISCONNECTION_NUMBERS.includes(numberOf(error)) ||
    /^PROTOCOL_(CONNECTION_LOST|SEQUENCE_TIMEOUT)$/.test(codeOf(error)) ||
    /^Can't (add new command when connection is|write) in closed state/.test(messageOf(error)),
  isContention: (error) => [1020, 1205, 1213, 1412, 1637, 3101].includes(numberOf(error)),
  isLateness: (error) => [1317, 1969, 3024].includes(numberOf(error)),
  blamesRow,
  blamesOrder,
  isDuplicate: (error) => numberOf(error) === DUPLICATE_KEY,
  failsCheck: (error) => CHECK_NUMBERS.includes(numberOf(error)),
  refusesNull: (error) => codeOf(error) === 'ER_NO_DEFAULT_FOR_FIELD',
});

/** What to throw for a failed insert of `rows`, where the server's own error would mislead. */
export function insertFailure(cause: unknown, target: Target, rows: RowGroup): unknown {
  const { columns, values, known } = rows;
  const table = describe(target.table);
  if (numberOf(cause) === BAD_GEOMETRY && known) {
    const names = columns
      .filter((_, at) => isGeometry(known[at]))
      .map(describe)
      .join(' or ');
    return new RowError(`Column ${names} of ${table} cannot be stored: ${messageOf(cause)}`, {
      cause,
    });
  }
  if (target.upsertOn && numberOf(cause) === SUBQUERY_HAS_TWO_ROWS) {
    const clash = 'has a unique value that belongs to a row with another key';
    return new RowError(`A row for ${table} ${clash}.`, { cause });
  }
  // When a counter has run out, MySQL gives each new row its last value again.
  const [, entry = ''] = /'(\d+)'.*'(?:[^']*\.)?PRIMARY'/.exec(String(cause)) ?? [];
  const isCounted = LARGEST.includes(entry) && !values.some((value) => String(value) === entry);
  if (numberOf(cause) !== DUPLICATE_KEY || !isCounted) return cause;
  return new DatabaseError(`The auto_increment key of ${table} has run out, at ${entry}.`, {
    cause,
  });
}
