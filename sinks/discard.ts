import type { MonoTypeOperatorFunction } from 'rxjs';
import { checkOptions } from '../lib/base/options.js';
import { connectorSink, sinkRules, type SinkOptions } from '../lib/io/connector/sink.js';

/** A sink that stores nothing, for trials and for pipelines whose handlers do all the work. */
export function discard<T>(options: SinkOptions<T> = {}): MonoTypeOperatorFunction<T> {
  checkOptions('discard', options, sinkRules);
  return connectorSink('discard', options, () => ({ write: () => undefined }));
}
