import type { Observable } from 'rxjs';
import { settingsOf } from '../lib/base/description.js';
import type { CodecInput } from '../lib/io/codecs/codec.js';
import { contentOf } from '../lib/io/codecs/gzip.js';
import { decodeParquet } from '../lib/io/codecs/parquet/codec.js';
import {
  readParquetOptions,
  type ParquetRecord,
  type ReadParquetOptions,
} from '../lib/io/codecs/parquet/options.js';
import type { Decoded } from '../lib/io/codecs/options.js';
import { fileSource, type FileInput } from '../lib/io/files/file-source.js';
import { filesAt } from '../lib/io/files/path-series.js';
import { isPath, PathLocation } from '../lib/io/locations/path.js';

/**
 * Reads a Parquet file on demand, a row group at a time, in batches of `batchSize` records.
 * A 64-bit integer is a bigint, a decimal an exact string, and a date or timestamp a `Date`,
 * which sinks write with all its digits. A path with no file stands for the series beside it.
 *
 * It holds the chosen columns of one row group. A stream is first copied to a temporary file.
 */
export function readParquet<T, Column extends string = string>(
  input: FileInput,
  options: Omit<ReadParquetOptions<Column>, 'decode'> & Decoded<ParquetRecord<Column>, T>,
): Observable<T[]>;
export function readParquet<Column extends string = string>(
  input: FileInput,
  options?: ReadParquetOptions<Column>,
): Observable<ParquetRecord<Column>[]>;
export function readParquet(
  input: FileInput,
  options: ReadParquetOptions = {},
): Observable<unknown[]> {
  const settings = settingsOf('readParquet', options, readParquetOptions);
  // Progress goes by rows, since the bytes are not read in order.
  const forSource = { ...settings, flushMs: null, onProgress: undefined };
  const path = isPath(input) ? new PathLocation(input).name : undefined;
  return fileSource('readParquet', input, forSource, {
    decode: (file) =>
      path === undefined ? decodeParquet(file, settings) : decodeAll(path, file, settings),
    remake: settings.decode,
  });
}

async function* decodeAll(
  path: string,
  input: CodecInput,
  settings: Parameters<typeof decodeParquet>[1],
): AsyncGenerator<ParquetRecord[]> {
  const files = await filesAt(path);
  for (const [at, file] of files.entries()) {
    const content = file === path ? input : { ...input, ...contentOf(new PathLocation(file)) };
    const onProgress = (share: number) => settings.onProgress?.((at + share) / files.length);
    yield* decodeParquet(content, { ...settings, onProgress });
  }
}
