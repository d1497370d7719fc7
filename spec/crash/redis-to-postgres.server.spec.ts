import { fork } from 'node:child_process';
import { EventEmitter, once } from 'node:events';
import fc from 'fast-check';
import { Redis } from 'ioredis';
import { sql } from 'kysely';
import { afterAll, beforeAll, describe, expect, it, onTestFinished } from 'vitest';
import { startDatabase } from '../support/databases.js';
import { upTo } from '../support/flow.js';
import { startRedis } from '../support/servers/index.js';
import { startProxy } from '../support/servers/proxy.js';

const RECORDS = 6000;
let redisServer, postgres, redis, proxies;

beforeAll(async () => {
  [redisServer, postgres] = await Promise.all([
    startRedis({ durable: true }),
    startDatabase('postgres'),
  ]);
  redis = new Redis(redisServer.port, redisServer.host).on('error', () => undefined);
  proxies = { redis: await startProxy(redisServer), postgres: await startProxy(postgres.server) };
});

afterAll(async () => {
  redis.disconnect();
  await Promise.all(
    [proxies.redis, proxies.postgres, redisServer, postgres].map((one) => one.stop()),
  );
});

/** A full stream and an empty table, both called `name`, and the means to start consumers. */
async function loading(name, upsertOn) {
  const key = sql.raw(upsertOn ? 'primary key' : '');
  await sql`create table ${sql.id(name)} (id integer ${key}, square integer)`.execute(postgres.db);
  await redis.pipeline(upTo(RECORDS).map((id) => ['xadd', name, '*', 'id', id])).exec();
  const progress = new EventEmitter();
  let written = 0;

  return {
    startConsumer(consumer) {
      const redisAddress = { host: proxies.redis.host, port: proxies.redis.port };
      const config = { ...postgres.server.config, port: proxies.postgres.port };
      const settings = JSON.stringify({ redisAddress, postgres: config, name, consumer, upsertOn });
      const child = fork(new URL('consumer.js', import.meta.url), [settings]);
      child.on('message', (rows) => progress.emit('written', (written += rows)));
      onTestFinished(() => child.kill('SIGKILL'));
      const [atWork, exited] = [once(child, 'message'), once(child, 'exit')];
      return { child, atWork, end: (signal) => (child.kill(signal), exited) };
    },
    async until(rows) {
      while (written < rows) await once(progress, 'written');
    },
    async outcome() {
      const query = sql`select count(*)::int as rows, count(distinct id)::int as ids
        from ${sql.id(name)} where square = id * id`;
      const [pending] = await redis.xpending(name, 'loaders');
      return { ...(await query.execute(postgres.db)).rows[0], pending };
    },
  };
}

const ALL = { rows: RECORDS, ids: RECORDS, pending: 0 };
const PATIENTLY = { timeout: 200_000 };

/** Seeded points in the load, in rising order. */
const points = (count) =>
  fc
    .sample(fc.integer({ min: 1, max: 0.7 * RECORDS }), { numRuns: count, unbiased: true })
    .sort((a, b) => a - b);

describe('two consumers from Redis to PostgreSQL leave every record stored and none pending', () => {
  it('when they are killed at random points, and come back under their name or another', async () => {
    const load = await loading('killed', ['id']);
    const consumers = ['a', 'b'].map(load.startConsumer);
    for (const [turn, point] of points(6).entries()) {
      const victim = turn % 2;
      await Promise.race([consumers[victim].atWork, load.until(RECORDS)]);
      await load.until(point);
      await consumers[victim].end('SIGKILL');
      consumers[victim] = load.startConsumer(victim === 0 ? 'a' : `b${turn}`);
    }
    await expect.poll(load.outcome, PATIENTLY).toEqual(ALL);
  });

  it('when one is killed for good', async () => {
    const load = await loading('bereaved', ['id']);
    const first = load.startConsumer('a');
    await first.atWork;
    await first.end('SIGKILL');
    expect((await load.outcome()).pending).toBeGreaterThan(0);
    load.startConsumer('b');
    await expect.poll(load.outcome, PATIENTLY).toEqual(ALL);
  });

  it.each([
    ['Redis restarts', 2, () => redisServer.restart()],
    ['PostgreSQL restarts', 2, () => postgres.server.restart()],
    ['their connections to Redis are cut', 4, () => proxies.redis.cut()],
    ['their connections to PostgreSQL are cut', 4, () => proxies.postgres.cut()],
  ])('when %s', async (name, times, strike) => {
    const load = await loading(name, ['id']);
    const consumers = ['a', 'b'].map(load.startConsumer);
    for (const point of points(times)) {
      await load.until(point);
      await strike();
    }
    await expect.poll(load.outcome, PATIENTLY).toEqual(ALL);
    expect(consumers.map(({ child }) => child.exitCode)).toEqual([null, null]);
  });
});

it('a drain leaves nothing pending, and no duplicate in a table without a key', async () => {
  const load = await loading('drained', undefined);
  for (const [turn, point] of points(3).entries()) {
    const consumer = load.startConsumer(`short-lived ${turn}`);
    await consumer.atWork;
    await load.until(point);
    expect(await consumer.end('SIGTERM')).toEqual([0, null]);
    expect((await load.outcome()).pending).toBe(0);
  }
  ['a', 'b'].forEach((name) => load.startConsumer(name));
  await expect.poll(load.outcome, PATIENTLY).toEqual(ALL);
});
