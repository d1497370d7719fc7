import type {
  EventHubConsumerClient,
  EventPosition,
  SubscribeOptions,
  Subscription,
} from '@azure/event-hubs';
import { outageRetry, retrying } from '../../base/retry.js';
import type { Delivery } from '../../io/connector/batch-source.js';
import { decoder } from '../../io/connector/decode.js';
import type { Feed, SourceContext } from '../../io/connector/source.js';
import { failure, isTransient } from './client.js';
import { nameOf, plainEvent } from './event.js';
import type { ReadSettings } from './options.js';
import type { Ownership } from './ownership.js';
import { Partitions, type PartitionBatch } from './partitions.js';

interface PartitionDelivery extends Delivery<unknown> {
  readonly ownership: Ownership;
  readonly finish: () => unknown;
}

/** One subscription's reading and saving of checkpoints. */
export function openFeed(
  client: EventHubConsumerClient,
  settings: ReadSettings,
  context: SourceContext,
): Feed<PartitionDelivery> {
  const { name } = context;
  const recordsOf = decoder(context, settings, nameOf);
  const retry = outageRetry(settings.retry, isTransient);
  // Even if its events come one by one, a partition must be able to fill a batch.
  const mostBehind = Math.max(10_000, 2 * settings.batchSize);
  const partitions = new Partitions(client, { name, retry, mostBehind });
  const { stopped } = partitions;
  let subscription: Subscription | undefined;

  async function subscribe(): Promise<void> {
    try {
      const ask = () => subscribeOptions(client, settings, stopped);
      const asked = await retrying(ask, retry, stopped);
      if (!stopped.aborted) subscription = client.subscribe(partitions.handlers, asked);
    } catch (error) {
      if (!stopped.aborted) throw failure(name, `subscribe to ${client.eventHubName}`, error);
    }
  }

  async function deliveryOf({
    partitionId,
    events,
    ownership,
  }: PartitionBatch): Promise<PartitionDelivery> {
    const records = await recordsOf(
      events.map((event) => plainEvent(partitionId, event, settings.skipParsingBodyAsJson)),
    );
    const last = events.at(-1);
    return { records, ownership, finish: last ? ownership.track(last) : () => undefined };
  }

  return {
    async *read() {
      await subscribe();
      for (let batch; (batch = await partitions.next());) yield await deliveryOf(batch);
    },
    ack: ({ finish }) => finish(),
    nack({ ownership }) {
      ownership.stick();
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

const EARLIEST = { offset: '-1' };

/** A partition that is added later has only new events, but the SDK would start it at its end. */
const byPartition = (known: readonly (readonly [string, EventPosition])[]) =>
  new Proxy(Object.fromEntries(known), {
    get: (positions, id: string) => positions[id] ?? EARLIEST,
  });

/** Asks the hub for its partitions, and shares `prefetch` between them. */
async function subscribeOptions(
  client: EventHubConsumerClient,
  settings: ReadSettings,
  abortSignal: AbortSignal,
): Promise<SubscribeOptions> {
  const { startPosition, prefetch, pollMs } = settings;
  const ids = await client.getPartitionIds({ abortSignal });
  // A partition holds one batch that it has handed over, and the SDK's buffer.
  const share = Math.max(2, Math.floor(prefetch / ids.length));
  const maxBatchSize = Math.min(settings.maxBatchSize, Math.floor(share / 2));

  // The SDK's own "latest" moves on with each reconnection, and so would skip events.
  const endOf = async (id: string) => {
    const end = await client.getPartitionProperties(id, { abortSignal });
    const position = end.isEmpty ? EARLIEST : { sequenceNumber: end.lastEnqueuedSequenceNumber };
    return [id, position] as const;
  };
  const fixed = startPosition instanceof Date ? { enqueuedOn: startPosition } : EARLIEST;

  return {
    startPosition:
      startPosition === 'latest' ? byPartition(await Promise.all(ids.map(endOf))) : fixed,
    maxBatchSize,
    prefetchCount: share - maxBatchSize,
    maxWaitTimeInSeconds: pollMs / 1000,
    skipParsingBodyAsJson: true,
  };
}
