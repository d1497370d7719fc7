import type { MonoTypeOperatorFunction } from 'rxjs';
import { checkOptions } from '../lib/base/options.js';
import { fileSinkRules, textSink, type FileSinkOptions } from '../lib/io/files/text-sink.js';
import { toJson } from '../lib/io/json/to-json.js';
import { placeOf, type FileTarget } from '../lib/io/locations/location.js';

/**
 * Writes each record as a line of JSON, to a file or stream, and passes a batch on once it is
 * written. A path that ends in `.gz` is zipped. A bigint keeps all its digits.
 */
export function toJsonLines<Batch>(
  target: FileTarget,
  options: FileSinkOptions<NoInfer<Batch>> = {},
): MonoTypeOperatorFunction<Batch> {
  const place = placeOf('toJsonLines', target);
  checkOptions('toJsonLines', options, fileSinkRules);
  return textSink('toJsonLines', place, options, {
    async write(output, records) {
      let text = '';
      for (const record of records) text += `${toJson(record)}\n`;
      await output.write(Buffer.from(text));
    },
  });
}
