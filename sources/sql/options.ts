import {
  either,
  flag,
  group,
  having,
  milliseconds,
  oneOf,
  required,
  text,
  whole,
  type Rules,
} from '../../lib/base/options.js';
import { retryRules, type RetryOptions } from '../../lib/base/retry.js';
import { streamSourceOptions, type StreamSourceOptions } from '../../lib/io/connector/options.js';
import { checkpointNameRule, type CheckpointStore } from '../sql-checkpoints.js';

export interface IncrementalOptions<Row> {
  /** A selected column whose values rise, such as an id or a time of change. It should be indexed. */
  readonly column: keyof Row & string;
  /** A name in the same database's `checkpointTable`, or a store. Without it, nothing is saved. */
  readonly checkpoint?: string | CheckpointStore;
  /** Keeps looking for new rows, until the run is drained. */
  readonly follow?: boolean;
  /** The wait between two looks. 1,000 by default. */
  readonly pollMs?: number;
  /** Reads a value only this long after first seeing it, for late commits below it. 0 by default. */
  readonly lagMs?: number;
}

export interface ReadSqlOptions<Row> extends StreamSourceOptions {
  /** Rows taken from the database at once. 10,000 by default. */
  readonly fetchSize?: number;
  /** Reads in the order of a rising column, from where the last run stopped. */
  readonly incremental?: IncrementalOptions<Row>;
  /** For outages: about half a minute by default. Unless `incremental`, only until the first rows. */
  readonly retry?: RetryOptions;
  /** The longest wait for a connection or a fetch. 600,000 by default; `null` is off. */
  readonly timeoutMs?: number | null;
  /** A connection that is not clean this long after the end is discarded. 2,000 by default. */
  readonly closeTimeoutMs?: number;
  /** The longest pause while it holds the last free connection. 20,000 by default; `null` is off. */
  readonly maxHoldMs?: number | null;
}

const storeRule = having('an object with load and save', 'load', 'save');

const incrementalRules: Rules<IncrementalOptions<never>> = {
  column: required(text),
  checkpoint: either(checkpointNameRule, storeRule),
  follow: flag,
  pollMs: milliseconds(),
  lagMs: milliseconds(0),
};

export const readSqlRules: Rules<ReadSqlOptions<never>> = {
  ...streamSourceOptions,
  fetchSize: whole(1),
  incremental: group(incrementalRules),
  retry: group(retryRules),
  timeoutMs: either(milliseconds(), oneOf(null)),
  closeTimeoutMs: milliseconds(),
  maxHoldMs: either(milliseconds(), oneOf(null)),
};
