import type { Observable } from 'rxjs';
import { settingsOf } from '../lib/base/description.js';
import { checkArgument, having } from '../lib/base/options.js';
import type { FileCodec } from '../lib/io/codecs/codec.js';
import { fileSourceOptions, type FileSourceOptions } from '../lib/io/codecs/options.js';
import { fileSource, type FileInput } from '../lib/io/files/file-source.js';

/** Reads a file or stream in a format of your own, on demand, in batches of `batchSize`. */
export function readWith<T>(
  codec: Required<Pick<FileCodec<T>, 'decode'>>,
  input: FileInput,
  options: FileSourceOptions = {},
): Observable<T[]> {
  checkArgument('readWith', 'codec', codec, having('a codec with decode', 'decode'));
  const settings = settingsOf('readWith', options, fileSourceOptions);
  return fileSource('readWith', input, settings, (file) => codec.decode(file));
}
