import type { MonoTypeOperatorFunction } from 'rxjs';
import { checkArgument, checkOptions, having } from '../lib/base/options.js';
import type { FileCodec } from '../lib/io/codecs/codec.js';
import type { FileSinkOptions } from '../lib/io/codecs/sink-options.js';
import type { RecordOf } from '../lib/io/connector/sink.js';
import { fileSink, fileSinkRules, type FileTarget } from '../lib/io/files/file-sink.js';

/** Writes records to a file or stream in a format of your own, and passes a batch on once it is written. */
export function writeWith<Batch>(
  codec: Required<Pick<FileCodec<RecordOf<NoInfer<Batch>>>, 'encoder'>>,
  target: FileTarget,
  options: FileSinkOptions<NoInfer<Batch>> = {},
): MonoTypeOperatorFunction<Batch> {
  checkArgument('writeWith', 'codec', codec, having('a codec with encoder', 'encoder'));
  checkOptions('writeWith', options, fileSinkRules);
  return fileSink('writeWith', target, options, () => codec.encoder());
}
