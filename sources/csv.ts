import type { Observable } from 'rxjs';
import {
  csvSettings,
  type CsvRecord,
  type NullPadding,
  type ReadCsvOptions,
} from '../lib/io/codecs/csv/options.js';
import type { Decoded } from '../lib/io/codecs/options.js';
import { fileSource, type FileInput } from '../lib/io/files/file-source.js';
import { csvFormat } from '../lib/io/files/formats.js';

/**
 * Reads a CSV file or stream on demand, in batches of `batchSize` records whose values are strings.
 * A path that ends in `.gz` is unzipped. What cannot be read gives a `FileError` with its line.
 *
 * It holds the batch being filled and about a megabyte of the file, or one record if that is larger.
 */
export function readCsv<T, Column extends string = string>(
  input: FileInput,
  options: Omit<ReadCsvOptions<Column>, 'decode'> & Decoded<CsvRecord<Column>, T>,
): Observable<T[]>;
export function readCsv<T, Column extends string = string>(
  input: FileInput,
  // eslint-disable-next-line @typescript-eslint/unified-signatures -- a union would leave the row untyped.
  options: Omit<NullPadding<Column>, 'decode'> & Decoded<Record<Column, string | null>, T>,
): Observable<T[]>;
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
  return fileSource('readCsv', input, settings, csvFormat(settings));
}
