import { KEYS, optionName } from '../../../base/description.js';
import { describe } from '../../../base/options.js';
import { FileError } from '../../locations/file-error.js';
import { blankRecord } from '../columns.js';
import type { CsvRecord, CsvSettings } from './options.js';
import { filledWidth } from './title.js';

type Names = readonly string[] & Record<0 | 1 | 2 | 3 | 4 | 5 | 6 | 7, string>;

const count = (cells: number): string => `${cells} ${cells === 1 ? 'cell' : 'cells'}`;

/** V8's own copy of a name. Only with that one is an assignment fast. */
const asKey = (name: string): string => Object.keys({ [name]: 0 })[0] as string;

/** A file's columns. It tells which rows match them, and makes records of those. */
export class Header {
  readonly names: readonly string[];
  /** With the unnamed columns at the end, which must stay empty. */
  readonly #width: number;
  readonly #settings: CsvSettings;
  readonly #blank: CsvRecord;

  constructor(cells: readonly string[], settings: CsvSettings) {
    this.names = cells.slice(0, filledWidth(cells)).map(asKey);
    this.#width = cells.length;
    this.#settings = settings;
    this.#blank = blankRecord(this.names, '');
  }

  static from(cells: readonly string[], line: number, file: string, settings: CsvSettings): Header {
    const header = new Header(cells, settings);
    const problem = problemWithNames(header.names, settings);
    if (problem) throw new FileError(file, line, problem);
    return header;
  }

  /** Why these cells make no record, if they do not. */
  problemWith(cells: readonly string[]): string | undefined {
    const { length } = this.names;
    if (cells.length < length && !this.#settings.padShortRows) {
      return `${this.#mismatch(cells)} Add the missing cells, or set padShortRows: true.`;
    }
    if (cells.length > length && (cells.length > this.#width || filledWidth(cells) > length)) {
      const skipLines = optionName(this.#settings, 'skipLines');
      const cure = length === 1 ? `pass over a title with ${skipLines}` : 'name every column';
      return `${this.#mismatch(cells)} Quote a cell that holds the delimiter, or ${cure}.`;
    }
    if (!this.#isRepeatedIn(cells)) return undefined;
    // A job file has no onError.
    const cure =
      optionName(this.#settings, 'skipRows') + (KEYS in this.#settings ? '' : ' or onError');
    return `this row repeats the header. Remove it, or leave it out with ${cure}.`;
  }

  recordOf(cells: readonly string[]): CsvRecord {
    const names = this.names as Names;
    const record = { ...this.#blank };
    // V8 makes an assignment fast for one name only, so the first columns each have their own.
    if (names.length > 0) record[names[0]] = cells[0] ?? '';
    if (names.length > 1) record[names[1]] = cells[1] ?? '';
    if (names.length > 2) record[names[2]] = cells[2] ?? '';
    if (names.length > 3) record[names[3]] = cells[3] ?? '';
    if (names.length > 4) record[names[4]] = cells[4] ?? '';
    if (names.length > 5) record[names[5]] = cells[5] ?? '';
    if (names.length > 6) record[names[6]] = cells[6] ?? '';
    if (names.length > 7) record[names[7]] = cells[7] ?? '';
    for (let column = 8; column < names.length; column++) {
      record[names[column] as string] = cells[column] ?? '';
    }
    return record;
  }

  /** For a row that has cells which stand for null, or lacks some. `written` are the file's own. */
  withNulls(cells: readonly string[], written: readonly string[]): Record<string, string | null> {
    const { nullText, padShortRows } = this.#settings;
    const record: Record<string, string | null> = this.recordOf(cells);
    this.names.forEach((name, column) => {
      const isNull =
        column < written.length ? written[column] === nullText : padShortRows === 'null';
      if (isNull) record[name] = null;
    });
    return record;
  }

  #mismatch(cells: readonly string[]): string {
    const owner = this.#settings.columns ? optionName(this.#settings, 'columns') : 'the header';
    return `this row has ${count(cells.length)}, but ${owner} names ${this.names.length}.`;
  }

  // In a single column, a value may well equal the name. A joined file keeps its byte order mark.
  #isRepeatedIn(cells: readonly string[]): boolean {
    const names = this.names;
    if (names.length < 2 || cells[1] !== names[1]) return false;
    const first = cells[0]?.replace(/^\uFEFF"(.*)"$|^\uFEFF/, '$1');
    return names.every((name, column) => name === (column === 0 ? first : cells[column]));
  }
}

function problemWithNames(names: readonly string[], settings: CsvSettings): string | undefined {
  const columnOf = new Map<string, number>();
  for (const [index, name] of names.entries()) {
    if (name.includes('\0')) {
      return "this is not plain text. Save the file as CSV in UTF-8, or set encoding, such as 'utf-16le'.";
    }
    const earlier = columnOf.get(name);
    if (earlier !== undefined) {
      const clash = name === '' ? 'have no name' : `are both named ${describe(name)}`;
      const cure = `set ${optionName(settings, 'columns')} and skip the header with ${optionName(settings, 'skipLines')}`;
      return `columns ${earlier} and ${index + 1} ${clash}. Rename one, or ${cure}.`;
    }
    columnOf.set(name, index + 1);
  }
  return undefined;
}
