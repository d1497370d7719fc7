import { option, settingsOf, type OptionsOf, type SettingsOf } from '../../../base/description.js';
import {
  callable,
  checkArgument,
  either,
  flag,
  matching,
  oneOf,
  whole,
} from '../../../base/options.js';
import { columnsRule } from '../columns.js';
import { decodeOption, fileSourceOptions, textOptions } from '../options.js';

export const DELIMITERS = [',', ';', '\t', '|'] as const;

/** A row's cells, by the names of their columns. */
export type CsvRecord<Column extends string = string> = Record<Column, string>;

export const nullTextRule = matching(
  /^(?!')[^",;\t|\r\n]*$/,
  'text without a quote, a delimiter or a line end',
);

export const readCsvOptions = {
  decode: decodeOption,
  columns: option(
    columnsRule,
    'Column names for a file without a header. To replace a header, also set `skipLines` to 1.',
    { yaml: 'fields' },
  ),
  skipRows: option(whole(0), 'How many rows to skip after the header, including bad rows.', {
    default: 0,
    yaml: 'skip',
  }),
  skipLines: option(whole(0), 'How many lines to skip at the top, such as a title.', {
    default: 0,
    yaml: 'skip_lines',
  }),
  delimiter: option(
    matching(/^[^\r\n"\uFEFF]+$/, 'text without a line end or a double quote'),
    'The cell separator: any text without a line end or a double quote.',
    {
      defaultInWords: 'a comma, semicolon, tab or bar: whichever fits the first rows',
      yaml: 'delimiter',
    },
  ),
  quote: option(
    either(matching(/^\S$/, 'one visible character'), oneOf(null)),
    'The quote character. With `null`, quotes are ordinary text.',
    { default: '"', yaml: 'quotechar' },
  ),
  nullText: option(
    nullTextRule,
    "Reads a cell with this text, such as `'NULL'` or `''`, as `null`.",
    {
      yaml: 'null_text',
    },
  ),
  escapeFormulas: option(flag, 'Removes the apostrophe that escapes a spreadsheet formula.', {
    default: true,
    yaml: 'escape_formulas',
  }),
  ...textOptions,
  padShortRows: option(
    either(flag, oneOf('null')),
    "Pads short rows with empty strings, or with nulls if set to `'null'`.",
    { default: false },
  ),
  onHeader: option(callable, 'Receives the column names, and is awaited before the first record.'),
  ...fileSourceOptions,
};

export interface ReadCsvOptions<Column extends string = string> extends OptionsOf<
  typeof readCsvOptions
> {
  readonly columns?: readonly Column[];
  readonly padShortRows?: boolean;
  /** With it, a value may be `null`. */
  readonly nullText?: undefined;
  readonly onHeader?: (names: string[]) => unknown;
}

/** With these, a value may be `null`. */
export type NullPadding<Column extends string = string> = Omit<
  ReadCsvOptions<Column>,
  'padShortRows' | 'nullText'
> & {
  /** With `'null'`, fills a row that has too few cells with `null`. */
  readonly padShortRows?: boolean | 'null';
  /** A cell with this text gives `null`. */
  readonly nullText?: string;
};

export type CsvSettings = SettingsOf<typeof readCsvOptions, ReadCsvOptions | NullPadding>;

/** Checks the options, and fills in the defaults. */
export function csvSettings(kind: string, options: ReadCsvOptions | NullPadding): CsvSettings {
  const settings = settingsOf(kind, options, readCsvOptions);
  checkQuote(kind, settings);
  return settings;
}

export function checkQuote(kind: string, settings: Pick<CsvSettings, 'quote' | 'delimiter'>): void {
  const { quote, delimiter } = settings;
  checkArgument(kind, 'quote', quote, {
    takes: 'a character that is not in the delimiter',
    accepts: () => quote === null || !delimiter?.includes(quote),
  });
}
