import type {
  EventHubConsumerClient,
  ReceivedEventData,
  SubscribeOptions,
  Subscription,
} from '@azure/event-hubs';
import { outageRetry, retrying } from '../../base/retry.js';
import { MOST_BYTES, Scale } from '../../base/size.js';
import type { Delivery } from '../../io/connector/batch-source.js';
import { decoder } from '../../io/connector/decode.js';
import type { Feed, SourceContext } from '../../io/connector/source.js';
import { codeOf, failure, isTransient } from './client.js';
import { nameOf, plainEvent } from './event.js';
import { Gaps } from './gaps.js';
import { EARLIEST, placeOf, saveFirstCheckpoints, startingAt, watchSilence } from './internals.js';
import type { ReadSettings } from './options.js';
import type { EventMark, Ownership, Tracked } from './ownership.js';
import { Partitions, type PartitionBatch } from './partitions.js';
import { Positions, positionText } from './positions.js';

interface PartitionDelivery extends Delivery<unknown>, Tracked {
  readonly ownership: Ownership;
  readonly partitionId: string;
  /** Those of its events, of which some may have given no record. */
  readonly sequences: readonly number[];
}

type Asked = SubscribeOptions & { readonly maxBatchSize: number };

/** The subscriptions that have begun once. After a rollback, `'latest'` must mean what it first meant. */
const begun = new WeakSet<SourceContext>();

/** A name that has never been found is taken to be wrong after about half a minute. */
const MOST_LOOKUPS = 14;

