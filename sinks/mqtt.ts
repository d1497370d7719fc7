import type { MqttClient } from 'mqtt';
import type { MonoTypeOperatorFunction } from 'rxjs';
import { OptionError } from '../lib/base/errors.js';
import { checkOptions } from '../lib/base/options.js';
import { outageRetry } from '../lib/base/retry.js';
import { isPublishOutage } from '../lib/io/connector/confirmed.js';
import { connectorSink, sinkRules } from '../lib/io/connector/sink.js';
import { checkWriter } from '../lib/systems/mqtt/client.js';
import { writeOptions, type ToMqttOptions } from '../lib/systems/mqtt/options.js';
import { openDestination } from '../lib/systems/mqtt/writer.js';

/** Publishes each record at QoS 1, and passes a batch on once the broker has acknowledged all of it. */
export function toMqtt<Batch>(
  client: MqttClient,
  options: ToMqttOptions<NoInfer<Batch>>,
): MonoTypeOperatorFunction<Batch> {
  checkWriter(client);
  checkOptions('toMqtt', options, { ...sinkRules, ...writeOptions });
  if (options.properties && client.options.protocolVersion !== 5) {
    throw new OptionError('toMqtt: properties need a client with { protocolVersion: 5 }.');
  }
  if (!options.allowDrops && client.options.protocolVersion !== 5) {
    throw new OptionError(
      'toMqtt: over MQTT 3.1.1, a broker acknowledges even the messages that it drops. Make the ' +
        'client with { protocolVersion: 5 }, or set allowDrops: true.',
    );
  }
  const retry = outageRetry(options.retry, isPublishOutage);
  return connectorSink('toMqtt', { ...options, retry }, () => openDestination(client, options));
}
