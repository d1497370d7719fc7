import type { JobRecord } from '../../records/record.js';

export interface Expression {
  /** Throws if the record makes it fail. For many records, `all` is faster. */
  readonly one: (record: JobRecord) => unknown;
  /** Has a `Rejection` in the place of each record that failed. */
  readonly all: (records: readonly JobRecord[]) => unknown[];
}
