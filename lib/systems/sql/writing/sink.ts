import type { MonoTypeOperatorFunction } from 'rxjs';
import { outageRetry } from '../../../base/retry.js';
import { connectorSink, type SinkContext, type SinkOptions } from '../../../io/connector/sink.js';
import type { Database } from '../dialect.js';
import { SILENCE_MS } from '../options.js';

/** A sink that rides out transient errors, and gives `onError` only what a row is to blame for. */
export function sqlSink<Batch>(
  kind: string,
  { dialect: { errors } }: Database,
  options: SinkOptions<Batch>,
  open: (
    context: SinkContext,
  ) => (batch: Batch, context: { readonly signal: AbortSignal }) => Promise<void>,
): MonoTypeOperatorFunction<Batch> {
  const { timeoutMs = SILENCE_MS } = options;
  const retry = outageRetry(options.retry, errors.isTransientOrLate);
  return connectorSink(kind, { ...options, timeoutMs, retry }, (context) => ({
    write: open(context),
    isOutage: (error) => !errors.blamesRow(error),
  }));
}