/** One subscription's reading and saving of checkpoints. */
export function openFeed(
  client: EventHubConsumerClient,
  settings: ReadSettings,
  context: SourceContext,
): Feed<PartitionDelivery> {
  const { name, log, outage } = context;
  const recordsOf = decoder(
    context,
    settings,
    nameOf,
    ({ properties }) => properties.traceparent ?? properties['Diagnostic-Id'],
  );
  const retry = outageRetry(settings.retry, isTransient);
  // Even if its events come one by one, a partition must be able to fill a batch.
  const mostBehind = Math.max(10_000, 2 * settings.batchSize);
  const partitions = new Partitions(client, { name, log, retry, outage, mostBehind });
  const { stopped } = partitions;
  const silence = watchSilence(client);
  const scale = new Scale();
  const positions = new Positions(context);
  const gaps = new Gaps(oldestOf, settings, context);
  let partitionIds: readonly string[] = [];
  let subscription: Subscription | undefined;

  async function subscribe(): Promise<void> {
    let lookups = 0;
    const isWorthWaiting = (error: unknown) =>
      isTransient(error) && (codeOf(error) !== 'ENOTFOUND' || ++lookups < MOST_LOOKUPS);
    const hasPositions = context.hasStore() && settings.id === undefined;
    const startOf = hasPositions ? positions.startOf : () => Promise.resolve(undefined);
    let ends: Map<string, EventMark> | undefined;
    async function ask() {
      partitionIds = await client.getPartitionIds({ abortSignal: stopped });
      if (settings.startPosition === 'latest' && !begun.has(context)) {
        ends ??= await endsOf(client, partitionIds, stopped);
        for (const id of ends.keys()) if (await startOf(id)) ends.delete(id);
        // Or a reader that takes over before any event is finished would begin at its own "latest".
        await saveFirstCheckpoints(client, ends);
      }
      return subscribeOptions(settings, partitionIds.length);
    }
    try {
      const firstRetry = outageRetry(settings.retry, isWorthWaiting);
      const asked = await retrying(ask, firstRetry, stopped, outage);
      if (stopped.aborted) return;
      begun.add(context);
      partitions.begin({ partitionCount: partitionIds.length, maxBatchSize: asked.maxBatchSize });
      const begin = () => client.subscribe(partitions.handlers, asked);
      subscription = startingAt(client, startOf, gaps.starts, begin);
    } catch (error) {
      if (!stopped.aborted) throw failure(name, `subscribe to ${client.eventHubName}`, error);
    }
  }

  async function oldestOf(partitionId: string): Promise<number> {
    const ask = () => client.getPartitionProperties(partitionId, { abortSignal: stopped });
    try {
      return (await retrying(ask, retry, stopped, outage)).beginningSequenceNumber;
    } catch (error) {
      // Nothing more of the batch is delivered then.
      if (stopped.aborted) return -1;
      throw failure(name, `look up partition ${partitionId}`, error);
    }
  }

  /** The next events that are a few MiB, and seconds of work, at most. */
  function sliceOf(events: readonly ReceivedEventData[], from: number): ReceivedEventData[] {
    let bytes = 0;
    return events.slice(from, from + context.wanted()).filter((event) => {
      const fits = bytes < MOST_BYTES;
      bytes += Buffer.isBuffer(event.body) ? event.body.length : scale.weigh(event.body);
      return fits;
    });
  }

  /** What a drain leaves of the batch stays behind the checkpoint. */
  async function* deliveriesOf({ partitionId, events, ownership }: PartitionBatch) {
    for (let from = 0; from < events.length && !stopped.aborted && !ownership.isRevoked;) {
      const slice = sliceOf(events, from);
      from += slice.length;
      const sequences = slice.map(({ sequenceNumber }) => sequenceNumber);
      positions.note(partitionId, sequences.at(-1) as number);
      if (!partitionIds.includes(partitionId)) partitionIds = [...partitionIds, partitionId];
      const records = await recordsOf(
        slice.map((event) => plainEvent(partitionId, event, settings.skipParsingBodyAsJson)),
      );
      yield { records, ownership, partitionId, sequences, ...ownership.track(slice) };
    }
  }

  return {
    async *read() {
      await subscribe();
      for (let batch; (batch = await partitions.next());) {
        await gaps.check(batch);
        yield* deliveriesOf(batch);
      }
    },
    ack: ({ finish }) => finish(),
    // If `decode` has dropped some events, an index falls short of its event, which is safe.
    ackPart: ({ finishPart }, indexes) => finishPart(indexes),
    tracking: {
      scope: `event-hubs:${placeOf(client)}`,
      positionOf({ records, sequences }, count) {
        // Where events gave no record, a count of records names no event.
        if (count !== undefined && records.length < sequences.length) return undefined;
        return positionText(sequences[(count ?? sequences.length) - 1] as number);
      },
    },
    partitionOf: ({ partitionId }) => partitionId,
    partitions: () => partitionIds,
    // The SDK claims one partition at a time, and waits for a dead owner's claim to expire.
    hasStragglers: () => !subscription || !partitionIds.every((id) => partitions.owns(id)),
    isEndless: true,
    nack({ ownership }) {
      ownership.stick();
    },
    lag: () => partitions.lag(),
    onDrain() {
      partitions.stop();
    },
    async close() {
      silence.unsubscribe();
      partitions.stop();
      // It fails if the store is away. The partitions are then free once their ownership expires.
      await subscription?.close().catch(() => undefined);
    },
  };
}

/** The SDK's own "latest" moves on with each reconnection, and so would skip events. */
async function endsOf(
  client: EventHubConsumerClient,
  ids: readonly string[],
  abortSignal: AbortSignal,
): Promise<Map<string, EventMark>> {
  async function endOf(id: string): Promise<[string, EventMark]> {
    const end = await client.getPartitionProperties(id, { abortSignal });
    const offset = end.isEmpty ? EARLIEST.offset : end.lastEnqueuedOffset;
    return [id, { offset, sequenceNumber: end.lastEnqueuedSequenceNumber }];
  }
  return new Map(await Promise.all(ids.map(endOf)));
}

/** Shares `prefetch` between the partitions. */
function subscribeOptions(settings: ReadSettings, partitionCount: number): Asked {
  const { startPosition, prefetch, pollMs } = settings;
  // A partition holds one batch that it has handed over, and the SDK's buffer.
  const share = Math.max(2, Math.floor(prefetch / partitionCount));
  const maxBatchSize = Math.min(settings.maxBatchSize, Math.floor(share / 2));
  return {
    // With 'latest', only a partition that was added since has no checkpoint. All its events are new.
    startPosition: startPosition instanceof Date ? { enqueuedOn: startPosition } : EARLIEST,
    maxBatchSize,
    prefetchCount: share - maxBatchSize,
    maxWaitTimeInSeconds: pollMs / 1000,
    skipParsingBodyAsJson: true,
  };
}
