import type { MonoTypeOperatorFunction } from 'rxjs';
import { settingsOf } from '../lib/base/description.js';
import { csvEncoder } from '../lib/io/codecs/csv/encode.js';
import { toCsvOptions, type ToCsvOptions } from '../lib/io/codecs/csv/sink-options.js';
import { fileSink, fileSinkRules, type FileTarget } from '../lib/io/files/file-sink.js';

/**
 * Writes records as CSV under a header, to a file or stream, and passes a batch on once it is
 * written. A path that ends in `.gz` is zipped. A record with a field that the header lacks fails.
 */
export function toCsv<Batch>(
  target: FileTarget,
  options: ToCsvOptions<NoInfer<Batch>> = {},
): MonoTypeOperatorFunction<Batch> {
  const settings = settingsOf('toCsv', options, { ...fileSinkRules, ...toCsvOptions });
  const encoder = csvEncoder(settings.name ?? 'toCsv', settings);
  return fileSink('toCsv', target, options, () => encoder);
}
