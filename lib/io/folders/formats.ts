import { optionName, type SettingsOf } from '../../base/description.js';
import { isObject } from '../../base/options.js';
import { decodeParquet } from '../codecs/parquet/codec.js';
import { csvFormat, jsonLinesFormat, ownFormat } from '../files/formats.js';
import { FileError } from '../locations/file-error.js';
import type { FormatOf } from './folder-read.js';
import type { FileRecord, formatOptions, readFilesOptions, ReadFilesOptions } from './options.js';
import { folderFieldsOf } from './pattern.js';

export type FilesSettings = SettingsOf<
  typeof formatOptions & typeof readFilesOptions,
  ReadFilesOptions<unknown>
>;

const BY_SUFFIX = new Map<string, 'csv' | 'json-lines' | 'parquet'>([
  ['csv', 'csv'],
  ['tsv', 'csv'],
  ['jsonl', 'json-lines'],
  ['ndjson', 'json-lines'],
  ['json', 'json-lines'],
  ['parquet', 'parquet'],
  ['parq', 'parquet'],
  ['pq', 'parquet'],
]);

/** How `readFiles` reads each file of a pattern. */
export const formatsOf =
  (pattern: string, settings: FilesSettings): FormatOf =>
  ({ location: { name } }, { onProgress }) => {
    const suffix = /\.(\w+?)(\.gz)?$/.exec(name.toLowerCase())?.[1] ?? '';
    const { format = BY_SUFFIX.get(suffix), columns } = settings;
    if (!format) {
      const problem = `its suffix names no format. Set ${optionName(settings, 'format')}, or leave it out of the pattern.`;
      throw new FileError(name, undefined, problem);
    }
    const chosen = format === 'parquet' ? columns : undefined;
    const { decode, names } = withFields(name, pattern, settings, chosen);
    if (typeof format === 'object') return ownFormat(format, { decode });
    if (format === 'parquet') {
      const own = { ...settings, onProgress, mayLack: names };
      return { decode: (input) => decodeParquet(input, own), remake: decode };
    }
    if (format === 'csv') return csvFormat({ ...settings, decode });
    const { splitArrays = suffix === 'json' } = settings;
    return jsonLinesFormat({
      ...settings,
      splitArrays,
      decode: decode as (row: unknown) => unknown,
    });
  };

/** The user's `decode`, after the fields that a file's name gives. A record's own field keeps its value and type. */
export function withFields(
  file: string,
  pattern: string,
  { decode, folderFields, fileField }: Pick<FilesSettings, 'decode' | 'folderFields' | 'fileField'>,
  chosen?: readonly string[],
): { decode: FilesSettings['decode']; names: string[] } {
  const all = folderFields ? [...folderFieldsOf(file, pattern)] : [];
  const fields = all.filter(([name]) => chosen?.includes(name) ?? true);
  const names = fields.map(([name]) => name);
  if (fields.length === 0 && fileField === undefined) return { decode, names };
  const complete = (row: FileRecord): unknown => {
    if (isObject(row)) {
      for (const [name, value] of fields) if (!Object.hasOwn(row, name)) row[name] = value;
      if (fileField !== undefined) row[fileField] = file;
    }
    return decode ? decode(row) : row;
  };
  return { decode: complete, names };
}
