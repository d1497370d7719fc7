import type { MonoTypeOperatorFunction } from 'rxjs';
import { outageRetry } from '../../../base/retry.js';
import { connectorSink, type SinkContext, type SinkOptions } from '../../../io/connector/sink.js';
import type { Database } from '../dialect.js';
import { InUseError, NoAnswerError } from '../errors.js';
import { noteSink } from './pool-users.js';

/** A sink that rides out transient errors, and gives `onError` only what a row is to blame for. */
export function sqlSink<Batch>(
  kind: string,
  { db, dialect: { errors } }: Database,
  options: SinkOptions<Batch>,
  open: (
    context: SinkContext,
  ) => (batch: Batch, context: { readonly signal: AbortSignal }) => Promise<void>,
): MonoTypeOperatorFunction<Batch> {
  const retry = outageRetry(options.retry, errors.isTransientOrLate);
  // The transaction measures silence, where the stage would measure the whole attempt.
  return connectorSink(kind, { ...options, timeoutMs: undefined, retry }, (context) => {
    const write = open(context);
    return {
      write: (batch, attempt) =>
        write(batch, attempt).catch((cause: unknown) => {
          // A server that is away may leave every new connection unanswered.
          const isAway = cause instanceof InUseError && context.outage().isEndless;
          throw isAway ? new NoAnswerError(cause.message) : cause;
        }),
      isOutage: (error) => !errors.blamesRow(error),
      close: noteSink(db),
    };
  });
}
