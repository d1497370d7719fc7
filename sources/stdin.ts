import type { Observable } from 'rxjs';
import { settingsOf } from '../lib/base/description.js';
import { checkArgument, oneOf } from '../lib/base/options.js';
import { decodeCsv } from '../lib/io/codecs/csv/decode.js';
import { csvSettings, type CsvRecord, type ReadCsvOptions } from '../lib/io/codecs/csv/options.js';
import { decodeJsonLines } from '../lib/io/codecs/json-lines/codec.js';
import {
  readJsonLinesOptions,
  type ReadJsonLinesOptions,
} from '../lib/io/codecs/json-lines/options.js';
import { fileSource } from '../lib/io/files/file-source.js';

type AsJsonLines<T> = ReadJsonLinesOptions<T> & { readonly format?: 'json-lines' };
type AsCsv<Column extends string> = ReadCsvOptions<Column> & { readonly format: 'csv' };

/**
 * Reads standard input on demand: as `readJsonLines` does, or with `format: 'csv'` as `readCsv` does.
 * It can be subscribed to once, and closes standard input when it ends.
 */
export function readStdin<T = unknown>(options?: AsJsonLines<T>): Observable<T[]>;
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
    return fileSource('readStdin', input, settings, (file) => decodeCsv(file, settings));
  }
  const settings = settingsOf('readStdin', rest as ReadJsonLinesOptions, readJsonLinesOptions);
  return fileSource('readStdin', input, settings, (file) => decodeJsonLines(file, settings));
}
