import { once } from 'node:events';
import { connect, createServer } from 'node:net';
import { parallel, pull, run, shard } from 'rx-sluice';
import { deadLetterStream, readRedisStream, redisBroker, redisState } from 'rx-sluice/redis';
import { describe, expect, it, onTestFinished, vi } from 'vitest';
import { throwing } from '../../../support/flow.js';
import { numbers, until, useRedis } from '../../../support/redis.js';

const [old, promoted] = [useRedis(), useRedis()];

/** An address that moves to the new primary, as a DNS name does. Open connections stay where they are. */
async function movingAddress() {
  let { server } = old;
  const address = createServer((client) => {
    const upstream = connect(server.port, server.host).on('error', () => client.destroy());
    client
      .on('error', () => upstream.destroy())
      .pipe(upstream)
      .pipe(client);
  });
  await once(address.listen(0, server.host), 'listening');
  onTestFinished(() => void address.close());
  const client = old.client({ port: address.address().port });
  await client.ping();
  return { client, move: () => (server = promoted.server) };
}

describe('a primary that is demoted', () => {
  it.each([
    [
      'a shared rate limit',
      (redis) => parallel(String, { rateLimit: { limit: 1, perMs: 5, redis } }),
    ],
    [
      'redisState',
      (redis) =>
        shard(String, (n, { state }) => void (state.value = n), { state: redisState(redis, 'n') }),
    ],
    [
      'deadLetterStream',
      (redis) => parallel(throwing(new Error()), { onError: deadLetterStream(redis, 'dead') }),
    ],
    ['redisBroker', (redis) => parallel(() => redisBroker(redis).ordersFor('w'))],
  ])('is left by %s', async (_, stage) => {
    const { client, move } = await movingAddress();
    await run(pull([0]).pipe(stage(client)));
    move();
    await old.redis.replicaof(promoted.server.host, promoted.server.port);
    try {
      await run(pull([1, 2, 3]).pipe(stage(client)));
      expect(await old.redis.info('errorstats')).toMatch(/errorstat_(READONLY|ERR)/);
      expect(await promoted.redis.info('commandstats')).toMatch(/cmdstat_(eval|set|xadd):/);
    } finally {
      await old.redis.replicaof('NO', 'ONE');
    }
  });
});

describe('behind an endless source', () => {
  /** Would end after 14 attempts, were the source not endless. */
  const retry = { delayMs: 1, maxDelayMs: 2 };

  async function failToKeepALetter() {
    await old.add('s', [0]);
    await promoted.redis.config('SET', 'maxmemory', 1);
    const onError = deadLetterStream(promoted.redis, 'dead', { retry });
    const decode = throwing(new Error());
    const { handle } = old.consume(readRedisStream(old.redis, { ...numbers, decode, onError }));
    await until(async () => expect(await promoted.calls('xadd')).toBeGreaterThan(30));
    return handle;
  }

  it('a dead letter waits out an outage', async () => {
    const handle = await failToKeepALetter();
    await promoted.redis.config('SET', 'maxmemory', 0);
    await handle.drain();
    expect([await promoted.redis.xlen('dead'), await old.pending('s')]).toEqual([1, 0]);
  });

  it('the source waits out an outage', async () => {
    const when = vi.fn(() => true);
    await old.server.kill();
    const reader = old.consume(
      readRedisStream(old.redis, { ...numbers, retry: { ...retry, when } }),
    );
    await until(() => expect(when.mock.calls.length).toBeGreaterThan(30));
    await old.server.start();
    await old.add('s', [7]);
    await reader.sees(1);
    expect(reader.seen).toEqual([7]);
  });
});
