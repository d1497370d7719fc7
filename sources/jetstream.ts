import type { Consumer } from '@nats-io/jetstream';
import type { Observable } from 'rxjs';
import { settingsOf } from '../lib/base/description.js';
import { checkArgument, having } from '../lib/base/options.js';
import { connectorSource } from '../lib/io/connector/source.js';
import type { JetStreamMessage } from '../lib/systems/nats/message.js';
import {
  readOptions,
  type AnyReadOptions,
  type ReadJetStreamOptions,
} from '../lib/systems/nats/options.js';
import { openFeed } from '../lib/systems/nats/reader.js';

const consumerRule = having('a pull consumer, from await js.consumers.get(stream, name)', 'fetch');

/**
 * Reads a JetStream pull consumer in batches, until it is drained. A message is acknowledged when
 * its batch is finished. Until then its deadline is extended, and an abort hands it back.
 */
export function readJetStream<T>(
  consumer: Consumer,
  options: ReadJetStreamOptions<T> & Required<Pick<ReadJetStreamOptions<T>, 'decode'>>,
): Observable<T[]>;
export function readJetStream(
  consumer: Consumer,
  options?: ReadJetStreamOptions & { readonly decode?: undefined },
): Observable<JetStreamMessage[]>;
export function readJetStream(
  consumer: Consumer,
  options: AnyReadOptions = {},
): Observable<unknown[]> {
  checkArgument('readJetStream', 'consumer', consumer, consumerRule);
  const settings = settingsOf('readJetStream', options, readOptions);
  return connectorSource('readJetStream', settings, (context) =>
    openFeed(consumer, settings, context),
  );
}
