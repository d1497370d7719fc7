import { option, type OptionsOf } from '../../../base/description.js';
import { flag, whole } from '../../../base/options.js';
import { batchSourceOptions } from '../../connector/options.js';
import { columnsRule } from '../columns.js';
import { decodeOption, fileSourceOptions, resumeOption } from '../options.js';
import { MEGABYTE } from '../record-size.js';

/** A row's values, by the names of their columns. */
export type ParquetRecord<Column extends string = string> = Record<Column, unknown>;

export const readParquetOptions = {
  decode: decodeOption,
  columns: option(columnsRule, 'The top-level columns to read. The rest are not fetched.', {
    defaultInWords: 'all',
    yaml: 'columns',
  }),
  binaryAsText: option(
    flag,
    'Reads binary columns as UTF-8, for files that do not mark their text.',
    {
      default: false,
      yaml: 'binary_as_text',
    },
  ),
  maxRowGroupBytes: option(
    whole(1, Number.MAX_SAFE_INTEGER),
    'The largest row group allowed, counting the selected columns uncompressed and each value as at least 8 bytes.',
    { default: 1024 * MEGABYTE, yaml: 'max_row_group_bytes' },
  ),
  onProgress: fileSourceOptions.onProgress,
  onResume: resumeOption,
  onError: fileSourceOptions.onError,
  ...batchSourceOptions,
};

export interface ReadParquetOptions<Column extends string = string> extends OptionsOf<
  typeof readParquetOptions
> {
  readonly columns?: readonly Column[];
}
