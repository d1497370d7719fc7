import { outageRetry, retrying } from '../../../base/retry.js';
import { MOST_BYTES } from '../../../base/size.js';
import type { Cluster } from '../cluster.js';
import { explained, isTransient } from '../errors.js';
import { idOf, nameOfPlace, type KafkaMessage } from '../message.js';
import type { ReadSettings } from '../options.js';
import { fetchBatches } from '../wire/requests.js';
import { placesOf } from './assignment.js';
import { Coordinator } from './coordinator.js';
import { Partition } from './partition.js';
import { isolationOf, startingOffsets } from './positions.js';

/** Up to a batch of what a group would read next. It neither joins the group nor moves its offsets. */
export async function peek(
  cluster: Cluster,
  settings: Pick<ReadSettings, 'topics' | 'group' | 'batchSize' | 'startPosition' | 'isolation'>,
): Promise<KafkaMessage[]> {
  const places = placesOf(await cluster.describeAll(settings.topics));
  const coordinator = new Coordinator(cluster, { ...settings, sessionMs: 0, revokeMs: 0 });
  // A broker's first group has to wait until the broker is ready for groups.
  const offsets = await retrying(
    () => startingOffsets(cluster, coordinator, places, settings),
    outageRetry(undefined, isTransient),
  );
  const limits = { waitMs: 0, mostBytes: MOST_BYTES, isolation: isolationOf(settings) };
  let messages: KafkaMessage[] = [];
  for (const place of places) {
    if (messages.length === settings.batchSize) break;
    const offset = offsets.get(idOf(place)) ?? 0;
    const wanted = [{ ...place, offset, leaderEpoch: -1, mostBytes: MOST_BYTES }];
    const replies = await cluster
      .linkToLeader('any', place)
      .ask((connection) => fetchBatches(cluster.kafka, connection, { ...limits, wanted }));
    const reply = replies.get(idOf(place));
    if (reply?.errorCode !== 0)
      throw explained(`read ${nameOfPlace(place)}`, cluster.refusal(reply?.errorCode ?? -1));
    const partition = new Partition(cluster.kafka, place, offset);
    partition.add(reply);
    messages = messages.concat(partition.take(settings.batchSize - messages.length, MOST_BYTES));
  }
  return messages;
}
