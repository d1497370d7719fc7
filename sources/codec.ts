import type { Observable } from 'rxjs';
import { settingsOf } from '../lib/base/description.js';
import { checkArgument, having } from '../lib/base/options.js';
import type { FileCodec } from '../lib/io/codecs/codec.js';
import { readWithOptions, type Decoded, type FileSourceOptions } from '../lib/io/codecs/options.js';
import { fileSource, type FileInput } from '../lib/io/files/file-source.js';
import { ownFormat } from '../lib/io/files/formats.js';

/** Reads a file or stream in a format of your own, on demand, in batches of `batchSize`. */
export function readWith<Row, T>(
  codec: Required<Pick<FileCodec<Row>, 'decode'>>,
  input: FileInput,
  options: FileSourceOptions & Decoded<Row, T>,
): Observable<T[]>;
export function readWith<T>(
  codec: Required<Pick<FileCodec<T>, 'decode'>>,
  input: FileInput,
  options?: FileSourceOptions,
): Observable<T[]>;
export function readWith(
  codec: Required<Pick<FileCodec, 'decode'>>,
  input: FileInput,
  options: FileSourceOptions & Partial<Decoded<never, unknown>> = {},
): Observable<unknown[]> {
  checkArgument('readWith', 'codec', codec, having('a codec with decode', 'decode'));
  const settings = settingsOf('readWith', options, readWithOptions);
  return fileSource('readWith', input, settings, ownFormat(codec, settings));
}
