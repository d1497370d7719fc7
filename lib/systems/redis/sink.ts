import type { MonoTypeOperatorFunction } from 'rxjs';
import { PartialWriteError } from '../../base/errors.js';
import { outageRetry } from '../../base/retry.js';
import {
  connectorSink,
  recordsOf,
  type RecordOf,
  type SinkOptions,
} from '../../io/connector/sink.js';
import type { RedisClient } from './client.js';
import { commandsFrom } from './commands.js';
import { Connection } from './connection.js';
import { isReply, isTransient, RedisConnectionError } from './errors.js';
import { transact, type Step } from './transact.js';

/** A sink of each record's commands, without option checks. */
export function commandSink<Batch>(
  kind: string,
  redis: RedisClient,
  commandsFor: (record: RecordOf<Batch>) => unknown,
  options: SinkOptions<Batch>,
): MonoTypeOperatorFunction<Batch> {
  // The connection keeps the deadline, since one that has gone silent must be replaced.
  const { timeoutMs = 30_000, ...others } = options;
  const { name = kind } = options;

  async function write(connection: Connection, batch: Batch): Promise<void> {
    const steps: Step[] = [];
    const rejected = new Map<number, unknown>();
    for (const [record, value] of recordsOf(batch).entries()) {
      try {
        for (const command of commandsFrom(name, commandsFor(value))) {
          steps.push({ record, command });
        }
      } catch (error) {
        rejected.set(record, error);
      }
    }
    if (steps.length > 0) await connection.use((client) => transact(client, steps, rejected));
    if (rejected.size === 0) return;
    throw new PartialWriteError(new Map([...rejected].sort(([a], [b]) => a - b)));
  }

  return connectorSink(kind, { ...others, retry: outageRetry(options.retry, isTransient) }, () => {
    const connection = new Connection(redis, timeoutMs);
    return {
      write: (batch) => write(connection, batch),
      // The replies that blame a record are all inside a PartialWriteError.
      isOutage: (error) => isReply(error) || error instanceof RedisConnectionError,
      close: () => connection.close(),
    };
  });
}
