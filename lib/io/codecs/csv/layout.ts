import { optionName } from '../../../base/description.js';
import { describe } from '../../../base/options.js';
import { FileError } from '../../locations/file-error.js';
import { isBlank } from './cells.js';
import { DELIMITERS, type CsvSettings } from './options.js';
import { RowSplitter, type CsvRow, type Shortcut } from './row-splitter.js';
import {
  filledWidth,
  findLoneHeader,
  findLowHeader,
  isCaption,
  isSpaced,
  namedWidth,
  type LowHeader,
} from './title.js';

/** How many rows are looked at, unless the first two of a stream settle the layout. */
const SAMPLE_ROWS = 20;
/** No title is as long, so after this many characters two rows that fit are enough for a file too. */
const SAMPLE_LENGTH = 16_384;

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

/** Without the blank records, which say nothing of the layout. */
const sampleOf = ({ rows }: Trial): CsvRow[] =>
  rows.filter(({ cells, fault }) => fault ?? !cells.every(isBlank));

interface Circumstances {
  /** Its next row may be long in coming. */
  readonly isStream: boolean;
  /** By the user, and not by the file. */
  readonly isDelimiterSet: boolean;
}

/**
 * Splits a file into rows, once its first rows have shown the delimiter and where the header
 * is. They are judged line by line, so the size of the chunks has no say.
 */
export class LayoutFinder {
  readonly #file: string;
  readonly #settings: CsvSettings;
  readonly #circumstances: Circumstances;
  readonly #trials: Trial[];
  #length = 0;
  #chosen: RowSplitter | undefined;

