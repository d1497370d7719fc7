import type { metadataV12 } from '@platformatic/kafka';
import { sleep, steadyTime } from '../../base/clock.js';
import { SluiceError } from '../../base/errors.js';
import { explained, isTransient, replyIn } from './errors.js';
import type { ClientOptions } from './internals.js';
import { Link, type Address, type Connection, type Kafka } from './link.js';
import { byTopic, groupedBy, idOf, nameOfPlace, type Place } from './message.js';

export interface Leader {
  /** -1 while it has none. */
  readonly node: number;
  readonly epoch: number;
}

export interface Topic {
  /** A topic that is made again has another. */
  readonly id: string;
  /** By partition. */
  readonly leaders: readonly Leader[];
  readonly seenAt: number;
}

/** What `offsetsOf` takes beside a time. */
export const EARLIEST = -2;
export const LATEST = -1;

const UNKNOWN_TOPIC = 3;
const NO_LEADER: Leader = { node: -1, epoch: -1 };
/** A broker hears of a new topic a moment after it is made. */
const LOOKUPS = { most: 10, everyMs: 300 };
/** Of the requests that are used, this one came last. */
const METADATA = { key: 3, version: 12 };

/** The brokers and topics of a cluster, and one subscription's connections to it. */
export class Cluster {
  readonly #links = new Map<string, Link>();
  readonly #topics = new Map<string, Topic>();
  readonly #closing = new AbortController();
  readonly #bootstrap: readonly Address[];
  #brokers = new Map<number, Address>();
  #lastGood: Address | undefined;

  constructor(
    readonly kafka: Kafka,
    readonly options: ClientOptions,
  ) {
    this.#bootstrap = options.bootstrapBrokers.map((one) => kafka.parseBroker(one));
  }

  /** A broker answers a connection's requests in turn, so each `purpose` has its own. */
  link(purpose: string, { host, port }: Address): Link {
    this.#closing.signal.throwIfAborted();
    const key = `${purpose} ${host} ${port}`;
    const link = this.#links.get(key) ?? new Link(this.kafka, this.options, { host, port });
    this.#links.set(key, link);
    return link;
  }

  /** As of the latest `describe`. */
  leaderOf({ topic, partition }: Place): Leader {
    return this.#topics.get(topic)?.leaders[partition] ?? NO_LEADER;
  }

  linkToLeader(purpose: string, place: Place): Link {
    const address = this.#brokers.get(this.leaderOf(place).node);
    if (address) return this.link(purpose, address);
    throw explained(`reach ${nameOfPlace(place)}`, this.refusal('LEADER_NOT_AVAILABLE'));
  }

  refusal(answer: string | number): Error {
    return new this.kafka.ProtocolError(answer);
  }

