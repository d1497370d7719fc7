import { randomBytes } from 'node:crypto';
import { readRedisStream, RedisConnectionError } from 'rx-sluice/redis';
import { expect, it, onTestFinished, vi } from 'vitest';
import { deferred, sorted, upTo } from '../../support/flow.js';
import { numbers, until, useRedis } from '../../support/redis.js';
import { HOST, startServer } from '../../support/servers/server.js';

const rig = useRedis({ durable: true });
const retry = { attempts: 1000, delayMs: 5, maxDelayMs: 20 };
const consume = (client, options?, write?) =>
  rig.consume(readRedisStream(client, { ...numbers, retry, ...options }), write);
const untilBlocked = () =>
  until(async () => expect(await rig.redis.info('clients')).toMatch('blocked_clients:1'));

async function expectEachOnce({ seen, sees, handle }, count) {
  await sees(count);
  await handle.drain();
  expect([sorted(seen), await rig.pending('s')]).toEqual([upTo(count), 0]);
}

/** Adds entries that go to the reader's name and never reach it, as in a reply that is lost. */
function loseReply(entries) {
  const adds = entries.map((n) => ['xadd', 's', `1-${n}`, 'n', n]);
  const read = ['xreadgroup', 'GROUP', 'g', 'me', 'STREAMS', 's', '>'];
  return rig.redis.multi([...adds, read]).exec();
}

it.each(['cut', 'freeze'])('finds a lost reply after a %s, and doubles none', async (fault) => {
  await rig.add('s', [0, 1]);
  const proxy = await rig.proxy();
  const written = deferred();
  const options = { timeoutMs: 500, claimAfterMs: 600_000 };
  const reader = consume(rig.client({ port: proxy.port }), options, () => written.promise);
  await reader.sees(2);
  await loseReply([2, 3]);
  proxy[fault]();
  await until(() => expect(reader.handle.stats().stages[0].received).toBe(4));
  written.resolve();
  await expectEachOnce(reader, 4);
});

it('finds a reply that is lost just as a drain begins', async () => {
  const proxy = await rig.proxy();
  const reader = consume(rig.client({ port: proxy.port }));
  await untilBlocked();
  // The new entries end its wait, and that answer must not get through.
  proxy.freeze();
  await loseReply([0, 1]);
  proxy.cut();
  await reader.handle.drain();
  await expectEachOnce(reader, 2);
});

it('acknowledges on a new connection when the old one has gone silent', async () => {
  await rig.add('s', [0]);
  const proxy = await rig.proxy();
  const reader = consume(rig.client({ port: proxy.port }), { timeoutMs: 300 }, ([n]) => {
    if (n === 1) proxy.freeze();
  });
  await reader.sees(1);
  await until(async () => expect(await rig.pending('s')).toBe(0));
  await rig.add('s', [1]);
  await expectEachOnce(reader, 2);
});

it('rides out a restart, with acknowledgements due while Redis is down', async () => {
  await rig.add('s', upTo(200));
  const killed = deferred();
  const reader = consume(rig.redis, { batchSize: 10 }, () => killed.promise);
  await reader.sees(10);
  await rig.server.kill();
  killed.resolve();
  await rig.server.start();
  await expectEachOnce(reader, 200);
});

it('waits while Redis is loading its data', async () => {
  // While loading it answers after every 2 MB, and takes 20 ms a key until that is set back.
  const slowly = ['--key-load-delay', '20000'];
  const server = await startServer('redis-server', {
    args: (dir, port) => ['--bind', HOST, '--port', port, '--dir', dir, '--save', '', ...slowly],
    ready: /Server initialized/,
  });
  onTestFinished(server.stop);
  const redis = rig.client({ port: server.port });
  await redis.mset(upTo(300).flatMap((n) => [n, randomBytes(100_000)]));
  await redis.xadd('s', '*', 'n', 7);
  await redis.save();
  await server.restart();

  const { seen, handle } = consume(redis, { snapshot: true });
  const admin = rig.client({ port: server.port, enableReadyCheck: false });
  await until(async () => expect(await admin.info('errorstats')).toMatch('errorstat_LOADING'));
  // Redis 6 refuses this while it loads, and so takes the full time.
  await admin.config('SET', 'key-load-delay', 0).catch(() => undefined);
  await handle.done;
  expect(seen).toEqual([7]);
});

it.each([
  ['group', (redis) => redis.xgroup('DESTROY', 's', 'g')],
  ['stream', (redis) => redis.del('s')],
])('skips nothing when the %s is deleted under it', async (_what, remove) => {
  const reader = consume(rig.redis);
  await untilBlocked();
  await remove(rig.redis.multi()).xadd('s', '1-0', 'n', 0).xadd('s', '1-1', 'n', 1).exec();
  await expectEachOnce(reader, 2);
});

it('goes on reading a Redis that is full', async () => {
  await rig.add('s', upTo(3));
  await rig.strand('s', 'me', 1);
  await rig.redis.config('SET', 'maxmemory', 1);
  try {
    await expectEachOnce(consume(rig.redis), 3);
  } finally {
    await rig.redis.config('SET', 'maxmemory', 0);
  }
});

it('waits in Redis while there is nothing to read', async () => {
  const monitor = await rig.redis.monitor();
  onTestFinished(() => monitor.disconnect());
  const commands = [];
  monitor.on('monitor', (_time, args) => commands.push(args.join(' ')));
  consume(rig.redis, { claimAfterMs: 600_000 });
  const kinds = () => commands.flatMap((command) => /^xread(group)?/i.exec(command)?.[0] ?? []);
  await until(() => expect(kinds().length).toBeGreaterThan(6));
  expect(kinds().join(' ')).toMatch(/^xreadgroup( xread xreadgroup)+( xread)?$/);
});

async function unreachable() {
  const proxy = await rig.proxy();
  await proxy.stop();
  return rig.client({ port: proxy.port });
}

it('fails with the cause once its attempts are used up', async () => {
  const when = vi.fn(() => true);
  const { handle } = consume(await unreachable(), { retry: { attempts: 3, delayMs: 1, when } });
  await expect(handle.done).rejects.toThrow(RedisConnectionError);
  await expect(handle.done).rejects.toThrow('ECONNREFUSED');
  expect(when).toHaveBeenCalledTimes(2);
});

it('drains without waiting for a Redis that is down', async () => {
  const when = vi.fn(() => true);
  const { handle } = consume(await unreachable(), { retry: { delayMs: 600_000, when } });
  await until(() => expect(when).toHaveBeenCalled());
  expect((await handle.drain()).stages[0].received).toBe(0);
});
