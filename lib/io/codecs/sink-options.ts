// The options that the file sinks share.
import { option, type OptionsOf } from '../../base/description.js';
import {
  callable,
  distinct,
  either,
  flag,
  matching,
  milliseconds,
  whole,
  type Rule,
} from '../../base/options.js';
import type { HandlerOptions } from '../../strategies/handlers/options.js';
import type { RecordOf } from '../connector/sink.js';

export const appendOptions = {
  append: option(flag, 'Appends to the file instead of replacing it.', {
    defaultInWords: 'on if the source acknowledges or keeps a checkpoint',
    yaml: 'append',
  }),
};

/** A field, several, or a function that gives each folder's name and value, such as `{ day: '2026-03-04' }`. */
export type PartitionBy<T> =
  string | readonly string[] | ((record: T) => Readonly<Record<string, unknown>>);

/** Readers pass over a folder that begins with a dot or an underscore. */
export const partitionNameRule = matching(/^[^._]/, 'a name that begins with neither . nor _');

export const rollingOptions = {
  partitionBy: option(
    either(
      partitionNameRule,
      distinct(partitionNameRule, 'an array of up to 16 such names', 16),
      callable,
    ) as Rule<PartitionBy<never>>,
    'The fields that pick a subfolder for each record, such as `day=2026-03-04`.',
    { yaml: 'partition_by' },
  ),
  rollRows: option(
    whole(1, Number.MAX_SAFE_INTEGER),
    'Starts a new file after the batch that brings a file to this many rows.',
    { yaml: 'roll_rows' },
  ),
  rollBytes: option(
    whole(1, Number.MAX_SAFE_INTEGER),
    'Starts a new file at this stored size. Parquet grows by whole row groups, and gzip by 64 KB of text.',
    { yaml: 'roll_bytes' },
  ),
  rollMs: option(milliseconds(), 'Finishes a file at most this long after its first record.', {
    yaml: 'roll_ms',
  }),
  newFile: option(
    flag,
    'Writes a new file next to the path instead of replacing it. With `partitionBy`, adds to the partitions of an earlier run.',
    {
      yaml: 'new_file',
    },
  ),
};

/** How a sink divides its records among files. */
export interface RollingOptions<T> extends Omit<OptionsOf<typeof rollingOptions>, 'partitionBy'> {
  /** The fields that pick a subfolder for each record, such as `day=2026-03-04`. */
  readonly partitionBy?: PartitionBy<T>;
}

/** Whether these options ask for files beside the path. With `append`, `rollMs` alone does not. */
export const makesSeveral = (options: RollingOptions<never>): boolean =>
  options.newFile === true ||
  (options.partitionBy ?? options.rollRows ?? options.rollBytes) !== undefined;

export const rolls = (options: RollingOptions<never>): boolean =>
  makesSeveral(options) || options.rollMs !== undefined;

/** What a sink for a file or stream takes. It runs one write at a time. */
export interface FileSinkOptions<Batch>
  extends
    HandlerOptions<Batch, RecordOf<Batch>>,
    OptionsOf<typeof appendOptions>,
    RollingOptions<RecordOf<Batch>> {}
