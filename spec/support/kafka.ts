import { Admin, Connection, Consumer, describeGroupsV5, Producer } from '@platformatic/kafka';
import { pull, run } from 'rx-sluice';
import { readKafka, toKafka } from 'rx-sluice/kafka';
import { tap } from 'rxjs';
import { vi } from 'vitest';

// A broker tells clients its own address, so a proxy has to be put in at each connection.
const { connect } = Connection.prototype;
Connection.prototype.connect = function (host, port, ...rest) {
  const { via } = this.context ?? {};
  return connect.call(this, via?.host ?? host, via?.port ?? port, ...rest);
};

export const parse = ({ value }) => JSON.parse(value);
export const range = (count, from = 0) => Array.from({ length: count }, (_, at) => from + at);
export const until = (check) => vi.waitFor(check, { timeout: 120_000, interval: 25 });

let made = 0;

/** The options of a client. With `via`, a proxy's address, all its connections go there. */
export const reach = ({ address }, { via, ...options } = {}) => ({
  clientId: 'test',
  bootstrapBrokers: [address],
  connectTimeout: 60_000,
  timeout: 60_000,
  context: { via },
  ...options,
});

/** A new topic, and a group of the same name. */
export async function openTopic(server, { partitions = 1, configs = {} } = {}) {
  const topic = `topic-${++made}`;
  const admin = new Admin(reach(server, { retries: 100, retryDelay: 100 }));
  const settings = Object.entries(configs).map(([name, value]) => ({ name, value: `${value}` }));
  const create = () =>
    admin.createTopics({ topics: [topic], partitions, replicas: 1, configs: settings });
  await create();
  const consumer = (options) => new Consumer(reach(server, { groupId: topic, ...options }));
  const producer = (options) => new Producer(reach(server, options));
  // The client's own `describeGroups` crashes on a member that has no assignment yet.
  const members = async () => {
    const [connection] = (await admin.connectToBrokers()).values();
    const { groups } = await describeGroupsV5.api.async(connection, [topic], false);
    return groups[0].members.map(({ memberId }) => memberId);
  };
  return {
    ...{ topic, admin, create, consumer, producer, members },
    read: (options, client) => readKafka(consumer(client), { topic, flushMs: 20, ...options }),
    sink: (options, client) => toKafka(producer(client), { topic, ...options }),
    add: (records, options) =>
      run(pull([records]).pipe(toKafka(producer(), { topic, ...options }))),

    /** All its messages, by a group of their own. */
    async all(options) {
      const batches = [];
      const source = readKafka(consumer(), {
        topic,
        group: `all-${++made}`,
        snapshot: true,
        ...options,
      });
      await run(source.pipe(tap((batch) => batches.push(batch))));
      return batches.flat();
    },

    /** The group's offset in each partition. */
    async offsets() {
      const topics = [{ name: topic, partitionIndexes: range(partitions) }];
      const [group] = await admin.listConsumerGroupOffsets({
        groups: [{ groupId: topic, topics }],
      });
      const found = group.topics[0].partitions.toSorted(
        (a, b) => a.partitionIndex - b.partitionIndex,
      );
      return found.map(({ committedOffset }) => Math.max(0, Number(committedOffset)));
    },

    /** Does at once what the end of their sessions would do. */
    async evict(ids) {
      const gone = (ids ?? (await members())).map((memberId) => ({ memberId }));
      if (gone.length > 0)
        await admin.removeMembersFromConsumerGroup({ groupId: topic, members: gone });
    },
    close: () => admin.close(),
  };
}

/** A broker on which groups are ready: the first has to wait while it makes its topic of offsets. */
export async function warmedUp(server) {
  const first = await openTopic(server);
  await first.all().finally(first.close);
  return server;
}
