import type { Observable } from 'rxjs';
import { settingsOf } from '../lib/base/description.js';
import {
  readJsonLinesOptions,
  type ReadJsonLinesOptions,
} from '../lib/io/codecs/json-lines/options.js';
import { fileSource, type FileInput } from '../lib/io/files/file-source.js';
import { jsonLinesFormat } from '../lib/io/files/formats.js';

/**
 * Reads a file or stream with a JSON value on each line, on demand, in batches of `batchSize`.
 * A path that ends in `.gz` is unzipped. An integer too large for a number becomes a bigint.
 *
 * It holds the batch being filled and about a megabyte of the file, or one line if that is larger.
 */
export function readJsonLines<T = unknown>(
  input: FileInput,
  options: ReadJsonLinesOptions<T> = {},
): Observable<T[]> {
  const settings = settingsOf('readJsonLines', options, readJsonLinesOptions);
  return fileSource('readJsonLines', input, settings, jsonLinesFormat(settings));
}
