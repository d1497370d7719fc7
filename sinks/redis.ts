import type { MonoTypeOperatorFunction } from 'rxjs';
import { callable, checkArgument, checkOptions } from '../lib/base/options.js';
import { sinkRules, type RecordOf, type SinkOptions } from '../lib/io/connector/sink.js';
import { checkClient, type RedisClient } from '../lib/systems/redis/client.js';
import type { RedisCommand } from '../lib/systems/redis/commands.js';
import { commandSink } from '../lib/systems/redis/writer.js';

/**
 * Sends the commands that `commandsFor` makes of each record: one, several or none. A batch goes as
 * one transaction in one round trip, and is passed on once every reply is checked.
 *
 * `onError` gets only records whose own commands fail. An outage is retried with the whole batch,
 * and then fails the run. It writes on a connection of its own, made like `redis`.
 */
export function toRedis<Batch>(
  redis: RedisClient,
  commandsFor: (record: RecordOf<NoInfer<Batch>>) => RedisCommand | readonly RedisCommand[],
  options: SinkOptions<NoInfer<Batch>> = {},
): MonoTypeOperatorFunction<Batch> {
  checkClient('toRedis', redis);
  checkArgument('toRedis', 'commandsFor', commandsFor, callable);
  checkOptions('toRedis', options, sinkRules);
  return commandSink<Batch>('toRedis', redis, commandsFor, options);
}
