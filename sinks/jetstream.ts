import type { JetStreamClient } from '@nats-io/jetstream';
import type { MonoTypeOperatorFunction } from 'rxjs';
import { checkArgument, checkOptions, having } from '../lib/base/options.js';
import { outageRetry } from '../lib/base/retry.js';
import { connectorSink, sinkRules } from '../lib/io/connector/sink.js';
import { isTransient } from '../lib/systems/nats/client.js';
import { writeOptions, type ToJetStreamOptions } from '../lib/systems/nats/options.js';
import { batchPublisher } from '../lib/systems/nats/writer.js';

const clientRule = having('a JetStream client, from jetstream(connection)', 'jetstreamManager');

/** Publishes each record in order, and passes a batch on once the stream has stored all of it. */
export function toJetStream<Batch>(
  js: JetStreamClient,
  options: ToJetStreamOptions<NoInfer<Batch>>,
): MonoTypeOperatorFunction<Batch> {
  checkArgument('toJetStream', 'client', js, clientRule);
  checkOptions('toJetStream', options, { ...sinkRules, ...writeOptions });
  const retry = outageRetry(options.retry, isTransient);
  // `write` names every record that is at fault, so any other failure is none of theirs.
  return connectorSink('toJetStream', { ...options, retry }, () => ({
    write: batchPublisher(js, options),
    isOutage: () => true,
  }));
}
