import type { MonoTypeOperatorFunction } from 'rxjs';
import { SluiceError } from '../lib/base/errors.js';
import { checkOptions, flag, oneOf, type Rules } from '../lib/base/options.js';
import { columnsRule, fieldsOf, rowMaker } from '../lib/io/codecs/columns.js';
import { defused, DELIMITERS, quoted, textOf } from '../lib/io/codecs/csv/cells.js';
import { csvEnding, headerOf } from '../lib/io/codecs/csv/existing.js';
import { fileSinkRules, textSink, type FileSinkOptions } from '../lib/io/files/text-sink.js';
import { FileError } from '../lib/io/locations/file-error.js';
import { placeOf, type FileTarget, type Output } from '../lib/io/locations/location.js';

export interface ToCsvOptions<Batch> extends FileSinkOptions<Batch> {
  /** The header. By default that of the file being added to, or the first record's fields. */
  readonly columns?: readonly string[];
  /** A comma by default. */
  readonly delimiter?: (typeof DELIMITERS)[number];
  /** Puts an apostrophe before a cell that a spreadsheet would run as a formula. On by default. */
  readonly escapeFormulas?: boolean;
}

const rules: Rules<ToCsvOptions<never>> = {
  ...fileSinkRules,
  columns: columnsRule,
  delimiter: oneOf(...DELIMITERS),
  escapeFormulas: flag,
};

/**
 * Writes records as CSV under a header, to a file or stream, and passes a batch on once it is
 * written. A path that ends in `.gz` is zipped. A record with a field that the header lacks fails.
 */
export function toCsv<Batch>(
  target: FileTarget,
  options: ToCsvOptions<NoInfer<Batch>> = {},
): MonoTypeOperatorFunction<Batch> {
  const place = placeOf('toCsv', target);
  checkOptions('toCsv', options, rules);
  const { name = 'toCsv', delimiter = ',', escapeFormulas = true } = options;
  const guarded = escapeFormulas ? defused : (text: string) => text;
  const cellOf = (value: unknown): string => quoted(guarded(textOf(value)));
  const lineOf = (row: readonly unknown[]): string =>
    `${row.map(cellOf).join(delimiter) || '""'}\n`;

  // Like the output, these belong to the operator: a second subscription goes on under one header.
  let columns = options.columns;
  let hasHeader: boolean | undefined;

  async function findHeader(output: Output, names: readonly string[]): Promise<boolean> {
    const hasContent = await output.open();
    if (!hasContent || typeof place !== 'string') return hasContent;
    const nameOf = new Map(names.map((each) => [guarded(each), each]));
    const header = (await headerOf(place, delimiter))?.map((cell) => nameOf.get(cell) ?? cell);
    const lacking = header && options.columns?.find((each) => !header.includes(each));
    if (lacking !== undefined) {
      const problem = `the header lacks the column '${lacking}'. Check columns and delimiter, or write a new file.`;
      throw new FileError(place, 1, problem);
    }
    columns = header ?? columns;
    return header !== undefined;
  }

  async function write(output: Output, records: readonly unknown[]): Promise<void> {
    const names = columns ?? (records.length > 0 ? namesIn(records[0], name) : []);
    // Opening would empty a file that is to be replaced, so that waits until there is text for it.
    hasHeader ??= options.append ? await findHeader(output, names) : false;
    const header = columns ?? names;
    const rowOf = rowMaker(header, name);
    let text = hasHeader || header.length === 0 ? '' : lineOf(header);
    for (const record of records) text += lineOf(rowOf(record));
    const writing = output.write(Buffer.from(text));
    if (header.length === 0) return writing;

    // Set at once, since after an abort or a timeout the next write may begin before this one ends.
    const hadHeader = hasHeader;
    [columns, hasHeader] = [header, true];
    await writing.catch((error: unknown) => {
      hasHeader = hadHeader;
      throw error;
    });
  }

  return textSink('toCsv', place, options, { write, ending: csvEnding(delimiter) });
}

function namesIn(record: unknown, sink: string): string[] {
  const names = Object.keys(fieldsOf(record, sink));
  if (names.length > 0) return names;
  throw new SluiceError(
    `${sink}: the first record has no fields to make a header of. Set columns.`,
  );
}
