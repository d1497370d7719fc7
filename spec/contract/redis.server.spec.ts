import Redis from 'ioredis';
import { readRedisStream, toRedis, toRedisStream } from 'rx-sluice/redis';
import { sinkChecks, sourceChecks } from 'rx-sluice/testing';
import { afterAll, beforeAll } from 'vitest';
import { startRedis } from '../support/servers/index.js';
import { describeContract } from './suite.js';

let server;
beforeAll(async () => (server = await startRedis()));
afterAll(() => server.stop());

const client = () => new Redis({ host: server.host, port: server.port, lazyConnect: true });

async function emptyRedis() {
  const redis = client();
  await redis.flushall();
  return { redis, close: () => new Promise((done) => redis.once('end', done).disconnect()) };
}

const source = (options) => ({
  async open(records) {
    const { redis, close } = await emptyRedis();
    const adds = records.map(({ id, key }) => ['xadd', 's', `1-${id}`, 'key', key]);
    await redis.pipeline([['xgroup', 'CREATE', 's', 'g', 0, 'MKSTREAM'], ...adds]).exec();
    const numberIn = (id) => Number(id.split('-')[1]);
    const decode = ({ id, fields }) => ({ id: numberIn(id), key: fields.key });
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
  acknowledges: true,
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
      const { redis, close } = await emptyRedis();
      return {
        sink: toRedis(redis, (record) => ['RPUSH', 'list', JSON.stringify(record)]),
        stored: async () => (await redis.lrange('list', 0, -1)).map((json) => JSON.parse(json)),
        close,
      };
    },
    holds: 30,
    badOptions: { commandsFor: () => toRedis(client(), 'SET') },
  },
  toRedisStream: {
    async open() {
      const { redis, close } = await emptyRedis();
      const entries = () => redis.xrange('s', '-', '+');
      return {
        sink: toRedisStream(redis, 's'),
        stored: async () => (await entries()).map(([, [, json]]) => JSON.parse(json)),
        close,
      };
    },
    holds: 30,
    badOptions: {
      partitions: () => toRedisStream(client(), 's', { partitions: 4 }),
      maxLength: () => toRedisStream(client(), 's', { maxLength: 0 }),
    },
  },
});
