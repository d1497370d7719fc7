import { optionName } from '../../../base/description.js';
import { describe } from '../../../base/options.js';
import { FileError } from '../../locations/file-error.js';
import { DELIMITERS, type CsvSettings } from './options.js';
import { isBlank, RowSplitter, type CsvRow } from './row-splitter.js';

/** How many rows are looked at when the first two do not settle the layout. */
const SAMPLE_ROWS = 10;

/** Each character that can complete a row stands alone: a line end, and what follows a return. */
const PIECES = /[\r\n]|(?<=^|\r)[^]|[^\r\n]+/g;

/** The start of the file, as it reads with one delimiter. */
interface Trial {
  readonly splitter: RowSplitter;
  rows: CsvRow[];
  /** The text that came after its sample was complete. */
  unread: string;
}

const isComplete = ({ rows }: Trial): boolean =>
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
  readonly #settings: CsvSettings;
  readonly #trials: Trial[];
  #chosen: RowSplitter | undefined;

  constructor(file: string, settings: CsvSettings) {
    const { delimiter, quote } = settings;
    const delimiters = delimiter ? [delimiter] : DELIMITERS.filter((each) => each !== quote);
    this.#file = file;
    this.#settings = settings;
    this.#trials = delimiters.map((each) => ({
      splitter: new RowSplitter(each, settings),
      rows: [],
      unread: '',
    }));
  }

  /** The line that the text so far ends on. */
  get lastLine(): number {
    const splitter = this.#chosen ?? this.#trials.find(({ unread }) => unread === '')?.splitter;
    return splitter?.lastLine ?? 1;
  }

  push(text: string): CsvRow[] {
    if (this.#chosen) return this.#chosen.push(text);
    for (const { 0: piece, index } of text.matchAll(PIECES)) {
      for (const trial of this.#trials) {
        if (isComplete(trial)) trial.unread += piece;
        else for (const row of trial.splitter.push(piece)) trial.rows.push(row);
      }
      if (this.#hasSeenEnough())
        return this.#choose().concat(this.push(text.slice(index + piece.length)));
    }
    return [];
  }

  end(): CsvRow[] {
    if (this.#chosen) return this.#chosen.end();
    for (const trial of this.#trials) {
      if (!isComplete(trial)) trial.rows = trial.rows.concat(trial.splitter.end());
    }
    return this.#choose().concat(this.end());
  }

  #hasSeenEnough(): boolean {
    return this.#trials.some((each) => this.#fits(each)) || this.#trials.every(isComplete);
  }

  /** Whether the first record has a cell for each column, and no more. */
  #fits({ rows: [first, second] }: Trial): boolean {
    const { columns } = this.#settings;
    if (columns) return first?.cells.length === columns.length;
    if (!first || first.cells.length !== second?.cells.length) return false;
    const named = filledWidth(first.cells);
    // One column is also how a title looks, or a table with another delimiter.
    return named >= filledWidth(second.cells) && (named > 1 || this.#trials.length === 1);
  }

  #choose(): CsvRow[] {
    const fitting = this.#trials.filter((each) => this.#fits(each));
    if (fitting.length === 0 && !this.#settings.columns) this.#refuseTitle();
    const width = ({ rows }: Trial): number => rows[0]?.cells.length ?? 0;
    const [best, next] = (fitting.length > 0 ? fitting : this.#trials).toSorted(
      (a, b) => width(b) - width(a),
    ) as [Trial, Trial?];
    if (next && width(next) === width(best) && width(best) > 1) {
      const both = [best, next].map(({ splitter }) => show(splitter.delimiter)).join(' or ');
      const problem = `the cells could be separated by ${both}. Set delimiter to the right one.`;
      throw new FileError(this.#file, best.rows[0]?.line, problem);
    }
    if (this.#trials.length > 1) this.#refuseSpacing(best);
    this.#chosen = best.splitter;
    return best.rows.concat(best.splitter.push(best.unread));
  }

  /** In `a, b` the spaces may be layout or data, and a wrong guess would change every value. */
  #refuseSpacing({ splitter: { delimiter }, rows: [first] }: Trial): void {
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
    const titleWidth = Math.max(1, ...this.#trials.map(({ rows }) => filledWidth(rows[0]?.cells)));
    for (const { rows } of this.#trials) {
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
          `Remove it, or set ${optionName(this.#settings, 'skipLines')}: ${header.line - 1}. ` +
          'If it is the header, name every column in it, or set delimiter.',
      );
    }
  }
}

const show = (delimiter: string): string => describe(delimiter.replace('\t', '\\t'));
