import type { SettingsOf } from '../../../base/description.js';
import { SluiceError } from '../../../base/errors.js';
import { describe } from '../../../base/options.js';
import { toJson } from '../../json/to-json.js';
import { FileError } from '../../locations/file-error.js';
import { isMarkedAsJson } from '../../values/json-fields.js';
import type { FileEncoder } from '../codec.js';
import { fieldsOf, rowMaker } from '../columns.js';
import { escaped, isBlank, lineOf, quoted, textOf } from './cells.js';
import type { toCsvOptions } from './sink-options.js';
import { survey, type Survey } from './survey.js';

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
  /** The file that is added to, until it has had a write. */
  let old: Survey | undefined;

  const headerLine = (names: readonly string[]): string =>
    lineOf(
      names.map((name) => cellOf(name, name, {})),
      delimiter,
    );
  const ownNames = (records: readonly unknown[]): readonly string[] =>
    columns ?? settings.columns ?? (records.length > 0 ? namesIn(records[0], sink) : []);
  /** A file that has only the start of this header gets the rest of it. */
  const isBegunIn = ({ loneLine }: Survey, names: readonly string[]): boolean =>
    loneLine !== undefined && headerLine(names).startsWith(loneLine);

  /** The columns, and the text that goes before the rows. */
  function opening(records: readonly unknown[], isStart: boolean): [readonly string[], string] {
    const names = ownNames(records);
    if (names.length === 0) return [names, ''];
    if (isStart || old?.header.length === 0) return [names, headerLine(names)];
    if (!old) return [names, ''];
    if (isBegunIn(old, names)) return [names, headerLine(names).slice(old.loneLine?.length)];
    const nameOf = new Map(names.map((name) => [guarded(name), name]));
    const header = columns ?? old.header.map((cell) => nameOf.get(cell) ?? cell);
    return [header, old.loneLine === undefined ? '' : '\n'];
  }

  return {
    encode(records, isStart) {
      const [header, first] = opening(records, isStart);
      if (header.length === 0) return '';
      const rowOf = rowMaker(header, sink);
      let text = first;
      for (const record of records) {
        const cells = rowOf(record).map((value, at) =>
          cellOf(value, header[at] as string, record as object),
        );
        text += lineOf(cells, delimiter);
      }
      [columns, old] = [header, undefined];
      return text;
    },
    async *resume(file) {
      const found = await survey(file, delimiter);
      const { header } = found;
      const isLacking = (column: string) =>
        !header.includes(column) && !header.includes(guarded(column));
      const isSet = header.length > 0 && !isBegunIn(found, settings.columns ?? []);
      const lacking = isSet ? settings.columns?.find(isLacking) : undefined;
      if (lacking !== undefined) {
        const cure = 'Check columns and delimiter, or write a new file';
        throw new FileError(file.name, 1, `the header lacks the column '${lacking}'. ${cure}.`);
      }
      old = found;
      if (found.lacksLineEnd && found.loneLine === undefined) yield '\n';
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
