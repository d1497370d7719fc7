import type { MqttClient } from 'mqtt';
import type { Observable } from 'rxjs';
import { settingsOf } from '../lib/base/description.js';
import { connectorSource } from '../lib/io/connector/source.js';
import { checkReader } from '../lib/systems/mqtt/client.js';
import type { MqttMessage } from '../lib/systems/mqtt/message.js';
import {
  readOptions,
  type AnyReadOptions,
  type ReadMqttOptions,
} from '../lib/systems/mqtt/options.js';
import { openFeed } from '../lib/systems/mqtt/reader.js';

/**
 * Reads MQTT topics in batches, at QoS 1 on a persistent session, until it is drained. A message is
 * acknowledged when it and all before it are finished. It connects and disconnects the client itself.
 */
export function readMqtt<T>(
  client: MqttClient,
  options: ReadMqttOptions<T> & Required<Pick<ReadMqttOptions<T>, 'decode'>>,
): Observable<T[]>;
export function readMqtt(
  client: MqttClient,
  options: ReadMqttOptions & { readonly decode?: undefined },
): Observable<MqttMessage[]>;
export function readMqtt(client: MqttClient, options: AnyReadOptions): Observable<unknown[]> {
  checkReader(client);
  const settings = settingsOf('readMqtt', options, readOptions);
  return connectorSource('readMqtt', settings, (context) => openFeed(client, settings, context));
}
