import { Admin } from '@platformatic/kafka';
import { Redis } from 'ioredis';
import { pull, run } from 'rx-sluice';
import { toKafka } from 'rx-sluice/kafka';
import { withDatabase } from './database.js';
import { IDS_IN_A_WAVE, PARTITIONS, WORKERS } from './records.js';

const TOPICS = ['orders', 'payments'];
const STREAMS = ['tasks', ...Array.from({ length: WORKERS }, (_, index) => `clicks:${index}`)];
/** Several times what the workers can be behind by. */
const RETENTION = { 'retention.bytes': 32 * 2 ** 20, 'segment.bytes': 8 * 2 ** 20 };

/** A wave has each key once, so one statement can make its changes. */
function statementsOf(changes) {
  const waves = new Map();
  for (const { id, key, cents, kind } of changes) {
    const wave = Math.floor(id / IDS_IN_A_WAVE);
    if (!waves.has(wave)) waves.set(wave, { rows: [], gone: [] });
    if (kind === 'last') waves.get(wave).gone.push(key);
    else waves.get(wave).rows.push(`(${key}, ${id}, ${cents})`);
  }
  return [...waves.values()].map(
    ({ rows, gone }) => `insert into accounts values ${rows}
      on conflict (key) do update set id = excluded.id, cents = excluded.cents;
      delete from accounts where key = any('{${gone}}');`,
  );
}

/** Makes the topics and the streams, and gives the means to fill them. */
export async function openInputs({ kafka, redis, source }, signal: AbortSignal) {
  const admin = new Admin({
    clientId: 'feeder',
    bootstrapBrokers: [kafka.address],
    ...{ connectTimeout: 120_000, timeout: 120_000, requestTimeout: 120_000, retries: 100 },
  });
  const configs = Object.entries(RETENTION).map(([name, value]) => ({ name, value: `${value}` }));
  await admin
    .createTopics({ topics: TOPICS, partitions: PARTITIONS, replicas: 1, configs })
    .finally(() => admin.close());

  const produce = (topic: string, records) =>
    run(
      pull([records]).pipe(
        toKafka(admin, {
          topic,
          partition: ({ key }) => Math.abs(key) % PARTITIONS,
          retry: { attempts: 1000, maxDelayMs: 1000 },
        }),
      ),
      { signal },
    );

  async function withRedis(work: (client: Redis) => Promise<unknown>) {
    const client = new Redis({ host: redis.host, port: redis.port, disconnectTimeout: 0 });
    await work(client).finally(() => client.disconnect());
  }

  async function add(client: Redis, records) {
    const adding = client.pipeline();
    for (const record of records) {
      const { id, input, key, kind } = record;
      const stream = input === 'tasks' ? input : `clicks:${key % WORKERS}`;
      const data = kind === 'garbled' ? `garbled ${id}` : JSON.stringify(record);
      adding.xadd(stream, '*', 'data', data);
      if (kind === 'repeated') adding.xadd(stream, '*', 'data', data);
    }
    for (const [error] of await adding.exec()) if (error) throw error;
  }

  /** Drops only what is acknowledged. */
  async function trim(client: Redis, stream: string) {
    const [group] = await client.xinfo('GROUPS', stream);
    const [, oldestPending] = await client.xpending(stream, 'soak');
    const lastRead = group[group.indexOf('last-delivered-id') + 1];
    await client.xtrim(stream, 'MINID', oldestPending ?? lastRead);
  }

  await withRedis((client) =>
    Promise.all(STREAMS.map((stream) => client.xgroup('CREATE', stream, 'soak', 0, 'MKSTREAM'))),
  );

  return {
    async send(records) {
      const of = (...inputs) => records.filter(({ input }) => inputs.includes(input));
      await Promise.all([
        ...TOPICS.map((topic) => produce(topic, of(topic))),
        withRedis(async (client) => {
          await add(client, of('clicks', 'tasks'));
          for (const stream of STREAMS) await trim(client, stream);
        }),
        withDatabase(source, (client) => client.query(statementsOf(of('changes')).join(''))),
      ]);
    },

    /** Closes every window, by a record of a later time in each partition. These meet no partner. */
    async end(at: number) {
      for (const [side, topic] of TOPICS.entries()) {
        const keyOf = (partition: number) => -1 - partition - PARTITIONS * side;
        const endOf = (_, partition: number) => ({
          key: keyOf(partition),
          at,
          cents: 1,
          kind: 'end',
        });
        await produce(topic, Array.from({ length: PARTITIONS }, endOf));
      }
    },
  };
}
