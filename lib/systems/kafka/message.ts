/** A record of a topic, as plain data. */
export interface KafkaMessage {
  readonly topic: string;
  readonly partition: number;
  /** Its place in the partition. Compaction and transactions leave gaps. */
  readonly offset: number;
  readonly key: Buffer | null;
  /** `null` is a tombstone. */
  readonly value: Buffer | null;
  /** All the values of each name, in their order. */
  readonly headers: Readonly<Record<string, readonly (Buffer | null)[]>>;
  /** Milliseconds since 1970: the producer's time, or the broker's if the topic says so. */
  readonly timestamp: number;
}

/** What a key, a value or a header may be. Text is sent as UTF-8. */
export type KafkaBytes = string | Uint8Array | null;

/** One partition of a topic. */
export interface Place {
  readonly topic: string;
  readonly partition: number;
}

/** As a store knows it. A topic's name has no slash. */
export const idOf = ({ topic, partition }: Place): string => `${topic}/${partition}`;

export const nameOfPlace = ({ topic, partition }: Place): string =>
  `partition ${partition} of ${topic}`;

export const nameOf = (message: KafkaMessage): string =>
  `offset ${message.offset} in ${nameOfPlace(message)}`;

export function groupedBy<T, K>(items: Iterable<T>, keyOf: (item: T) => K): Map<K, T[]> {
  const groups = new Map<K, T[]>();
  for (const item of items) {
    const key = keyOf(item);
    const group = groups.get(key);
    if (group) group.push(item);
    else groups.set(key, [item]);
  }
  return groups;
}

/** Every request lists its partitions under their topics. */
export const byTopic = <T extends Place, R>(
  places: Iterable<T>,
  describe: (place: T) => R,
): { name: string; partitions: R[] }[] =>
  [...groupedBy(places, ({ topic }) => topic)].map(([name, own]) => ({
    name,
    partitions: own.map(describe),
  }));
