import type { Observable } from 'rxjs';
import { checkOptions } from '../lib/base/options.js';
import {
  rules,
  type ParquetRecord,
  type ReadParquetOptions,
} from '../lib/io/codecs/parquet/options.js';
import { fileSource, type FileInput } from '../lib/io/files/file-source.js';

/**
 * Reads a Parquet file on demand, a row group at a time, in batches of `batchSize` records.
 * A 64-bit integer is a bigint, a decimal an exact string, and a date or timestamp a `Date`.
 *
 * It holds the chosen columns of one row group. A stream is first copied to a temporary file.
 */
export function readParquet<Column extends string = string>(
  input: FileInput,
  options: ReadParquetOptions<Column> = {},
): Observable<ParquetRecord<Column>[]> {
  checkOptions<ReadParquetOptions>('readParquet', options, rules);
  // Progress goes by rows, since the bytes are not read in order.
  const settings = { ...options, flushMs: null, onProgress: undefined };
  return fileSource('readParquet', input, settings, async function* (pass) {
    const { recordsOf } = await import('../lib/io/codecs/parquet/row-groups.js');
    yield* recordsOf(pass, options);
  });
}
