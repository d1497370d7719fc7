import { isBlank } from './cells.js';
import type { CsvRow } from './row-splitter.js';

/** The width of a row without the empty cells at its end, which spreadsheets add. */
export const filledWidth = (cells: readonly string[] = []): number =>
  cells.findLastIndex((cell) => !isBlank(cell)) + 1;

/** As in `a, b`, which is how a sentence splits too. */
export function isSpaced({ cells }: CsvRow): boolean {
  const later = cells.slice(1, filledWidth(cells));
  return later.length > 0 && later.every((cell) => cell.startsWith(' '));
}

/** How many columns a row could name. */
export const namedWidth = (row: CsvRow): number => (isSpaced(row) ? 1 : filledWidth(row.cells));

/** A number, an amount, a date or a time. */
const isFigure = (cell = ''): boolean =>
  /\d/.test(cell) && !/\p{L}{2}/u.test(cell) && !/^\p{L}/u.test(cell);

/** The letters of what people write in a column of figures where they have none. */
const NO_FIGURE = /^(?:n|na|nan|null|nil|none|unknown|missing|tbd|inf|infinity|)$/i;

/** A comment, PowerShell's note of a type, or a Markdown fence. */
const isRemark = ({ cells }: CsvRow): boolean => /^(?:# |#TYPE |\/\/ |```)/.test(cells[0] ?? '');

/** As in `Exported;1.5.2024` or `Shop:,Rome`. A header may look so too. */
export const isCaption = ({ cells }: CsvRow): boolean =>
  cells.some(isFigure) || /^# |:$/.test(cells[0] ?? '');

/** Whether a row has a name above a column of figures, and no figure itself. */
const namesFigures = ({ cells }: CsvRow, records: readonly CsvRow[]): boolean =>
  !cells.some(isFigure) &&
  cells.some((name, column) => !isBlank(name) && hasFigures(records, column));

const isWorded = ({ cells }: CsvRow): boolean =>
  !cells.some((cell) => NO_FIGURE.test(cell.replace(/\P{L}/gu, '')));

/** A row that seems to be the header, though it is not the first. */
export interface LowHeader {
  readonly row: CsvRow;
  /** The most cells that a row above it fills. */
  readonly titleWidth: number;
  /** Whether its cells could be names at all. */
  readonly hasNames: boolean;
  /** Nothing but a title explains the rows above it. */
  readonly isSure: boolean;
}

/**
 * Finds the header under a title, in the first rows as they read with one delimiter. A title is
 * narrower than its table. But so is a header that lacks names, or that of one column whose values
 * hold commas. So the title must also stand apart, or the header must be words above figures.
 */
export function findLowHeader(rows: readonly CsvRow[]): LowHeader | undefined {
  let [titleWidth, titleNames] = [0, 0];
  let spaced: LowHeader | undefined;
  for (const [at, row] of rows.entries()) {
    if (row.fault) break;
    const width = filledWidth(row.cells);
    const above = rows[at - 1];
    const records = rows.slice(at + 1);
    if (above && width >= Math.max(2, titleNames) && heads(row, records)) {
      const isApart = row.line > above.lastLine + 1 && records[0]?.line === row.lastLine + 1;
      const isPadded = titleWidth === 1 && above.cells.length >= width;
      const isOverFigures = namesFigures(row, records);
      const hasNames = !isFigure(row.cells[0]);
      const header = { row, titleWidth, hasNames, isSure: false };
      const isNarrower = titleNames < width;
      const isUnlikeTop = rows[0]?.cells.length !== row.cells.length;
      if (isSpaced(row)) {
        // It may be a sentence of the title.
        if (width > titleWidth) spaced ??= header;
      } else if (width > titleWidth) {
        const isRemarks = rows.slice(0, at).every(isRemark);
        const isSure =
          hasNames && records.length > 0 && (isApart || isPadded || isOverFigures || isRemarks);
        // Under a header of several names, a single wide row is more likely a bad row.
        if (records.length > 0 || titleWidth === 1) return { ...header, isSure };
      } else if (isOverFigures && (isApart || isNarrower)) {
        return { ...header, isSure: isNarrower && (isApart || isUnlikeTop) };
      } else if (hasNames && isApart && isNarrower) {
        return { ...header, isSure: isUnlikeTop };
      } else if (isOverFigures && isWorded(row) && rows.slice(0, at).every(isCaption)) {
        return header;
      }
    }
    titleWidth = Math.max(titleWidth, width);
    titleNames = Math.max(titleNames, namedWidth(row));
  }
  return spaced;
}

/** The same for a file of one column, where a title is never narrower, and so never sure. */
export function findLoneHeader(rows: readonly CsvRow[]): LowHeader | undefined {
  const row = underRemarks(rows) ?? underGap(rows);
  return row && isWorded(row) ? { row, titleWidth: 1, hasNames: true, isSure: false } : undefined;
}

const underRemarks = (rows: readonly CsvRow[]): CsvRow | undefined =>
  rows[0] && isRemark(rows[0]) ? rows.find((row) => !isRemark(row)) : undefined;

function underGap(rows: readonly CsvRow[]): CsvRow | undefined {
  const gaps = rows.flatMap(({ line }, at) =>
    line > (rows[at - 1]?.lastLine ?? line) + 1 ? at : [],
  );
  const [at = 0] = gaps;
  const [top, row, records] = [rows[0], rows[at], rows.slice(at + 1)];
  if (!top || !row || gaps.length !== 1 || records.length === 0) return undefined;
  const isPhrase = ({ cells }: CsvRow): boolean => /\S\s+\S/.test(cells.join());
  const isUnderTitle = at === 1 && isPhrase(top) && !isPhrase(row);
  const isOverFigures =
    namesFigures(row, records) && !rows.slice(0, at).some(({ cells }) => isFigure(cells[0]));
  return isUnderTitle || isOverFigures ? row : undefined;
}

/** A few of the records may be bad rows, or a footer, but not the first. */
function heads({ cells: names }: CsvRow, records: readonly CsvRow[]): boolean {
  const width = filledWidth(names);
  const misfits = records.filter(
    ({ cells }) => cells.length !== names.length || filledWidth(cells) > width,
  );
  return (
    misfits.length === 0 || (misfits[0] !== records[0] && misfits.length * 3 <= records.length)
  );
}

function hasFigures(records: readonly CsvRow[], column: number): boolean {
  const filled = records.map(({ cells }) => cells[column] ?? '').filter((cell) => !isBlank(cell));
  return filled.length > 0 && filled.every(isFigure);
}
