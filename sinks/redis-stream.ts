import type { MonoTypeOperatorFunction } from 'rxjs';
import { OptionError } from '../lib/base/errors.js';
import { keyFrom, placeOf } from '../lib/base/key.js';
import { checkArgument, checkOptions, describe, isObject, text } from '../lib/base/options.js';
import { sinkRules, type RecordOf } from '../lib/io/connector/sink.js';
import { toJson } from '../lib/io/json/to-json.js';
import { checkClient, type RedisClient } from '../lib/systems/redis/client.js';
import { writeStreamOptions, type ToRedisStreamOptions } from '../lib/systems/redis/options.js';
import { commandSink } from '../lib/systems/redis/writer.js';

const asJson = (record: unknown): Record<string, string> => ({ data: toJson(record) });

/**
 * Adds an entry to a stream for each record, and otherwise works as `toRedis` does. With
 * `partitions`, a key always goes to the same stream, so one reader for each keeps its order.
 */
export function toRedisStream<Batch>(
  redis: RedisClient,
  stream: string,
  options: ToRedisStreamOptions<NoInfer<Batch>> = {},
): MonoTypeOperatorFunction<Batch> {
  checkClient('toRedisStream', redis);
  checkArgument('toRedisStream', 'stream', stream, text);
  checkOptions('toRedisStream', options, { ...sinkRules, ...writeStreamOptions });
  const { fields = asJson, partitions, maxLength, ...sinkOptions } = options;
  const { key, name = 'toRedisStream' } = options;
  if (partitions && !key) {
    throw new OptionError('toRedisStream: partitions needs key, which chooses among them.');
  }
  const trim = maxLength ? ['MAXLEN', '~', maxLength] : [];

  const streamFor = (record: RecordOf<Batch>): string =>
    partitions ? `${stream}:${placeOf(keyFrom(name, key?.(record)), partitions)}` : stream;

  function add(record: RecordOf<Batch>): unknown[] {
    const made: unknown = fields(record);
    const pairs: unknown[][] = isObject(made) ? Object.entries(made) : [];
    if (pairs.length === 0) {
      throw new TypeError(
        `${name}: fields must return an object with a field or more, but gave ${describe(made)}.`,
      );
    }
    return ['XADD', streamFor(record), ...trim, '*', ...pairs.flat()];
  }

  return commandSink<Batch>('toRedisStream', redis, add, sinkOptions);
}
