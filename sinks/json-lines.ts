import type { MonoTypeOperatorFunction } from 'rxjs';
import { checkOptions } from '../lib/base/options.js';
import { jsonLinesEncoder } from '../lib/io/codecs/json-lines/codec.js';
import type { FileSinkOptions } from '../lib/io/codecs/sink-options.js';
import { fileSink, fileSinkRules, type FileTarget } from '../lib/io/files/file-sink.js';

/**
 * Writes each record as a line of JSON, to a file or stream, and passes a batch on once it is
 * written. A path that ends in `.gz` is zipped. A bigint keeps all its digits.
 */
export function toJsonLines<Batch>(
  target: FileTarget,
  options: FileSinkOptions<NoInfer<Batch>> = {},
): MonoTypeOperatorFunction<Batch> {
  checkOptions('toJsonLines', options, fileSinkRules);
  return fileSink('toJsonLines', target, options, () => jsonLinesEncoder);
}
