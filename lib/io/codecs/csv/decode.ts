import { optionName } from '../../../base/description.js';
import { FileError } from '../../locations/file-error.js';
import type { CodecInput } from '../codec.js';
import { tooLarge } from '../record-size.js';
import { decodeText } from '../text.js';
import { Header } from './header.js';
import { LayoutFinder } from './layout.js';
import type { CsvSettings } from './options.js';
import type { CsvRow } from './row-splitter.js';

/** Of the records that are made at one go. Padding makes short rows far larger than their text. */
const MOST_CELLS = 100_000;

type PaddedRecord = Record<string, string | null>;

export async function* decodeCsv(
  input: CodecInput,
  settings: CsvSettings,
): AsyncGenerator<PaddedRecord[]> {
  const padsWithNull = settings.padShortRows === 'null';
  let { skipRows } = settings;
  let header = settings.columns && new Header(settings.columns, settings);
  if (header) await settings.onHeader?.([...header.names]);
  for await (const rows of rowsOf(input, settings)) {
    let records: PaddedRecord[] = [];
    for (const row of rows) {
      if (skipRows > 0 && header && row.fault !== 'size') {
        skipRows--;
        continue;
      }
      const problem = row.fault ? explain(row.fault, settings) : header?.problemWith(row.cells);
      if (problem !== undefined) {
        // Yielding first also lets a run that has ended stop here, before `onError` is called.
        yield records;
        records = [];
        const { line, lastLine, source } = row;
        if (!header || row.fault === 'size') throw new FileError(input.name, line, problem);
        await input.reject({ line, text: source.textOf(line, lastLine) }, problem);
      } else if (header) {
        const hasNulls = padsWithNull && row.cells.length < header.names.length;
        records.push(hasNulls ? header.paddedWithNulls(row.cells) : header.recordOf(row.cells));
        if (records.length * header.names.length < MOST_CELLS) continue;
        yield records;
        records = [];
      } else {
        header = Header.from(row, input.name, settings);
        await settings.onHeader?.([...header.names]);
      }
    }
    yield records;
  }
}

async function* rowsOf(
  { chunks, name }: CodecInput,
  settings: CsvSettings,
): AsyncGenerator<CsvRow[]> {
  const layout = new LayoutFinder(name, settings);
  const refuse = (problem: string): Error => new FileError(name, layout.lastLine, problem);
  for await (const text of decodeText(chunks, settings.encoding, refuse)) yield layout.push(text);
  yield layout.end();
}

function explain(fault: CsvRow['fault'], settings: CsvSettings): string {
  return fault === 'size'
    ? tooLarge(settings, 'an unclosed quote')
    : 'a quote is not closed at the end of its cell. Close it, and double any quote inside. ' +
        `If quotes are ordinary text in this file, set ${optionName(settings, 'quote')}: null.`;
}
