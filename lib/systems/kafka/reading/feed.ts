import type { Feed, SourceContext } from '../../../io/connector/source.js';
import { Cluster } from '../cluster.js';
import type { ClientOptions } from '../internals.js';
import { loadKafka } from '../link.js';
import { idOf } from '../message.js';
import type { ReadSettings } from '../options.js';
import { Group } from './group.js';
import { Reader, type PartitionDelivery } from './reader.js';

/** By subscription. To leave and join at each rollback would keep the whole group rebalancing. */
const groups = new WeakMap<SourceContext, Group>();

export function openFeed(
  client: ClientOptions,
  settings: ReadSettings,
  context: SourceContext,
): Feed<PartitionDelivery> {
  const stopping = new AbortController();
  let reader: Reader | undefined;
  const isStopped = (): boolean => stopping.signal.aborted;
  const stop = (): void => {
    stopping.abort();
    reader?.stop();
  };
  // Offsets are a partition's own, but the user's ids may be the same in two topics.
  const scope = ['kafka', settings.group, ...(settings.id ? settings.topics : [])].join(':');
  return {
    async *read(signal) {
      signal.addEventListener('abort', stop);
      const kafka = await loadKafka();
      if (signal.aborted || isStopped()) return;
      const group = groups.get(context) ?? new Group(new Cluster(kafka, client), settings, context);
      groups.set(context, group);
      reader = new Reader(group, settings, context);
      try {
        yield* reader.read(stopping.signal);
      } catch (error) {
        if (!isStopped()) throw error;
      }
    },
    ack: (delivery) => delivery.ack(),
    ackPart: (delivery, indexes) => delivery.ackPart(indexes),
    nack(delivery) {
      delivery.nack();
    },
    tracking: { scope, positionOf: (delivery, count) => delivery.positionAfter(count) },
    partitionOf: ({ id }) => id,
    partitions: () => groups.get(context)?.adopted.claims.map(idOf) ?? [],
    allPartitions: () => groups.get(context)?.adopted.all ?? [],
    isCaughtUp: (id) => reader?.isCaughtUp(id) ?? false,
    isEndless: !settings.snapshot,
    isStarved: () => reader?.isStarved ?? false,
    lag: () => reader?.lag(),
    async close() {
      const group = groups.get(context);
      stop();
      if (group) group.holder = undefined;
      if (context.hasStopped()) await group?.leave();
    },
  };
}
