import type { Observable } from 'rxjs';
import { Header } from '../lib/io/codecs/csv/header.js';
import { LayoutFinder } from '../lib/io/codecs/csv/layout.js';
import {
  csvSettings,
  type CsvRecord,
  type CsvSettings,
  type NullPadding,
  type ReadCsvOptions,
} from '../lib/io/codecs/csv/options.js';
import type { Row } from '../lib/io/codecs/csv/row-splitter.js';
import { tooLarge } from '../lib/io/codecs/record-size.js';
import { decode } from '../lib/io/codecs/text.js';
import { fileSource, type FileInput, type Pass } from '../lib/io/files/file-source.js';
import { FileError } from '../lib/io/locations/file-error.js';

/** Of the records that are made at one go. Padding makes short rows far larger than their text. */
const MOST_CELLS = 100_000;

type Padded<Column extends string = string> = Record<Column, string | null>;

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
): Observable<Padded<Column>[]>;
export function readCsv(
  input: FileInput,
  options: ReadCsvOptions | NullPadding = {},
): Observable<Padded[]> {
  return csvSource('readCsv', input, options);
}

/** `kind` is the function that the user called, for errors and stats. */
export function csvSource(
  kind: string,
  input: FileInput,
  options: ReadCsvOptions | NullPadding,
): Observable<Padded[]> {
  const settings = csvSettings(kind, options);
  return fileSource(kind, input, settings, (pass) => recordsOf(pass, settings));
}

async function* rowsOf({ chunks, file }: Pass, settings: CsvSettings): AsyncGenerator<Row[]> {
  const layout = new LayoutFinder(file, settings);
  const refuse = (problem: string): Error => new FileError(file, layout.lastLine, problem);
  for await (const text of decode(chunks, settings.encoding, refuse)) yield layout.push(text);
  yield layout.end();
}

async function* recordsOf(pass: Pass, settings: CsvSettings): AsyncGenerator<Padded[]> {
  const { file, divert } = pass;
  const padsWithNull = settings.padShortRows === 'null';
  let { skipRows = 0 } = settings;
  let header = settings.columns && new Header(settings.columns, settings);
  if (header) await settings.onHeader?.([...header.names]);
  for await (const rows of rowsOf(pass, settings)) {
    let records: Padded[] = [];
    for (const row of rows) {
      if (skipRows > 0 && header && row.fault !== 'size') {
        skipRows--;
        continue;
      }
      const problem = row.fault ? explain(row.fault, settings) : header?.problemWith(row.cells);
      if (problem !== undefined) {
        // Yielding first also lets a run that has ended stop here, before `onError` is called.
        yield records;
        records = [];
        const { line, lastLine, source } = row;
        const error = new FileError(file, line, problem);
        if (!header || row.fault === 'size') throw error;
        const text = source.textOf(line, lastLine);
        await divert({ line, text }, error, settings.onError);
      } else if (header) {
        const hasNulls = padsWithNull && row.cells.length < header.names.length;
        records.push(hasNulls ? header.paddedWithNulls(row.cells) : header.recordOf(row.cells));
        if (records.length * header.names.length < MOST_CELLS) continue;
        yield records;
        records = [];
      } else {
        header = Header.from(row, file, settings);
        await settings.onHeader?.([...header.names]);
      }
    }
    yield records;
  }
}

function explain(fault: Row['fault'], { maxRecordBytes }: CsvSettings): string {
  return fault === 'size'
    ? tooLarge(maxRecordBytes, 'an unclosed quote')
    : 'a quote is not closed at the end of its cell. Close it, and double any quote inside. ' +
        'If quotes are ordinary text in this file, set quote: null.';
}
