import { optionName } from '../../../base/description.js';
import { layoutOf } from '../../connector/dead-letter.js';
import { FileError } from '../../locations/file-error.js';
import { placesOf, type BadRow, type CodecInput } from '../codec.js';
import { tooLarge } from '../record-size.js';
import { countLineEnds, decodeText } from '../text.js';
import { isBlank, unescaped } from './cells.js';
import { Header } from './header.js';
import { LayoutFinder } from './layout.js';
import { hasOpening, settingsFor } from './opening.js';
import type { CsvSettings } from './options.js';
import type { CsvRow, Shortcut } from './row-splitter.js';

/** Of the records that are made at one go. Padding makes short rows far larger than their text. */
const MOST_CELLS = 100_000;

/** Besides blanks, the mark with which DOS ends a file, and the fence with which Markdown ends code. */
const isFiller = (cell: string): boolean => isBlank(cell) || cell === '\x1a' || cell === '```';

type PaddedRecord = Record<string, string | null>;

/** It leaves `decode` to its caller. */
export async function* decodeCsv(
  input: CodecInput,
  settings: CsvSettings,
): AsyncGenerator<PaddedRecord[]> {
  const padsWithNull = settings.padShortRows === 'null';
  const { nullText } = settings;
  const plain = (cell: string): string => unescaped(cell, settings);
  const cellsOf = ({ cells, source }: CsvRow) => (source.hasApostrophe ? cells.map(plain) : cells);
  let { skipRows } = settings;
  let header = settings.columns && new Header(settings.columns, settings);
  if (header) await settings.onHeader?.([...header.names]);
  const placeOf = ({ line, lastLine, source, delimiter }: CsvRow): BadRow => {
    const place = { line, text: source.textOf(line, lastLine) };
    layoutOf.set(place, { columns: header?.names ?? [], delimiter });
    return place;
  };
  let records: PaddedRecord[] = [];
  let origins: CsvRow[] = [];
  const take = (): PaddedRecord[] => {
    const [taken, rows] = [records, origins];
    if (settings.decode) placesOf.set(taken, (at) => placeOf(rows[at] as CsvRow));
    [records, origins] = [[], []];
    return taken;
  };
  const add = (to: Header, row: CsvRow, cells: readonly string[]): void => {
    const hasNulls = nullText !== undefined || (padsWithNull && cells.length < to.names.length);
    records.push(hasNulls ? to.withNulls(cells, row.cells) : to.recordOf(cells));
    if (settings.decode) origins.push(row);
  };
  const addOrdinary: Shortcut = (row) => {
    if (!header || skipRows > 0 || row.cells.length < header.names.length) return false;
    const cells = cellsOf(row);
    if (cells.every(isFiller) || header.problemWith(cells) !== undefined) return false;
    add(header, row, cells);
    return true;
  };
  for await (const rows of rowsOf(input, settings, addOrdinary)) {
    for (const row of rows) {
      const cells = cellsOf(row);
      if (cells.length !== header?.names.length && !row.fault && cells.every(isFiller)) continue;
      if (skipRows > 0 && header && row.fault !== 'size') {
        skipRows--;
        continue;
      }
      const problem = row.fault ? explain(row.fault, settings) : header?.problemWith(cells);
      if (problem !== undefined) {
        // Yielding first also lets a run that has ended stop here, before `onError` is called.
        yield take();
        if (!header || row.fault === 'size') throw new FileError(input.name, row.line, problem);
        await input.reject(placeOf(row), problem);
      } else if (header) {
        add(header, row, cells);
        if (records.length * header.names.length >= MOST_CELLS) yield take();
      } else {
        header = Header.from(cells, row.line, input.name, settings);
        await settings.onHeader?.([...header.names]);
      }
    }
    yield take();
  }
}

async function* rowsOf(
  input: CodecInput,
  settings: CsvSettings,
  shortcut: Shortcut,
): AsyncGenerator<CsvRow[]> {
  const { name, seek } = input;
  let opening = '';
  let layout: LayoutFinder | undefined;
  const begin = () =>
    new LayoutFinder(name, settingsFor(opening, name, settings), {
      isStream: !seek,
      isDelimiterSet: settings.delimiter !== undefined,
    });
  const refuse = (problem: string): Error =>
    new FileError(name, layout?.lastLine ?? 1 + countLineEnds(opening), problem);
  for await (const text of decodeText(input, settings.encoding, refuse)) {
    if (layout) yield* layout.push(text, shortcut);
    else if (hasOpening((opening += text))) yield* (layout = begin()).push(opening, shortcut);
  }
  if (!layout) yield* (layout = begin()).push(opening, shortcut);
  yield layout.end();
}

function explain(fault: CsvRow['fault'], settings: CsvSettings): string {
  return fault === 'size'
    ? tooLarge(settings, 'an unclosed quote')
    : 'a quote is not closed at the end of its cell. Close it, and double any quote inside. ' +
        `If quotes are ordinary text in this file, set ${optionName(settings, 'quote')}: null.`;
}
