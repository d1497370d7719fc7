import { codeOf, DatabaseError } from '../../sql/errors.js';
import { errors } from '../errors.js';

/** What stands in the way passes by itself, as another reader of the slot does. */
export class NotYetError extends DatabaseError {}

const OBJECT_IN_USE = '55006';

export const isTransient = (error: unknown): boolean =>
  error instanceof NotYetError ||
  codeOf(error) === OBJECT_IN_USE ||
  errors.isTransientOrLate(error);

/** Changes are lost for good. `what` says how. */
export const mustStartOver = (slot: string, what: string): DatabaseError =>
  new DatabaseError(
    `${what} To start over, empty what was made from the slot ${slot}, and run: ` +
      `SELECT pg_drop_replication_slot(slot_name) FROM pg_replication_slots WHERE slot_name = '${slot}'; ` +
      `DROP PUBLICATION IF EXISTS "${slot}";`,
  );
