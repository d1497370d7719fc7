import type { RecoveringChannelModel } from 'amqplib';
import type { Observable } from 'rxjs';
import { settingsOf } from '../lib/base/description.js';
import { checkArgument } from '../lib/base/options.js';
import { connectorSource } from '../lib/io/connector/source.js';
import { connectionRule } from '../lib/systems/amqp/client.js';
import type { AmqpMessage } from '../lib/systems/amqp/message.js';
import {
  readOptions,
  type AnyReadOptions,
  type ReadAmqpOptions,
} from '../lib/systems/amqp/options.js';
import { openFeed } from '../lib/systems/amqp/reader.js';

/**
 * Reads a RabbitMQ queue in batches, until it is drained. A message is acknowledged when it is
 * finished. What is unfinished at an abort, a crash or an outage is delivered again.
 */
export function readAmqp<T>(
  connection: RecoveringChannelModel,
  options: ReadAmqpOptions<T> & Required<Pick<ReadAmqpOptions<T>, 'decode'>>,
): Observable<T[]>;
export function readAmqp(
  connection: RecoveringChannelModel,
  options: ReadAmqpOptions & { readonly decode?: undefined },
): Observable<AmqpMessage[]>;
export function readAmqp(
  connection: RecoveringChannelModel,
  options: AnyReadOptions,
): Observable<unknown[]> {
  checkArgument('readAmqp', 'connection', connection, connectionRule);
  const settings = settingsOf('readAmqp', options, readOptions);
  return connectorSource('readAmqp', settings, (context) =>
    openFeed(connection, settings, context),
  );
}
