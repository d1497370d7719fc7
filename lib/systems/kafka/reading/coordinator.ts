import type { joinGroupV7 } from '@platformatic/kafka';
import type { Cluster, Topic } from '../cluster.js';
import { answerIn, explained, isTransient, replyIn } from '../errors.js';
import type { Address, Connection } from '../link.js';
import { byTopic, idOf, type Place } from '../message.js';
import type { ReadSettings } from '../options.js';
import {
  assignmentOf,
  deal,
  memberOf,
  placesIn,
  placesOf,
  PROTOCOLS,
  subscriptionTo,
} from './assignment.js';

type Joined = joinGroupV7.JoinGroupResponse;

/** One member's requests to the broker that keeps its group. */
export class Coordinator {
  memberId = '';
  /** The broker refuses a commit from any but the group's latest. */
  generation = -1;
  #address: Address | undefined;

  constructor(
    private readonly cluster: Cluster,
    private readonly settings: Pick<ReadSettings, 'group' | 'sessionMs' | 'revokeMs'>,
  ) {}

  /** Waits for all the members, and gives this one's partitions. */
  async join(topics: ReadonlyMap<string, Topic>): Promise<Place[]> {
    const { kafka } = this.cluster;
    const { group, sessionMs, revokeMs } = this.settings;
    const rebalanceMs = sessionMs + revokeMs;
    const metadata = subscriptionTo(kafka, topics);
    const protocols = PROTOCOLS.map((name) => ({ name, metadata }));
    const join = async (connection: Connection): Promise<Joined> => {
      try {
        const { memberId } = this;
        const { async: ask } = kafka.joinGroupV7.api;
        return await ask(
          connection,
          group,
          sessionMs,
          rebalanceMs,
          memberId,
          null,
          'consumer',
          protocols,
        );
      } catch (error) {
        if (answerIn(error) !== 'MEMBER_ID_REQUIRED') throw error;
        this.memberId = (replyIn(error) as Joined).memberId ?? '';
        return join(connection);
      }
    };
    const { generationId, protocolName, memberId, members } = await this.#ask(
      'join',
      join,
      rebalanceMs,
    );
    this.memberId = memberId ?? '';
    const hands = await this.#deal(members);
    const sync = (connection: Connection) =>
      kafka.syncGroupV5.api.async(
        connection,
        group,
        generationId,
        this.memberId,
        null,
        'consumer',
        protocolName,
        hands,
      );
    const { assignment } = await this.#ask('join', sync, rebalanceMs);
    this.generation = generationId;
    return placesIn(kafka, assignment);
  }

  async beat(): Promise<void> {
    const { api } = this.cluster.kafka.heartbeatV4;
    await this.#ask('stay in', (connection) =>
      api.async(connection, this.settings.group, this.generation, this.memberId, null),
    );
  }

  async commit(offsets: readonly (Place & { readonly offset: number })[]): Promise<void> {
    const { api } = this.cluster.kafka.offsetCommitV8;
    const topics = byTopic(offsets, ({ partition, offset }) => ({
      partitionIndex: partition,
      committedOffset: BigInt(offset),
      committedLeaderEpoch: -1,
      committedMetadata: '',
    }));
    await this.#ask('commit the offsets of', (connection) =>
      api.async(connection, this.settings.group, this.generation, this.memberId, null, topics),
    );
  }

  /** By `idOf`, for those that have one. */
  async committed(places: readonly Place[]): Promise<Map<string, number>> {
    const { api } = this.cluster.kafka.offsetFetchV8;
    const topics = byTopic(places, ({ partition }) => partition).map(({ name, partitions }) => ({
      name,
      partitionIndexes: partitions,
    }));
    const request = [{ groupId: this.settings.group, memberEpoch: -1, topics }];
    const ask = (connection: Connection) => api.async(connection, request, true);
    const { groups } = await this.#ask('read the offsets of', ask, 0, 'any');
    const offsets = new Map<string, number>();
    for (const { name: topic, partitions } of groups.flatMap((group) => group.topics)) {
      for (const { partitionIndex: partition, committedOffset: offset } of partitions)
        if (offset >= 0) offsets.set(idOf({ topic, partition }), Number(offset));
    }
    return offsets;
  }

  /** On a connection of its own, since a join may be waiting. */
  async leave(): Promise<void> {
    const [{ api }, { memberId }] = [this.cluster.kafka.leaveGroupV4, this];
    const leave = (connection: Connection) =>
      api.async(connection, this.settings.group, [{ memberId }]);
    if (memberId) await this.#ask('leave', leave, 0, 'any');
  }

  /** Only the leader is told of the members. */
  async #deal(joined: Joined['members']) {
    const { kafka } = this.cluster;
    const members = joined.map((one) => memberOf(kafka, one.memberId, one.metadata as Buffer));
    const names = [...new Set(members.flatMap(({ topics }) => topics))].sort();
    const places = placesOf(await this.cluster.describe(names, { maxAgeMs: 0 }));
    return [...deal(members, places)].map(([memberId, own]) => ({
      memberId,
      assignment: assignmentOf(kafka, own),
    }));
  }

  async #ask<R>(
    verb: string,
    request: (connection: Connection) => Promise<R>,
    waitMs = 0,
    purpose = 'group',
  ): Promise<R> {
    const { cluster } = this;
    const { group } = this.settings;
    const find = (connection: Connection) =>
      cluster.kafka.findCoordinatorV4.api.async(connection, 0, [group]);
    try {
      const address = (this.#address ??= (await cluster.askAny(find)).coordinators[0] as Address);
      return await cluster.link(purpose, address).ask(request, waitMs);
    } catch (error) {
      if (isTransient(error)) this.#address = undefined;
      throw explained(`${verb} the group ${group}`, error);
    }
  }
}
