import Papa from 'papaparse';
import { countLineEnds } from '../text.js';
import { isBlank, isBlankRecord } from './cells.js';
import { Lines } from './lines.js';
import type { CsvSettings } from './options.js';
import { takeRegularRows } from './regular-rows.js';
import { UnfinishedRow } from './unfinished-row.js';

export interface CsvRow {
  readonly cells: readonly string[];
  readonly line: number;
  readonly lastLine: number;
  /** The part of the file that holds it. */
  readonly source: Lines;
  readonly delimiter: string;
  /** Why it has no cells. Nothing follows a row that is too large. */
  readonly fault?: 'quote' | 'size';
}

/**
 * Is offered the first rows of a text, and says whether it has dealt with one. That row is then left out,
 * and so needs no memory of its own. It must not keep the cells, nor take a blank row.
 */
export type Shortcut = (row: CsvRow) => boolean;

/** Cuts text into rows of cells that know their lines. Blank rows are left out, unless quotes say that they are meant. */
export class RowSplitter {
  readonly delimiter: string;
  readonly #settings: CsvSettings;
  readonly #parser: Papa.Parser;
  /** The text that is in no row yet, and the line on which it begins. */
  #pending = '';
  #line = 1;
  /** How much is parsed at a time. It starts small after a bad quote, which wastes the rest. */
  #span = Infinity;
  /** A quote left open on an earlier line than this is known to end badly. */
  #hopelessBefore = 0;
  #unfinished: UnfinishedRow | undefined;

  constructor(delimiter: string, settings: CsvSettings) {
    const { quote } = settings;
    this.delimiter = delimiter;
    this.#settings = settings;
    // Its fast mode ignores quotes, and is in fact the slower one.
    const quoting = quote === null ? { fastMode: true } : { fastMode: false, quoteChar: quote };
    this.#parser = new Papa.Parser({ delimiter, newline: '\n', ...quoting });
  }

  /** The line that the text so far ends on. */
  get lastLine(): number {
    return this.#line + countLineEnds(this.#pending);
  }

  /** The rows that `text` completes. */
  push(text: string, shortcut?: Shortcut): CsvRow[] {
    this.#pending += text;
    return this.#unfinished?.goesOnThrough(text) ? [] : this.#split(false, shortcut);
  }

  /** The rows that are left when the file ends. */
  end(): CsvRow[] {
    this.#pending += '\n';
    return this.#split(true);
  }

  #split(isEnd: boolean, shortcut?: Shortcut): CsvRow[] {
    const { maxRecordBytes } = this.#settings;
    const rows: CsvRow[] = [];
    this.#unfinished = undefined;
    while (this.#pending !== '') {
      const wanted = this.#pending.slice(0, this.#span);
      const allowed = cutToBytes(wanted, maxRecordBytes);
      const lines = new Lines(allowed, this.#line);
      this.#span *= 2;
      if (shortcut && rows.length === 0 && this.#offer(lines, shortcut)) continue;
      if (lines.length > 0 && this.#take(lines, rows)) continue;

      // The first row goes on past these lines.
      if (allowed.length < wanted.length) return [...rows, this.#faultyRow(lines, 'size')];
      const isAll = wanted.length === this.#pending.length;
      if (isAll && isEnd) this.#hopelessBefore = Infinity;
      const isHopeless = lines.length > 0 && this.#line + lines.count <= this.#hopelessBefore;
      if (isHopeless) this.#takeBadQuote(lines, rows);
      else if (isAll) break;
    }
    this.#unfinished = new UnfinishedRow(this.#pending, maxRecordBytes, this.#endsQuotedRow);
    return rows;
  }

  readonly #endsQuotedRow = (lines: string): boolean => {
    const { data, errors } = this.#parse(`${this.#settings.quote ?? ''}${lines}`);
    return data.length > 0 || errors.length > 0;
  };

  #parse(lines: string): Papa.ParseResult<string[]> {
    return this.#parser.parse(lines, 0, true) as Papa.ParseResult<string[]>;
  }

  /** Says whether `shortcut` took any row. */
  #offer(source: Lines, shortcut: Shortcut): boolean {
    const { quote, skipLines } = this.#settings;
    const { delimiter } = this;
    if (this.#line <= skipLines) return false;
    const taken = takeRegularRows(source.uniform, delimiter, quote, (cells) => {
      const line = this.#line;
      const isTaken = shortcut({ cells, line, lastLine: line, source, delimiter });
      if (isTaken) this.#line++;
      return isTaken;
    });
    if (taken === 0) return false;
    const isAll = taken === source.uniform.length;
    this.#pending = this.#pending.slice(isAll ? source.length : source.startOf(this.#line));
    return true;
  }

  /** Moves what it can from `lines` to `rows`, and says whether it got anywhere. */
  #take(lines: Lines, rows: CsvRow[]): boolean {
    const first = this.#line;
    const { quote, skipLines } = this.#settings;
    const after = first + lines.count;
    if (first <= skipLines) {
      this.#line = Math.min(after, skipLines + 1);
    } else {
      const { data, errors } = this.#parse(lines.uniform);
      const badQuote = errors[0];
      const isLinePerRow = data.length === after - first;
      for (const cells of badQuote ? data.slice(0, badQuote.row) : data) {
        const line = this.#line;
        if (!isLinePerRow) this.#restoreLineEnds(cells, lines);
        const lastLine = this.#line++;
        const isKept =
          !cells.every(isBlank) ||
          (quote !== null && isBlankRecord(lines.textOf(line, lastLine), cells, quote));
        if (isKept) rows.push({ cells, line, lastLine, source: lines, delimiter: this.delimiter });
      }
      if (badQuote) {
        const lineOfCell = first + countLineEnds(lines.uniform.slice(0, badQuote.index));
        this.#hopelessBefore = Math.max(this.#hopelessBefore, lineOfCell);
        this.#pending = this.#pending.slice(lines.startOf(this.#line));
        this.#takeBadQuote(lines, rows);
        return true;
      }
    }
    const taken = this.#line === after ? lines.length : lines.startOf(this.#line);
    this.#pending = this.#pending.slice(taken);
    return taken > 0;
  }

  /** Gives quoted cells back the line ends that the file has, and counts them. */
  #restoreLineEnds(cells: string[], lines: Lines): void {
    cells.forEach((cell, column) => {
      if (cell.includes('\n')) cells[column] = cell.replace(/\n/g, () => lines.endOf(this.#line++));
    });
  }

  /** Nobody can tell where such a row ends. Taking one line keeps it from swallowing good rows. */
  #takeBadQuote(lines: Lines, rows: CsvRow[]): void {
    rows.push(this.#faultyRow(lines, 'quote'));
    this.#pending = this.#pending.slice(lines.startOf(this.#line + 1) - lines.startOf(this.#line));
    this.#line++;
    this.#span = 64;
  }

  #faultyRow(source: Lines, fault: CsvRow['fault']): CsvRow {
    const [line, { delimiter }] = [this.#line, this];
    return { cells: [], line, lastLine: line, source, delimiter, fault };
  }
}

/** As much of the start of `text` as fits in `bytes` of UTF-8. */
function cutToBytes(text: string, bytes: number): string {
  if (text.length * 3 <= bytes || Buffer.byteLength(text) <= bytes) return text;
  return text.slice(0, new TextEncoder().encodeInto(text, new Uint8Array(bytes)).read);
}
