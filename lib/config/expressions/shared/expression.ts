import type { JobRecord } from '../../records/record.js';

/**
 * What an expression asks of a record, where a gap would send a request that nobody meant.
 * With `'fields'`, the record must have each field for which the expression has no fallback.
 * With `'parts'`, each value that is joined to others must be one segment of a path.
 */
export type Demand = 'fields' | 'parts';

export interface Expression {
  /** Throws if the record makes it fail. For many records, `all` is faster. */
  readonly one: (record: JobRecord) => unknown;
  /** Has a `Rejection` in the place of each record that failed. */
  readonly all: (records: readonly JobRecord[]) => unknown[];
}
