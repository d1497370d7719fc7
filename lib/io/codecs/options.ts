// The options that the readers share.
import { option, type Option, type OptionsOf } from '../../base/description.js';
import { callable, either, milliseconds, oneOf, whole, type Rule } from '../../base/options.js';
import type { OnError } from '../../kernel/flow/on-error.js';
import { decodingOptions, streamSourceOptions } from '../connector/options.js';
import type { BadRow } from './codec.js';
import { MEGABYTE } from './record-size.js';

export const resumeOption = option(
  callable as Rule<(passed: number) => void>,
  'When a run with a store resumes, called with the number of records that it skips.',
);

export const decodeOption = decodingOptions.decode;

/** Add it to a reader's options, to check its rows and give its records their type. */
export interface Decoded<Row, T> {
  /** Checks a row and gives the record. If it fails, the row meets `onError`. */
  readonly decode: (row: Row) => T | PromiseLike<T>;
}

export const fileSourceOptions = {
  onProgress: option(
    callable as Rule<(fraction: number) => void>,
    'Called with the fraction of the file read so far, from 0 to 1. Not called for a stream.',
  ),
  onResume: resumeOption,
  onError: decodingOptions.onError as Option<OnError<BadRow>> & { readonly default: 'fail' },
  ...streamSourceOptions,
  flushMs: option(either(milliseconds(), oneOf(null)), streamSourceOptions.flushMs.means, {
    defaultInWords: '1,000, but off for a path',
  }),
};

export const readWithOptions = { decode: decodeOption, ...fileSourceOptions };

/** What a reader of a file or stream takes. */
export type FileSourceOptions = OptionsOf<typeof fileSourceOptions>;

const encodingRule: Rule<string> = {
  takes: "the name of an encoding, such as 'utf-8', 'windows-1252' or 'utf-16le'",
  accepts: (name) => {
    try {
      return typeof name === 'string' && Boolean(new TextDecoder(name));
    } catch {
      return false;
    }
  },
};

export const textOptions = {
  encoding: option(
    encodingRule,
    "Any name that `TextDecoder` knows, such as `'windows-1252'` or `'utf-16le'`. A byte order mark overrides it.",
    {
      default: 'utf-8',
      yaml: 'encoding',
    },
  ),
  maxRecordBytes: option(
    whole(1, 256 * MEGABYTE),
    'The largest record, counted in UTF-8, up to 256 MB. A larger one fails the run.',
    { default: 16 * MEGABYTE, yaml: 'max_record_bytes' },
  ),
};

/** What a reader of text takes. */
export type TextOptions = OptionsOf<typeof textOptions>;