  /** Asks the first broker that answers. */
  async askAny<R>(request: (connection: Connection) => Promise<R>): Promise<R> {
    const known = [this.#lastGood ?? [], this.#bootstrap, [...this.#brokers.values()]].flat();
    let failure: unknown;
    for (const [place, address] of new Map(known.map((one) => [`${one.host}:${one.port}`, one]))) {
      const link = this.link('any', address);
      try {
        if (!this.#lastGood) await link.ask((connection) => this.#checkVersion(connection, place));
        this.#lastGood = address;
        return await link.ask(request);
      } catch (error) {
        if (replyIn(error)) throw error;
        failure = explained(`connect to Kafka at ${place}`, error);
        if (!isTransient(error)) break;
      }
    }
    throw failure;
  }

  /** Gives those of the topics that exist, as they were at most `maxAgeMs` ago. */
  async describe(
    names: readonly string[],
    { maxAgeMs = this.options.metadataMaxAge ?? 5000, creates = false } = {},
  ): Promise<Map<string, Topic>> {
    const since = steadyTime() - maxAgeMs;
    let wanted = names.filter((name) => (this.#topics.get(name)?.seenAt ?? -Infinity) <= since);
    for (let lookups = 0; wanted.length > 0 && lookups < LOOKUPS.most; lookups++) {
      if (lookups > 0) await sleep(LOOKUPS.everyMs, this.#closing.signal);
      wanted = await this.#lookUp(wanted, creates);
    }
    for (const name of wanted) this.#topics.delete(name);
    return new Map(
      names.flatMap((name) => {
        const topic = this.#topics.get(name);
        return topic ? [[name, topic] as const] : [];
      }),
    );
  }

  /** As `describe`, but each must exist. */
  async describeAll(names: readonly string[], maxAgeMs?: number): Promise<Map<string, Topic>> {
    const topics = await this.describe(names, { maxAgeMs });
    const missing = names.find((name) => !topics.has(name));
    if (missing !== undefined) throw new SluiceError(noTopic(missing));
    return topics;
  }

  /** After a failure: the next `describe` asks again. */
  doubt(): void {
    for (const [name, topic] of this.#topics)
      this.#topics.set(name, { ...topic, seenAt: -Infinity });
  }

  /** By `idOf`, the first offset from a time on, or -1 if there is none. */
  async offsetsOf(
    places: readonly Place[],
    time: number,
    isolation: number,
  ): Promise<Map<string, number>> {
    await this.describeAll([...new Set(places.map(({ topic }) => topic))]);
    const offsets = new Map<string, number>();
    for (const own of groupedBy(places, (place) => this.leaderOf(place).node).values()) {
      const first = own[0] as Place;
      const topics = byTopic(own, (place) => ({
        partitionIndex: place.partition,
        currentLeaderEpoch: this.leaderOf(place).epoch,
        timestamp: BigInt(time),
      }));
      try {
        const reply = await this.linkToLeader('any', first).ask((connection) =>
          this.kafka.listOffsetsV7.api.async(connection, -1, isolation, topics),
        );
        for (const { name: topic, partitions } of reply.topics) {
          for (const { partitionIndex: partition, offset } of partitions)
            offsets.set(idOf({ topic, partition }), Number(offset));
        }
      } catch (error) {
        this.doubt();
        throw explained(`list the offsets of ${first.topic}`, error);
      }
    }
    return offsets;
  }

  /** Requests that are under way fail, and later ones connect again. */
  hangUp(): void {
    for (const link of this.#links.values()) link.close();
  }

  close(): void {
    this.#closing.abort();
    this.hangUp();
  }

  /** Gives the topics that it has not found. */
  async #lookUp(names: string[], creates: boolean): Promise<string[]> {
    const reply = await this.askAny((connection) =>
      this.kafka.metadataV12.api.async(connection, names, creates, false),
    ).catch((error: unknown) => {
      if (!replyIn(error)) throw error;
      return replyIn(error) as metadataV12.MetadataResponse;
    });
    this.#brokers = new Map(reply.brokers.map((broker) => [broker.nodeId, broker]));
    const missing = new Set(names);
    for (const { name, topicId, errorCode, partitions } of reply.topics) {
      if (errorCode === UNKNOWN_TOPIC || name === null || name === undefined) continue;
      if (errorCode !== 0) throw explained(`look up the topic ${name}`, this.refusal(errorCode));
      const leaders = partitions
        .toSorted((a, b) => a.partitionIndex - b.partitionIndex)
        .map(({ leaderId, leaderEpoch }) => ({ node: leaderId, epoch: leaderEpoch }));
      this.#topics.set(name, { id: topicId, leaders, seenAt: steadyTime() });
      missing.delete(name);
    }
    return [...missing];
  }

  /** A broker hangs up on a request that it does not know, which would look like an outage. */
  async #checkVersion(connection: Connection, place: string): Promise<void> {
    const { apiKeys } = await this.kafka.apiVersionsV3.api.async(connection, 'rx-sluice', '1');
    if (apiKeys.some((api) => api.apiKey === METADATA.key && api.maxVersion >= METADATA.version))
      return;
    throw new SluiceError(`the broker at ${place} is too old. It takes Kafka 3.1 or later.`);
  }
}

export const noTopic = (name: string): string => `there is no topic ${name}. Create it first.`;
