import type { Observable } from 'rxjs';
import { checkArgument, oneOf } from '../lib/base/options.js';
import type { CsvRecord, ReadCsvOptions } from '../lib/io/codecs/csv/options.js';
import { csvSource } from './csv.js';
import { jsonLinesSource, type ReadJsonLinesOptions } from './json-lines.js';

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
  return format === 'csv'
    ? csvSource('readStdin', input, rest)
    : jsonLinesSource('readStdin', input, rest);
}
