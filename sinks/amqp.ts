import type { RecoveringChannelModel } from 'amqplib';
import type { MonoTypeOperatorFunction } from 'rxjs';
import { OptionError } from '../lib/base/errors.js';
import { checkArgument, checkOptions } from '../lib/base/options.js';
import { outageRetry } from '../lib/base/retry.js';
import { isPublishOutage } from '../lib/io/connector/confirmed.js';
import { connectorSink, sinkRules } from '../lib/io/connector/sink.js';
import { connectionRule } from '../lib/systems/amqp/client.js';
import { writeOptions, type ToAmqpOptions } from '../lib/systems/amqp/options.js';
import { openDestination } from '../lib/systems/amqp/writer.js';

/** Publishes each record as a persistent message, and passes a batch on once queues have all of it. */
export function toAmqp<Batch>(
  connection: RecoveringChannelModel,
  options: ToAmqpOptions<NoInfer<Batch>>,
): MonoTypeOperatorFunction<Batch> {
  checkArgument('toAmqp', 'connection', connection, connectionRule);
  checkOptions('toAmqp', options, { ...sinkRules, ...writeOptions });
  const { queue, exchange, routingKey } = options;
  if (queue === undefined ? exchange === undefined : (exchange ?? routingKey) !== undefined) {
    throw new OptionError('toAmqp: give either queue, or exchange and perhaps routingKey.');
  }
  const retry = outageRetry(options.retry, isPublishOutage);
  return connectorSink('toAmqp', { ...options, retry }, (context) =>
    openDestination(connection, options, context),
  );
}
