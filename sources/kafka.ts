import type { Observable } from 'rxjs';
import { settingsOf } from '../lib/base/description.js';
import { OptionError } from '../lib/base/errors.js';
import { connectorSource } from '../lib/io/connector/source.js';
import { optionsOfClient, type KafkaClient } from '../lib/systems/kafka/internals.js';
import type { KafkaMessage } from '../lib/systems/kafka/message.js';
import {
  readOptions,
  type AnyReadOptions,
  type ReadKafkaOptions,
} from '../lib/systems/kafka/options.js';
import { openFeed } from '../lib/systems/kafka/reading/feed.js';

const UNUSED = { deserializers: 'decode', beforeDeserialization: 'decode', registry: 'decode' };
const SESSION_MS = 45_000;

/**
 * Reads topics in batches as a member of a consumer group, until it is drained. A partition's offset
 * passes only messages that are finished. The client says how to connect, and is itself left unused.
 */
export function readKafka<T>(
  client: KafkaClient,
  options: ReadKafkaOptions<T> & Required<Pick<ReadKafkaOptions<T>, 'decode'>>,
): Observable<T[]>;
export function readKafka(
  client: KafkaClient,
  options: ReadKafkaOptions & { readonly decode?: undefined },
): Observable<KafkaMessage[]>;
export function readKafka(client: KafkaClient, options: AnyReadOptions): Observable<unknown[]> {
  const own = optionsOfClient('readKafka', client, UNUSED);
  const given = settingsOf('readKafka', options, readOptions);
  const { group = own.groupId ?? '', sessionMs = own.sessionTimeout ?? SESSION_MS } = given;
  if (!group) throw new OptionError('readKafka: give a group, or a Consumer with a groupId.');
  const settings = { ...given, group, sessionMs, topics: [given.topic].flat().sort() };
  return connectorSource('readKafka', settings, (context) => openFeed(own, settings, context));
}
