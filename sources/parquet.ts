import type { Observable } from 'rxjs';
import { settingsOf } from '../lib/base/description.js';
import { decodeParquet } from '../lib/io/codecs/parquet/codec.js';
import {
  readParquetOptions,
  type ParquetRecord,
  type ReadParquetOptions,
} from '../lib/io/codecs/parquet/options.js';
import { fileSource, type FileInput } from '../lib/io/files/file-source.js';

/**
 * Reads a Parquet file on demand, a row group at a time, in batches of `batchSize` records.
 * A 64-bit integer is a bigint, a decimal an exact string, and a date or timestamp a `Date`,
 * which sinks write with all its digits.
 *
 * It holds the chosen columns of one row group. A stream is first copied to a temporary file.
 */
export function readParquet<Column extends string = string>(
  input: FileInput,
  options: ReadParquetOptions<Column> = {},
): Observable<ParquetRecord<Column>[]> {
  const settings = settingsOf('readParquet', options, readParquetOptions);
  // Progress goes by rows, since the bytes are not read in order.
  const forSource = { ...settings, flushMs: null, onProgress: undefined };
  return fileSource('readParquet', input, forSource, (file) => decodeParquet(file, settings));
}
