import Redis from 'ioredis';
import { readRedisStream, toRedis, toRedisStream } from 'rx-sluice/redis';
import { sinkChecks, sourceChecks } from 'rx-sluice/testing';
import { afterAll, beforeAll } from 'vitest';
import { startRedis } from '../support/servers/index.js';
import { describeContract, SILENCE_MS } from './suite.js';

let server;
beforeAll(async () => (server = await startRedis()));
afterAll(() => server.stop());

const client = ({ host, port } = server) => new Redis({ host, port, lazyConnect: true });
const faults = { silenceMs: SILENCE_MS };

async function emptyRedis() {
  const redis = client();
  await redis.flushall();
  const others = [];
  return {
    redis,
    async connect(via) {
      others.push(client(await via(server)).on('error', () => undefined));
      return others.at(-1);
    },
    close() {
      for (const other of others) other.disconnect();
      return new Promise((done) => redis.once('end', done).disconnect());
    },
  };
}

const source = (options) => ({
  async open(records) {
    const { redis, connect, close } = await emptyRedis();
    const adds = records.map(({ id, ...fields }) => [
      'xadd',
      's',
      `1-${id}`,
      ...Object.entries(fields).flat(),
    ]);
    await redis.pipeline([['xgroup', 'CREATE', 's', 'g', 0, 'MKSTREAM'], ...adds]).exec();
    const numberIn = (id) => Number(id.split('-')[1]);
    const decode = ({ id, fields }) => ({ id: numberIn(id), ...fields });
    const countRead = ([group]) => {
      const last = group[group.indexOf('last-delivered-id') + 1];
      return last === '0-0' ? 0 : numberIn(last) + 1;
    };
    const consumer = { stream: 's', group: 'g', consumer: 'c' };
    return {
      source: readRedisStream(redis, {
        ...consumer,
        batchSize: 10,
        flushMs: 5,
        decode,
        ...options,
      }),
      launch: async (via, timeoutMs) =>
        readRedisStream(await connect(via), {
          stream: 's',
          group: 'g',
          flushMs: 50,
          timeoutMs,
          decode,
          ...options,
        }),
      fetched: async () => countRead(await redis.xinfo('GROUPS', 's')),
      async acknowledged() {
        const state = redis.multi().xinfo('GROUPS', 's').xpending('s', 'g', '-', '+', 1e6);
        const [[, groups], [, pending]] = await state.exec();
        const open = new Set(pending.map(([id]) => numberIn(id)));
        return records.map(({ id }) => id).filter((id) => id < countRead(groups) && !open.has(id));
      },
      close,
    };
  },
  batchSize: 10,
  holds: 40,
  faults,
  acknowledges: true,
  commits: true,
  endless: !options.snapshot,
  badOptions: {
    stream: () => readRedisStream(client(), { stream: [], group: 'g' }),
    group: () => readRedisStream(client(), { stream: 's' }),
    claimAfterMs: () => readRedisStream(client(), { stream: 's', group: 'g', claimAfterMs: 1 }),
  },
});

describeContract(sourceChecks, {
  readRedisStream: source({}),
  'readRedisStream, as a snapshot': source({ snapshot: true }),
});

describeContract(sinkChecks, {
  toRedis: {
    async open() {
      const { redis, connect, close } = await emptyRedis();
      const push = (record) => ['RPUSH', 'list', JSON.stringify(record)];
      return {
        sink: toRedis(redis, push),
        launch: async (via, timeoutMs) => toRedis(await connect(via), push, { timeoutMs }),
        stored: async () => (await redis.lrange('list', 0, -1)).map((json) => JSON.parse(json)),
        close,
      };
    },
    holds: 30,
    faults,
    badOptions: { commandsFor: () => toRedis(client(), 'SET') },
  },
  toRedisStream: {
    async open() {
      const { redis, connect, close } = await emptyRedis();
      const entries = () => redis.xrange('s', '-', '+');
      return {
        sink: toRedisStream(redis, 's'),
        launch: async (via, timeoutMs) => toRedisStream(await connect(via), 's', { timeoutMs }),
        stored: async () => (await entries()).map(([, [, json]]) => JSON.parse(json)),
        close,
      };
    },
    holds: 30,
    faults,
    badOptions: {
      partitions: () => toRedisStream(client(), 's', { partitions: 4 }),
      maxLength: () => toRedisStream(client(), 's', { maxLength: 0 }),
    },
  },
});
