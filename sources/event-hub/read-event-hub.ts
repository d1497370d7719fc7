import type { EventHubConsumerClient, Subscription } from '@azure/event-hubs';
import type { Observable } from 'rxjs';
import { checkArgument, checkOptions, having } from '../../lib/base/options.js';
import { outageRetry, retrying } from '../../lib/base/retry.js';
import type { Delivery } from '../../lib/io/connector/batch-source.js';
import { decoder } from '../../lib/io/connector/decode.js';
import { connectorSource, type Feed, type SourceContext } from '../../lib/io/connector/source.js';
import { failure, isTransient } from './errors.js';
import { placeOf, plainEvent, type HubEvent } from './event.js';
import type { Lease } from './lease.js';
import { rules, subscribeOptions, type ReadEventHubOptions } from './options.js';
import { Partitions, type Offer } from './partitions.js';

const clientRule = having('an EventHubConsumerClient', 'subscribe', 'getPartitionIds');

interface PartitionDelivery extends Delivery<unknown> {
  readonly lease: Lease;
  readonly finish: () => unknown;
}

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
  options: ReadEventHubOptions<unknown> = {},
): Observable<unknown[]> {
  checkArgument('readEventHub', 'client', client, clientRule);
  checkOptions('readEventHub', options, rules);
  const open = (context: SourceContext) => openFeed(client, options, context);
  return connectorSource('readEventHub', options, open);
}

function openFeed(
  client: EventHubConsumerClient,
  options: ReadEventHubOptions<unknown>,
  context: SourceContext,
): Feed<PartitionDelivery> {
  const { batchSize = 1000 } = options;
  const { name } = context;
  const recordsOf = decoder(context, options, placeOf);
  const retry = outageRetry(options.retry, isTransient);
  // Even if its events come one by one, a partition must be able to fill a batch.
  const mostBehind = Math.max(10_000, 2 * batchSize);
  const partitions = new Partitions(client, { name, retry, mostBehind });
  const { stopped } = partitions;
  let subscription: Subscription | undefined;

  async function subscribe(): Promise<void> {
    try {
      const settings = await retrying(
        () => subscribeOptions(client, options, stopped),
        retry,
        stopped,
      );
      if (!stopped.aborted) subscription = client.subscribe(partitions.handlers, settings);
    } catch (error) {
      if (!stopped.aborted) throw failure(name, `subscribe to ${client.eventHubName}`, error);
    }
  }

  async function deliveryOf({ partitionId, events, lease }: Offer): Promise<PartitionDelivery> {
    const records = await recordsOf(events.map((event) => plainEvent(partitionId, event)));
    const last = events.at(-1);
    return { records, lease, finish: last ? lease.track(last) : () => undefined };
  }

  return {
    async *read() {
      await subscribe();
      for (let offer; (offer = await partitions.next());) yield await deliveryOf(offer);
    },
    ack: ({ finish }) => finish(),
    nack({ lease }) {
      lease.stick();
    },
    lag: () => partitions.lag(),
    onDrain() {
      partitions.stop();
    },
    async close() {
      partitions.stop();
      // It fails if the store is away. The partitions are then free once their ownership expires.
      await subscription?.close().catch(() => undefined);
    },
  };
}
