import { option, type OptionsOf, type SettingsOf } from '../../base/description.js';
import { either, flag, having, milliseconds, oneOf, text } from '../../base/options.js';
import type { FileCodec } from '../codecs/codec.js';
import { readCsvOptions } from '../codecs/csv/options.js';
import { readJsonLinesOptions } from '../codecs/json-lines/options.js';
import { decodeOption, fileSourceOptions, textOptions } from '../codecs/options.js';
import { readParquetOptions } from '../codecs/parquet/options.js';
import { checkpointStoreRule } from '../connector/checkpoint.js';
import { streamSourceOptions } from '../connector/options.js';
import type { FileLocation } from '../locations/location.js';
import { pathRule } from '../locations/path.js';
import type { KeptLetter } from './letters.js';

/** A glob, a folder or a file, as a path or a `file:` URL, or a location that can `list`. */
export type FilePattern = string | URL | FileLocation;

/** A row's values, by the names of their fields. */
export type FileRecord = Record<string, unknown>;

/** Those of every reader of many files. */
export const folderOptions = {
  checkpoint: option(
    either(pathRule, checkpointStoreRule),
    'A file, or a store such as `checkpointTable`, that records finished rows. Without it, every run reads everything.',
  ),
  follow: option(flag, 'Keeps polling for new files until stopped.', {
    default: false,
    yaml: 'follow',
  }),
  pollMs: option(milliseconds(), 'The time between polls.', { default: 1000, yaml: 'poll_ms' }),
  settleMs: option(milliseconds(0), 'How long a local file must be unchanged before it is read.', {
    default: 1000,
    yaml: 'settle_ms',
  }),
  waitMs: option(
    milliseconds(0),
    'Without `follow`, how much longer to wait for a file that is being written.',
    { default: 10_000, yaml: 'wait_ms' },
  ),
  onProgress: {
    ...fileSourceOptions.onProgress,
    means: 'Called with the fraction read so far, from 0 to 1. Not called with `follow`.',
  },
  onError: fileSourceOptions.onError,
  ...streamSourceOptions,
  flushMs: { ...fileSourceOptions.flushMs, defaultInWords: '1,000 with `follow`, otherwise off' },
};

export type FolderSettings = SettingsOf<typeof folderOptions>;

export const readFilesOptions = {
  format: option(
    either(
      oneOf('csv', 'json-lines', 'parquet'),
      having<Required<Pick<FileCodec, 'decode'>>>('a codec with decode', 'decode'),
    ),
    "`'csv'`, `'json-lines'`, `'parquet'` or a codec of your own, for all the files.",
    { defaultInWords: "by each file's suffix" },
  ),
  decode: decodeOption,
  folderFields: option(flag, 'Adds a field for each folder such as `day=2026-03-04`.', {
    default: true,
    yaml: 'folder_fields',
  }),
  fileField: option(text, "Adds a field with this name, holding the name of the record's file.", {
    yaml: 'file_field',
  }),
  ...folderOptions,
};

/** Each applies to the files of its own format. */
export const formatOptions = {
  ...readParquetOptions,
  ...readJsonLinesOptions,
  ...readCsvOptions,
  splitArrays: option(flag, readJsonLinesOptions.splitArrays.means, {
    defaultInWords: 'on for a `.json` file',
  }),
};

/** What `readFiles` takes: its own options, and those of `readCsv`, `readJsonLines` and `readParquet`. */
export interface ReadFilesOptions<T = FileRecord>
  extends
    OptionsOf<typeof readFilesOptions>,
    Omit<OptionsOf<typeof formatOptions>, keyof typeof readFilesOptions | 'onResume'> {
  readonly decode?: (row: FileRecord) => T | PromiseLike<T>;
  readonly onHeader?: (names: string[]) => unknown;
}

export const letterOptions = {
  stage: option(text, 'Reads only the letters from the stage with this name.', {
    defaultInWords: 'all',
  }),
  decode: decodeOption,
  maxRecordBytes: { ...textOptions.maxRecordBytes, default: 256 * 2 ** 20 },
};

/** What `readDeadLetters` takes. */
export interface ReadDeadLettersOptions<T = KeptLetter>
  extends OptionsOf<typeof letterOptions>, OptionsOf<typeof folderOptions> {
  readonly decode?: (letter: KeptLetter) => T | PromiseLike<T>;
}
