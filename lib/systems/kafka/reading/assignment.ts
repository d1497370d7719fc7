// What the members of a group tell each other, in version 0 of Kafka's consumer protocol.
import { randomText } from '../../../strategies/stores/format.js';
import type { Topic } from '../cluster.js';
import type { Kafka } from '../link.js';
import { byTopic, type Place } from '../message.js';
import { listOf } from '../wire/requests.js';

export interface Member {
  readonly memberId: string;
  readonly topics: readonly string[];
  readonly rank: string;
}

/** Java's consumers know the first and the client's the second. Either lets the leader deal as it likes. */
export const PROTOCOLS = ['range', 'roundrobin'];

/** Members are dealt to in the order of their processes, so one gets partition 0 of both sides of a join. */
const PROCESS = randomText();

export const placesOf = (topics: ReadonlyMap<string, Topic>): Place[] =>
  [...topics].flatMap(([topic, { leaders }]) =>
    leaders.map((_, partition) => ({ topic, partition })),
  );

/** It differs once a topic has grown, which makes the broker begin a rebalance. */
export function subscriptionTo(kafka: Kafka, topics: ReadonlyMap<string, Topic>): Buffer {
  const writer = kafka.Writer.create().appendInt16(0).appendInt32(topics.size);
  for (const name of topics.keys()) writer.appendString(name, false);
  return writer.appendBytes(Buffer.from(`${PROCESS} ${placesOf(topics).length}`), false).buffer;
}

export function memberOf(kafka: Kafka, memberId: string, subscription: Buffer): Member {
  const reader = kafka.Reader.from(subscription).skip(2);
  const topics = listOf(reader, () => reader.readString(false));
  return { memberId, topics, rank: `${reader.readBytes(false).toString('hex')} ${memberId}` };
}

/** Deals each topic's partitions round among the members that want it. */
export function deal(members: readonly Member[], places: readonly Place[]): Map<string, Place[]> {
  const ranked = members.toSorted((a, b) => (a.rank < b.rank ? -1 : 1));
  const hands = new Map(ranked.map(({ memberId }) => [memberId, [] as Place[]]));
  for (const place of places) {
    const wanting = ranked.filter(({ topics }) => topics.includes(place.topic));
    const own = wanting.map(({ memberId }) => hands.get(memberId) as Place[]);
    if (own.length > 0)
      own.reduce((least, one) => (one.length < least.length ? one : least)).push(place);
  }
  return hands;
}

export function assignmentOf(kafka: Kafka, places: readonly Place[]): Buffer {
  const topics = byTopic(places, ({ partition }) => partition);
  const writer = kafka.Writer.create().appendInt16(0).appendInt32(topics.length);
  for (const { name, partitions } of topics) {
    writer.appendString(name, false).appendInt32(partitions.length);
    for (const partition of partitions) writer.appendInt32(partition);
  }
  return writer.appendBytes(Buffer.alloc(0), false).buffer;
}

export function placesIn(kafka: Kafka, assignment: Buffer): Place[] {
  if (assignment.length === 0) return [];
  const reader = kafka.Reader.from(assignment).skip(2);
  return listOf(reader, () => {
    const topic = reader.readString(false);
    return listOf(reader, () => ({ topic, partition: reader.readInt32() }));
  }).flat();
}
