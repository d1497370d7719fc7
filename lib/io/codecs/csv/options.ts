import {
  callable,
  checkArgument,
  checkOptions,
  either,
  flag,
  oneOf,
  whole,
  type Rule,
  type Rules,
} from '../../../base/options.js';
import { onErrorRule, type OnError } from '../../../kernel/flow/on-error.js';
import { streamSourceOptions, type StreamSourceOptions } from '../../connector/options.js';
import type { BadRow } from '../../files/bad-row.js';
import type { ProgressOptions } from '../../files/file-source.js';
import { columnsRule } from '../columns.js';
import { MAX_RECORD_BYTES, recordBytesRule } from '../record-size.js';
import { encodingRule } from '../text.js';

/** A row's cells, by the names of their columns. */
export type CsvRecord<Column extends string = string> = Record<Column, string>;

export interface ReadCsvOptions<Column extends string = string>
  extends StreamSourceOptions, ProgressOptions {
  /** Any name that `TextDecoder` knows. `'utf-8'` by default. */
  readonly encoding?: string;
  /** By default a comma, semicolon, tab or bar: whichever fits the first rows. */
  readonly delimiter?: string;
  /** `'"'` by default. With `null`, quotes are ordinary text. */
  readonly quote?: string | null;
  /** The names for a file without a header. To replace a header, add `skipLines: 1`. */
  readonly columns?: readonly Column[];
  /** How many lines to pass over at the top, such as a title. */
  readonly skipLines?: number;
  /** How many rows to drop after the header, whether they are good or bad. */
  readonly skipRows?: number;
  /** Fills a row that has too few cells with empty strings. By default it is a bad row. */
  readonly padShortRows?: boolean;
  /** A larger record fails the run, whatever `onError` says. 16 MB by default. */
  readonly maxRecordBytes?: number;
  /** Gets the columns' names, in their order, and is awaited before the first record. */
  readonly onHeader?: (names: string[]) => unknown;
  /** What becomes of a bad row. `'skip'` reports each as a process warning. */
  readonly onError?: OnError<BadRow>;
}

/** With these, a value may be `null`. */
export type NullPadding<Column extends string = string> = Omit<
  ReadCsvOptions<Column>,
  'padShortRows'
> & {
  /** Fills a row that has too few cells with `null`. */
  readonly padShortRows: 'null';
};

type Defaulted = 'name' | 'encoding' | 'quote' | 'skipLines' | 'maxRecordBytes';

export type CsvSettings = (ReadCsvOptions | NullPadding) &
  Required<Pick<ReadCsvOptions, Defaulted>>;

const matching = (pattern: RegExp, takes: string): Rule => ({
  takes,
  accepts: (value) => typeof value === 'string' && pattern.test(value),
});

const rules: Rules<ReadCsvOptions> = {
  ...streamSourceOptions,
  encoding: encodingRule,
  delimiter: matching(/^[^\r\n"\uFEFF]+$/, 'text without a line end or a double quote'),
  quote: either(matching(/^\S$/, 'one visible character'), oneOf(null)),
  columns: columnsRule,
  skipLines: whole(0),
  skipRows: whole(0),
  padShortRows: either(flag, oneOf('null')),
  maxRecordBytes: recordBytesRule,
  onHeader: callable,
  onProgress: callable,
  onError: onErrorRule,
};

/** Checks the options, and fills in the defaults. */
export function csvSettings(kind: string, options: ReadCsvOptions | NullPadding): CsvSettings {
  checkOptions<ReadCsvOptions | NullPadding>(kind, options, rules);
  const { name = kind, encoding = 'utf-8', quote = '"', skipLines = 0 } = options;
  const { delimiter, maxRecordBytes = MAX_RECORD_BYTES } = options;
  checkArgument(kind, 'quote', quote, {
    takes: 'a character that is not in the delimiter',
    accepts: () => quote === null || !delimiter?.includes(quote),
  });
  return { ...options, name, encoding, quote, skipLines, maxRecordBytes };
}
