import type { EventHubConsumerClient } from '@azure/event-hubs';
import type { Observable } from 'rxjs';
import { settingsOf } from '../lib/base/description.js';
import { checkArgument, having } from '../lib/base/options.js';
import { connectorSource } from '../lib/io/connector/source.js';
import type { HubEvent } from '../lib/systems/event-hubs/event.js';
import {
  readOptions,
  type AnyReadOptions,
  type ReadEventHubOptions,
} from '../lib/systems/event-hubs/options.js';
import { openFeed } from '../lib/systems/event-hubs/reader.js';

const clientRule = having('an EventHubConsumerClient', 'subscribe', 'getPartitionIds');

/**
 * Reads the partitions that the client gets, in batches, until it is drained. Each partition keeps
 * its order, and its checkpoint passes only an unbroken run of finished events.
 */
export function readEventHub<T>(
  client: EventHubConsumerClient,
  options: ReadEventHubOptions<T> & Required<Pick<ReadEventHubOptions<T>, 'decode'>>,
): Observable<T[]>;
export function readEventHub(
  client: EventHubConsumerClient,
  options?: ReadEventHubOptions & { readonly decode?: undefined },
): Observable<HubEvent[]>;
export function readEventHub(
  client: EventHubConsumerClient,
  options: AnyReadOptions = {},
): Observable<unknown[]> {
  checkArgument('readEventHub', 'client', client, clientRule);
  const settings = settingsOf('readEventHub', options, readOptions);
  return connectorSource('readEventHub', settings, (context) =>
    openFeed(client, settings, context),
  );
}
