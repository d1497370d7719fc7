import type { MonoTypeOperatorFunction } from 'rxjs';
import { outageRetry } from '../../../base/retry.js';
import {
  connectorSink,
  recordsOf,
  type RecordOf,
  type SinkContext,
  type SinkOptions,
} from '../../../io/connector/sink.js';
import type { Database } from '../dialect.js';
import { InUseError, NoAnswerError } from '../errors.js';
import { sharesPool } from '../kysely-internals.js';
import { Early } from './early.js';
import { noteSink } from './pool-users.js';
import { StagedRows, type RowWriter } from './staged-rows.js';

/**
 * A sink that rides out transient errors, and gives `onError` only what a row is to blame for. If it
 * is last, and the run's store is in its database, it writes within the run's commits.
 */
export function sqlSink<Batch>(
  kind: string,
  database: Database,
  options: SinkOptions<Batch>,
  open: (context: SinkContext) => RowWriter<RecordOf<Batch>>,
): MonoTypeOperatorFunction<Batch> {
  const { db, dialect } = database;
  const retry = outageRetry(options.retry, dialect.errors.isTransientOrLate);
  // The transaction measures silence, where the stage would measure the whole attempt.
  return connectorSink(kind, { ...options, timeoutMs: undefined, retry }, (context) => {
    const writer = open(context);
    const leavePool = noteSink(db);
    let staged: StagedRows<RecordOf<Batch>> | undefined;
    const changesIn = new Early((records: readonly RecordOf<Batch>[]) =>
      records.map(writer.changeOf),
    );

    async function write(batch: Batch, signal: AbortSignal): Promise<void> {
      const records = recordsOf(batch);
      const changes = changesIn.take(records);
      if (changes.length === 0) return;
      const commits = staged ? undefined : context.commits();
      if (commits && sharesPool(db, commits.client)) {
        staged = new StagedRows(database, writer, commits, context);
      }
      await writer.open?.(signal);
      signal.throwIfAborted();
      if (staged) staged.add(records, changes);
      else await writer.apply(changes, signal);
    }

    return {
      write: (batch, { signal }) =>
        write(batch, signal).catch((cause: unknown) => {
          // A server that is away may leave every new connection unanswered.
          const isAway = cause instanceof InUseError && context.outage().isEndless;
          throw isAway ? new NoAnswerError(cause.message) : cause;
        }),
      prepare(batch) {
        if (Array.isArray(batch) && !staged) writer.prepare?.(changesIn.prepare(batch));
      },
      tellsWhenSent: writer.tellsWhenSent === true && !dialect.hasOneWriter,
      isOutage: (error) => !dialect.errors.blamesRow(error),
      close(isComplete) {
        leavePool();
        return staged ? staged.close(isComplete) : isComplete && writer.finish?.();
      },
    };
  });
}
