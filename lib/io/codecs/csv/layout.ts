import { describe } from '../../../base/options.js';
import { FileError } from '../../locations/file-error.js';
import type { CsvSettings } from './options.js';
import { isBlank, RowSplitter, type Row } from './row-splitter.js';

const DELIMITERS = [',', ';', '\t', '|'];

/** How many rows are looked at when the first two do not settle the layout. */
const SAMPLE_ROWS = 10;

/** Each character that can complete a row stands alone: a line end, and what follows a return. */
const PIECES = /[\r\n]|(?<=^|\r)[^]|[^\r\n]+/g;

/** The start of the file, as it reads with one delimiter. */
interface Reading {
  readonly splitter: RowSplitter;
  rows: Row[];
  /** The text that came after its sample was complete. */
  unread: string;
}

const isComplete = ({ rows }: Reading): boolean =>
  rows.length >= SAMPLE_ROWS || rows.at(-1)?.fault === 'size';

/** The width of a row without the empty cells at its end, which spreadsheets add. */
export const filledWidth = (cells: readonly string[] = []): number =>
  cells.findLastIndex((cell) => !isBlank(cell)) + 1;

/**
 * Splits a file into rows, once its first rows have shown the delimiter and that no title stands
 * above the header. They are judged line by line, so the size of the chunks has no say.
 */
export class LayoutFinder {
  readonly #file: string;
  readonly #columns: readonly string[] | undefined;
  readonly #readings: Reading[];
  #chosen: RowSplitter | undefined;

  constructor(file: string, settings: CsvSettings) {
    const { delimiter, quote, columns } = settings;
    const delimiters = delimiter ? [delimiter] : DELIMITERS.filter((each) => each !== quote);
    this.#file = file;
    this.#columns = columns;
    this.#readings = delimiters.map((each) => ({
      splitter: new RowSplitter(each, settings),
      rows: [],
      unread: '',
    }));
  }

  /** The line that the text so far ends on. */
  get lastLine(): number {
    const splitter = this.#chosen ?? this.#readings.find(({ unread }) => unread === '')?.splitter;
    return splitter?.lastLine ?? 1;
  }

  push(text: string): Row[] {
    if (this.#chosen) return this.#chosen.push(text);
    for (const { 0: piece, index } of text.matchAll(PIECES)) {
      for (const reading of this.#readings) {
        if (isComplete(reading)) reading.unread += piece;
        else for (const row of reading.splitter.push(piece)) reading.rows.push(row);
      }
      if (this.#hasSeenEnough())
        return this.#choose().concat(this.push(text.slice(index + piece.length)));
    }
    return [];
  }

  end(): Row[] {
    if (this.#chosen) return this.#chosen.end();
    for (const reading of this.#readings) {
      if (!isComplete(reading)) reading.rows = reading.rows.concat(reading.splitter.end());
    }
    return this.#choose().concat(this.end());
  }

  #hasSeenEnough(): boolean {
    return this.#readings.some((each) => this.#fits(each)) || this.#readings.every(isComplete);
  }

  /** Whether the first record has a cell for each column, and no more. */
  #fits({ rows: [first, second] }: Reading): boolean {
    if (this.#columns) return first?.cells.length === this.#columns.length;
    if (!first || first.cells.length !== second?.cells.length) return false;
    const named = filledWidth(first.cells);
    // One column is also how a title looks, or a table with another delimiter.
    return named >= filledWidth(second.cells) && (named > 1 || this.#readings.length === 1);
  }

  #choose(): Row[] {
    const fitting = this.#readings.filter((each) => this.#fits(each));
    if (fitting.length === 0 && !this.#columns) this.#refuseTitle();
    const width = ({ rows }: Reading): number => rows[0]?.cells.length ?? 0;
    const [best, next] = (fitting.length > 0 ? fitting : this.#readings).toSorted(
      (a, b) => width(b) - width(a),
    ) as [Reading, Reading?];
    if (next && width(next) === width(best) && width(best) > 1) {
      const both = [best, next].map(({ splitter }) => show(splitter.delimiter)).join(' or ');
      const problem = `the cells could be separated by ${both}. Set delimiter to the right one.`;
      throw new FileError(this.#file, best.rows[0]?.line, problem);
    }
    if (this.#readings.length > 1) this.#refuseSpacing(best);
    this.#chosen = best.splitter;
    return best.rows.concat(best.splitter.push(best.unread));
  }

  /** In `a, b` the spaces may be layout or data, and a wrong guess would change every value. */
  #refuseSpacing({ splitter: { delimiter }, rows: [first] }: Reading): void {
    const later = first?.cells.slice(1) ?? [];
    if (later.every(isBlank) || !later.every((cell) => cell.startsWith(' '))) return;
    throw new FileError(
      this.#file,
      first?.line,
      `a space follows each delimiter. Set delimiter to ${show(`${delimiter} `)} to leave ` +
        `the spaces out, or to ${show(delimiter)} to keep them.`,
    );
  }

  /** A title is one or more narrow rows, above rows that are all wider and of one width. */
  #refuseTitle(): void {
    const titleWidth = Math.max(
      1,
      ...this.#readings.map(({ rows }) => filledWidth(rows[0]?.cells)),
    );
    for (const { rows } of this.#readings) {
      const widths = rows.map(({ cells }) => filledWidth(cells));
      const widest = widths.reduce((a, b) => Math.max(a, b), 0);
      const [header, ...records] = rows.slice(widths.indexOf(widest));
      const [title] = rows;
      if (!header || !title || title.fault || widest <= titleWidth) continue;
      // Under a header of several names, a single wide row is more likely a bad row.
      if (records.length === 0 && titleWidth > 1) continue;
      if (records.some(({ cells }) => cells.length !== header.cells.length)) continue;
      throw new FileError(
        this.#file,
        title.line,
        `this looks like a title above the header, since line ${header.line} has ${widest} cells. ` +
          `Remove it, or set skipLines: ${header.line - 1}. ` +
          'If it is the header, name every column in it, or set delimiter.',
      );
    }
  }
}

const show = (delimiter: string): string => describe(delimiter.replace('\t', '\\t'));
