import type { Observable } from 'rxjs';
import { decodeCsv } from '../lib/io/codecs/csv/decode.js';
import {
  csvSettings,
  type CsvRecord,
  type NullPadding,
  type ReadCsvOptions,
} from '../lib/io/codecs/csv/options.js';
import { fileSource, type FileInput } from '../lib/io/files/file-source.js';

/**
 * Reads a CSV file or stream on demand, in batches of `batchSize` records whose values are strings.
 * A path that ends in `.gz` is unzipped. What cannot be read gives a `FileError` with its line.
 *
 * It holds the batch being filled and about a megabyte of the file, or one record if that is larger.
 */
export function readCsv<Column extends string = string>(
  input: FileInput,
  options?: ReadCsvOptions<Column>,
): Observable<CsvRecord<Column>[]>;
export function readCsv<Column extends string = string>(
  input: FileInput,
  options: NullPadding<Column>,
): Observable<Record<Column, string | null>[]>;
export function readCsv(
  input: FileInput,
  options: ReadCsvOptions | NullPadding = {},
): Observable<unknown[]> {
  const settings = csvSettings('readCsv', options);
  return fileSource('readCsv', input, settings, (file) => decodeCsv(file, settings));
}
