import type { Redis } from 'ioredis';
import type { MonoTypeOperatorFunction } from 'rxjs';
import { PartialWriteError } from '../../base/errors.js';
import { outageRetry } from '../../base/retry.js';
import {
  connectorSink,
  recordsOf,
  type RecordOf,
  type SinkOptions,
} from '../../io/connector/sink.js';
import { RedisConnection, type RedisClient } from './client.js';
import { commandsFrom, type RedisCommand } from './commands.js';
import { isOutage, isReply, isTransient, RedisConnectionError } from './errors.js';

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

  async function write(connection: RedisConnection, batch: Batch): Promise<void> {
    let commands: RecordCommand[] = [];
    const rejected = new Map<number, unknown>();
    for (const [record, value] of recordsOf(batch).entries()) {
      try {
        for (const command of commandsFrom(name, commandsFor(value))) {
          commands.push({ record, command });
        }
      } catch (error) {
        rejected.set(record, error);
      }
    }
    const long = commands.filter(({ command }) => hasLonger(command, LEAST_BULK_LIMIT));
    if (long.length > 0) {
      // Redis would hang up on these, which looks like an outage that never ends.
      const limit = await connection.use(bulkLimit);
      for (const { record } of long.filter(({ command }) => hasLonger(command, limit))) {
        const problem = `an argument is over the ${limit} bytes of the server's proto-max-bulk-len`;
        rejected.set(record, new RangeError(`${name}: ${problem}.`));
      }
      commands = commands.filter(({ record }) => !rejected.has(record));
    }
    if (commands.length > 0) await connection.use((client) => transact(client, commands, rejected));
    if (rejected.size === 0) return;
    throw new PartialWriteError(new Map([...rejected].sort(([a], [b]) => a - b)));
  }

  return connectorSink(kind, { ...others, retry: outageRetry(options.retry, isTransient) }, () => {
    const connection = new RedisConnection(redis, timeoutMs);
    return {
      write: (batch) => write(connection, batch),
      // The replies that blame a record are all inside a PartialWriteError.
      isOutage: (error) => isReply(error) || error instanceof RedisConnectionError,
      close: () => connection.close(),
    };
  });
}

const LEAST_BULK_LIMIT = 2 ** 20;
const USUAL_BULK_LIMIT = 2 ** 29;

const hasLonger = (command: RedisCommand, bytes: number): boolean =>
  command.some((part) =>
    typeof part === 'string'
      ? 3 * part.length > bytes && Buffer.byteLength(part) > bytes
      : Buffer.isBuffer(part) && part.length > bytes,
  );

/** Managed servers refuse to tell it. */
async function bulkLimit(client: Redis): Promise<number> {
  const reply = await client.call('config', 'GET', 'proto-max-bulk-len').catch((error: unknown) => {
    if (!isReply(error)) throw error;
  });
  return Number((reply as string[] | undefined)?.[1] ?? USUAL_BULK_LIMIT);
}

/** A command, and the index of the record that it was made from. */
interface RecordCommand {
  readonly record: number;
  readonly command: RedisCommand;
}

/**
 * Sends the commands in one round trip, and notes in `rejected` the records that Redis refused. They go
 * as a transaction, or an outage that ends halfway would let later records overtake earlier ones.
 */
async function transact(
  client: Redis,
  commands: readonly RecordCommand[],
  rejected: Map<number, unknown>,
): Promise<void> {
  const pipeline = client.pipeline().call('multi');
  for (const { command } of commands) {
    // ioredis 5 adds its `keyPrefix` only for a name in lower case.
    pipeline.call(command[0].toLowerCase(), command.slice(1) as string[]);
  }
  const replies = (await pipeline.call('exec').exec()) ?? [];
  const [notBegun, ...notQueued] = replies.map(([error]) => error);
  const notRun = notQueued.pop();
  if (notBegun) throw notBegun;

  const results = notRun ? notQueued : (replies.at(-1)?.[1] as unknown[]);
  for (const [at, { record }] of commands.entries()) {
    const result = results[at];
    if (!(result instanceof Error)) continue;
    if (!isReply(result) || isOutage(result)) throw result;
    if (!rejected.has(record)) rejected.set(record, result);
  }
  if (!notRun) return;

  // A malformed command discards the whole transaction, so the other records go again.
  const rest = commands.filter(({ record }) => !rejected.has(record));
  if (!isReply(notRun) || rest.length === commands.length) throw notRun;
  await transact(client, rest, rejected);
}
