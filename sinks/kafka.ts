import type { MonoTypeOperatorFunction } from 'rxjs';
import { OptionError } from '../lib/base/errors.js';
import { checkOptions } from '../lib/base/options.js';
import { outageRetry } from '../lib/base/retry.js';
import { connectorSink, sinkRules, type RecordOf } from '../lib/io/connector/sink.js';
import { isTransient } from '../lib/systems/kafka/errors.js';
import { optionsOfClient, type KafkaClient } from '../lib/systems/kafka/internals.js';
import { writeOptions, type ToKafkaOptions } from '../lib/systems/kafka/options.js';
import { canWriteZstd } from '../lib/systems/kafka/wire/compression.js';
import { keyBytes } from '../lib/systems/kafka/writing/messages.js';
import { openDestination } from '../lib/systems/kafka/writing/writer.js';

const UNUSED = {
  serializers: 'encode',
  beforeSerialization: 'encode',
  registry: 'encode',
  partitioner: 'partition',
};

/**
 * Writes each record as a message, and passes a batch on once every replica that is in step has it.
 * A retry repeats no message and keeps each key's order. The client says how to connect.
 */
export function toKafka<Batch>(
  client: KafkaClient,
  options: ToKafkaOptions<NoInfer<Batch>>,
): MonoTypeOperatorFunction<Batch> {
  const own = optionsOfClient('toKafka', client, UNUSED);
  checkOptions('toKafka', options, { ...sinkRules, ...writeOptions });
  const { name = 'toKafka', key, compression = own.compression ?? 'none' } = options;
  if (compression === 'zstd' && !canWriteZstd)
    throw new OptionError("toKafka: the compression 'zstd' needs Node 22.15 or later. Try 'lz4'.");
  const retry = outageRetry(options.retry, isTransient);
  // Keys with the same bytes share a lane, whatever their types.
  const laneKey = (record: RecordOf<Batch>) => keyBytes(name, key?.(record))?.join();
  return connectorSink<Batch>('toKafka', { ...options, retry, key: key && laneKey }, () =>
    openDestination(own, { ...options, compression }),
  );
}