  constructor(file: string, settings: CsvSettings, circumstances: Circumstances) {
    const { delimiter, quote } = settings;
    const delimiters = delimiter ? [delimiter] : DELIMITERS.filter((each) => each !== quote);
    this.#file = file;
    this.#settings = settings;
    this.#circumstances = circumstances;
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

  /** The rows that `text` completes. The first ones come by themselves, so that `shortcut` can follow. */
  *push(text: string, shortcut: Shortcut): Generator<CsvRow[]> {
    const rest = this.#chosen ? text : this.#sample(text);
    if (rest === undefined) return;
    if (!this.#chosen) yield this.#choose();
    yield (this.#chosen as RowSplitter).push(rest, shortcut);
  }

  /** Gives what is left of `text`, once it has seen enough. */
  #sample(text: string): string | undefined {
    for (const { 0: piece, index } of text.matchAll(PIECES)) {
      for (const trial of this.#trials) {
        if (isComplete(trial)) trial.unread += piece;
        else for (const row of trial.splitter.push(piece)) trial.rows.push(row);
      }
      this.#length += piece.length;
      if (this.#hasSeenEnough()) return text.slice(index + piece.length);
    }
    return undefined;
  }

  end(): CsvRow[] {
    if (this.#chosen) return this.#chosen.end();
    for (const trial of this.#trials) {
      if (!isComplete(trial)) trial.rows = trial.rows.concat(trial.splitter.end());
    }
    return this.#choose().concat(this.end());
  }

  #hasSeenEnough(): boolean {
    const isSettledBy = (trial: Trial): boolean => {
      if (!this.#fits(trial)) return false;
      if (this.#settings.columns || isComplete(trial) || this.#length > SAMPLE_LENGTH) return true;
      const [first, second] = sampleOf(trial) as [CsvRow, CsvRow];
      const mayBeTitle =
        namedWidth(first) < first.cells.length ||
        second.line > first.lastLine + 1 ||
        (isCaption(first) && !isCaption(second)) ||
        (first.cells.length === 1 && first.cells.join().includes(' '));
      return this.#circumstances.isStream && !mayBeTitle;
    };
    return this.#trials.some(isSettledBy) || this.#trials.every(isComplete);
  }

  /** Whether the first record has a cell for each column, and no more. */
  #fits(trial: Trial): boolean {
    const [first, second] = sampleOf(trial);
    const { columns } = this.#settings;
    if (columns) return first?.cells.length === columns.length;
    if (!first || first.cells.length !== second?.cells.length) return false;
    const named = filledWidth(first.cells);
    // One column is also how a title looks, or a table with another delimiter.
    return named >= filledWidth(second.cells) && (named > 1 || this.#circumstances.isDelimiterSet);
  }

  #choose(): CsvRow[] {
    if (!this.#settings.columns) this.#dropTitle();
    const fitting = this.#trials.filter((each) => this.#fits(each));
    const width = (trial: Trial): number => sampleOf(trial)[0]?.cells.length ?? 0;
    const [best, next] = (fitting.length > 0 ? fitting : this.#trials).toSorted(
      (a, b) => width(b) - width(a),
    ) as [Trial, Trial?];
    const [first] = sampleOf(best);
    const { delimiter } = best.splitter;
    if (next && width(next) === width(best) && width(best) > 1) {
      const both = `${show(delimiter)} or ${show(next.splitter.delimiter)}`;
      const problem = `the cells could be separated by ${both}. Set delimiter to the right one.`;
      throw new FileError(this.#file, first?.line, problem);
    }
    // In `a, b` the spaces may be layout or data, and a wrong guess would change every value.
    if (this.#trials.length > 1 && first && isSpaced(first)) {
      throw new FileError(
        this.#file,
        first.line,
        `a space follows each delimiter. Set delimiter to ${show(`${delimiter} `)} to leave ` +
          `the spaces out, or to ${show(delimiter)} to keep them.`,
      );
    }
    this.#chosen = best.splitter;
    return best.rows.concat(best.splitter.push(best.unread));
  }

  /** Leaves the rows as those of the file without its title. Refuses what may or may not be one. */
  #dropTitle(): void {
    // With a wrong delimiter, a record can pass for the header. The real one stands above it.
    const [header] = this.#trials
      .flatMap((trial) => this.#lowHeaderIn(trial) ?? [])
      .sort(
        (a, b) =>
          Number(isSpaced(a.row)) - Number(isSpaced(b.row)) ||
          a.row.line - b.row.line ||
          Number(b.isSure) - Number(a.isSure),
      );
    if (!header) {
      this.#checkLoneColumn();
      return;
    }
    if (!header.isSure) throw this.#doubtAbout(header);
    for (const trial of this.#trials) {
      trial.rows = trial.rows.filter(({ line }) => line >= header.row.line);
    }
  }

  #checkLoneColumn(): void {
    const samples = this.#trials.map(sampleOf);
    const isLone = samples.every((rows) => rows.every(({ cells }) => cells.length === 1));
    const header =
      isLone && !this.#circumstances.isDelimiterSet && findLoneHeader(samples[0] ?? []);
    const { delimiter } = (this.#trials[0] as Trial).splitter;
    if (header) throw this.#doubtAbout({ ...header, delimiter });
  }

  #lowHeaderIn(trial: Trial): (LowHeader & { delimiter: string }) | undefined {
    const header = findLowHeader(sampleOf(trial));
    if (!header) return undefined;
    const width = filledWidth(header.row.cells);
    const isAsWide = header.titleWidth === width;
    if (isAsWide && this.#circumstances.isDelimiterSet && !header.isSure) return undefined;
    const isTopBetter = (other: Trial): boolean => {
      const [first, ...rest] = sampleOf(other);
      if (!first || (other === trial && isAsWide)) return false;
      if (other !== trial && namedWidth(first) >= width) return true;
      if (!this.#fits(other)) return false;
      const rival = rest.find(({ line }) => line === header.row.line)?.cells ?? [];
      const isRecord =
        rival.length === first.cells.length && filledWidth(rival) <= namedWidth(first);
      return isRecord || !header.isSure;
    };
    const { delimiter } = trial.splitter;
    return this.#trials.some(isTopBetter) ? undefined : { ...header, delimiter };
  }

  /** Gives the cure for each reading. */
  #doubtAbout({
    row,
    titleWidth,
    hasNames,
    delimiter,
  }: LowHeader & { delimiter: string }): FileError {
    const width = filledWidth(row.cells);
    const whole = this.#trials.find((trial) =>
      sampleOf(trial).every(({ cells }) => cells.length === 1),
    );
    let cure = 'name every column in it';
    if (titleWidth === width) cure = `set delimiter: ${show(delimiter)}`;
    else if (titleWidth === 1 && whole)
      cure = `of one column, set delimiter: ${show(whole.splitter.delimiter)}`;
    const asHeader = `If this line is the header${cure.startsWith('of') ? '' : ','} ${cure}.`;
    const skip = `${optionName(this.#settings, 'skipLines')}: ${row.line - 1}`;
    const asTitle = hasNames
      ? `If it is a title, and line ${row.line} the header, set ${skip}.`
      : `If it is a title, and there is no header, set ${skip} and ${optionName(this.#settings, 'columns')}.`;
    const [top] = sampleOf(this.#trials[0] as Trial);
    const problem = `this may be a title, since line ${row.line} begins a table of ${width} column${width > 1 ? 's' : ''}.`;
    return new FileError(this.#file, top?.line, `${problem} ${asTitle} ${asHeader}`);
  }
}

const show = (delimiter: string): string => describe(delimiter.replace('\t', '\\t'));
