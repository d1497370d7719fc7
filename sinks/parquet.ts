import type { MonoTypeOperatorFunction } from 'rxjs';
import { settingsOf } from '../lib/base/description.js';
import { parquetEncoders } from '../lib/io/codecs/parquet/codec.js';
import { toParquetOptions, type ToParquetOptions } from '../lib/io/codecs/parquet/sink-options.js';
import { rollingOptions } from '../lib/io/codecs/sink-options.js';
import { fileSink, type FileTarget } from '../lib/io/files/file-sink.js';
import { stageRules } from '../lib/kernel/flow/stage.js';

/**
 * Writes records as Parquet, to a file, a series of files or a stream. It passes a batch on at once,
 * but acknowledges it only when its file is finished, since until then none of it can be read.
 *
 * Behind a source that acknowledges, it rolls by itself and replaces no file. It holds one row group,
 * or with `partitionBy` about 64 MB.
 */
export function toParquet<Batch>(
  target: FileTarget,
  options: ToParquetOptions<NoInfer<Batch>> = {},
): MonoTypeOperatorFunction<Batch> {
  const settings = settingsOf('toParquet', options, {
    ...stageRules,
    ...toParquetOptions,
    ...rollingOptions,
  });
  return fileSink(
    'toParquet',
    target,
    { ...options, isMergeable: true },
    parquetEncoders(settings.name ?? 'toParquet', settings),
  );
}
