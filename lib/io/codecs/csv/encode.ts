import Papa from 'papaparse';
import type { SettingsOf } from '../../../base/description.js';
import { SluiceError } from '../../../base/errors.js';
import { describe } from '../../../base/options.js';
import { toJson } from '../../json/to-json.js';
import { FileError } from '../../locations/file-error.js';
import { isMarkedAsJson } from '../../values/json-fields.js';
import type { FileEncoder } from '../codec.js';
import { fieldsOf, rowMaker } from '../columns.js';
import { textOptions } from '../options.js';
import { LINE_FEED } from '../text.js';
import { escaped, isBlank, lineOf, quoted, textOf } from './cells.js';
import type { toCsvOptions } from './options.js';

const QUOTE = 34;
const RETURN = 13;

/** One serves all files and subscriptions of the sink called `sink`, so they have the same columns. */
export function csvEncoder(sink: string, settings: SettingsOf<typeof toCsvOptions>): FileEncoder {
  const { delimiter, nullText = '' } = settings;
  const guarded = (text: string): string => escaped(text, settings);

  function cellOf(value: unknown, column: string, record: object): string {
    const isNull = value === null || value === undefined;
    // As JSON text, which is how a json column takes it back.
    if ((isNull || typeof value === 'string') && isMarkedAsJson(record, column))
      value = toJson(value);
    else if (isNull) return nullText;
    const text = textOf(value, column);
    if (text.isWellFormed()) return quoted(guarded(text));
    throw new SluiceError(
      `${sink}: the field ${describe(column)} has half of a surrogate pair, which UTF-8 cannot hold.`,
    );
  }

  let columns: readonly string[] | undefined;
  /** That of the file being added to, which is empty if that file has none. */
  let oldHeader: readonly string[] | undefined;

  function chooseColumns(records: readonly unknown[]): readonly string[] {
    const names = settings.columns ?? (records.length > 0 ? namesIn(records[0], sink) : []);
    const nameOf = new Map(names.map((name) => [guarded(name), name]));
    return oldHeader?.length ? oldHeader.map((cell) => nameOf.get(cell) ?? cell) : names;
  }

  return {
    encode(records, isStart) {
      const header = columns ?? chooseColumns(records);
      if (header.length === 0) return '';
      const rowOf = rowMaker(header, sink);
      const isFirst = isStart || oldHeader?.length === 0;
      let text = isFirst
        ? lineOf(
            header.map((name) => cellOf(name, name, {})),
            delimiter,
          )
        : '';
      for (const record of records) {
        const cells = rowOf(record).map((value, at) =>
          cellOf(value, header[at] as string, record as object),
        );
        text += lineOf(cells, delimiter);
      }
      [columns, oldHeader] = [header, undefined];
      return text;
    },
    async *resume({ name, chunks }) {
      const { header, ending } = await survey(chunks, delimiter);
      const isLacking = (column: string) =>
        !header.includes(column) && !header.includes(guarded(column));
      const lacking = header.length > 0 ? settings.columns?.find(isLacking) : undefined;
      if (lacking !== undefined) {
        const cure = 'Check columns and delimiter, or write a new file';
        throw new FileError(name, 1, `the header lacks the column '${lacking}'. ${cure}.`);
      }
      oldHeader = header;
      if (ending) yield ending;
    },
  };
}

function namesIn(record: unknown, sink: string): string[] {
  const names = Object.keys(fieldsOf(record, sink));
  if (!names.every(isBlank)) return names;
  throw new SluiceError(
    `${sink}: the first record has no fields to make a header of. Set columns.`,
  );
}

/**
 * Gives the cells of the first row that has any, and the text that would end the last row. One that
 * was torn inside quotes would swallow the next, and only a full pass can tell.
 */
async function survey(
  chunks: AsyncIterable<Uint8Array>,
  delimiter: string,
): Promise<{ header: string[]; ending: string }> {
  const separator = delimiter.charCodeAt(0);
  const decoder = new TextDecoder();
  let header: string[] | undefined;
  let top = '';
  let isQuoted = false;
  /** A quote opens a cell only at its start, or where it doubles one that seemed to close it. */
  let mayOpen = true;
  let last = LINE_FEED;
  for await (const bytes of chunks) {
    header ??= firstRowOf((top += decoder.decode(bytes, { stream: true })), delimiter);
    for (let at = 0; at < bytes.length; at++) {
      last = bytes[at] as number;
      if (last !== QUOTE) mayOpen = last === separator || last === LINE_FEED || last === RETURN;
      else if (isQuoted || mayOpen) [isQuoted, mayOpen] = [!isQuoted, true];
    }
  }
  const ending = isQuoted ? '"\n' : last === LINE_FEED ? '' : '\n';
  return { header: header ?? firstRowOf(top + ending, delimiter) ?? [], ending };
}

/** Undefined until that row is whole. */
function firstRowOf(top: string, delimiter: string): string[] | undefined {
  const text = top.replace(/^[\r\n]+/, '').replace(/\r\n?/g, '\n');
  const { data, errors } = Papa.parse<string[]>(text, { delimiter, newline: '\n', preview: 2 });
  const isWhole = data.length > 1 && !errors.some(({ row }) => row === 0);
  return isWhole || text.length > textOptions.maxRecordBytes.default ? data[0] : undefined;
}
