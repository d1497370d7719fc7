import { callable, flag, whole, type Rules } from '../../../base/options.js';
import { batchSourceOptions, type BatchSourceOptions } from '../../connector/options.js';
import type { ProgressOptions } from '../../files/file-source.js';
import { columnsRule } from '../columns.js';

/** A row's values, by the names of their columns. */
export type ParquetRecord<Column extends string = string> = Record<Column, unknown>;

export interface ReadParquetOptions<Column extends string = string>
  extends BatchSourceOptions, ProgressOptions {
  /** The top-level columns to read. No other is fetched or decoded. All by default. */
  readonly columns?: readonly Column[];
  /** Reads binary columns as UTF-8, for old files that do not mark their text. */
  readonly binaryAsText?: boolean;
  /** A row group whose chosen columns are larger, uncompressed, is refused. 1 GB by default. */
  readonly maxRowGroupBytes?: number;
}

export const rules: Rules<ReadParquetOptions> = {
  ...batchSourceOptions,
  columns: columnsRule,
  binaryAsText: flag,
  onProgress: callable,
  maxRowGroupBytes: whole(1, Number.MAX_SAFE_INTEGER),
};
