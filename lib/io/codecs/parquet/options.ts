import { option, type OptionsOf } from '../../../base/description.js';
import { flag, whole } from '../../../base/options.js';
import { batchSourceOptions } from '../../connector/options.js';
import { columnsRule } from '../columns.js';
import { decodeOption, fileSourceOptions, progressRule, resumeOption } from '../options.js';
import { MEGABYTE } from '../record-size.js';

/** A row's values, by the names of their columns. */
export type ParquetRecord<Column extends string = string> = Record<Column, unknown>;

export const readParquetOptions = {
  decode: decodeOption,
  columns: option(columnsRule, 'The top-level columns to read. No other is fetched or decoded.', {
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
    'A file is refused if the chosen columns of a row group are larger, uncompressed. A value counts as at least 8 bytes.',
    { default: 1024 * MEGABYTE, yaml: 'max_row_group_bytes' },
  ),
  onProgress: option(progressRule, 'Gets the share of the rows that is read, from 0 to 1.'),
  onResume: resumeOption,
  onError: { ...fileSourceOptions.onError, means: 'What to do with a row that `decode` fails on.' },
  ...batchSourceOptions,
};

export interface ReadParquetOptions<Column extends string = string> extends OptionsOf<
  typeof readParquetOptions
> {
  readonly columns?: readonly Column[];
}
