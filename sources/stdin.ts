import type { Observable } from 'rxjs';
import { settingsOf } from '../lib/base/description.js';
import { checkArgument, oneOf } from '../lib/base/options.js';
import { csvSettings, type CsvRecord, type ReadCsvOptions } from '../lib/io/codecs/csv/options.js';
import {
  readJsonLinesOptions,
  type ReadJsonLinesOptions,
} from '../lib/io/codecs/json-lines/options.js';
import type { Decoded } from '../lib/io/codecs/options.js';
import { fileSource } from '../lib/io/files/file-source.js';
import { csvFormat, jsonLinesFormat } from '../lib/io/files/formats.js';

type AsJsonLines<T> = ReadJsonLinesOptions<T> & { readonly format?: 'json-lines' };
type AsCsv<Column extends string> = ReadCsvOptions<Column> & { readonly format: 'csv' };

/**
 * Reads standard input on demand: as `readJsonLines` does, or with `format: 'csv'` as `readCsv` does.
 * It can be subscribed to once, and closes standard input when it ends.
 */
export function readStdin<T = unknown>(options?: AsJsonLines<T>): Observable<T[]>;
export function readStdin<T, Column extends string = string>(
  options: Omit<AsCsv<Column>, 'decode'> & Decoded<CsvRecord<Column>, T>,
): Observable<T[]>;
export function readStdin<Column extends string = string>(
  options: AsCsv<Column>,
): Observable<CsvRecord<Column>[]>;
export function readStdin(
  options: AsJsonLines<unknown> | AsCsv<string> = {},
): Observable<unknown[]> {
  const { format = 'json-lines', ...rest } = options;
  checkArgument('readStdin', 'format', format, oneOf('json-lines', 'csv'));
  const input = () => process.stdin;
  if (format === 'csv') {
    const settings = csvSettings('readStdin', rest);
    return fileSource('readStdin', input, settings, csvFormat(settings));
  }
  const settings = settingsOf('readStdin', rest as ReadJsonLinesOptions, readJsonLinesOptions);
  return fileSource('readStdin', input, settings, jsonLinesFormat(settings));
}
