import { writeFileSync } from 'node:fs';
import { join } from 'node:path';
import { readRedisStream, toRedis } from 'rx-sluice/redis';
import { expect, it, onTestFinished } from 'vitest';
import { numbers, until, useRedis } from '../../support/redis.js';
import { startRedis } from '../../support/servers/index.js';
import { HOST, startServer } from '../../support/servers/server.js';

const rig = useRedis();

async function startSentinel(primary) {
  const config = (dir) => join(dir, 'sentinel.conf');
  const sentinel = await startServer('redis-server', {
    prepare: (dir) => writeFileSync(config(dir), `sentinel monitor m ${HOST} ${primary.port} 1`),
    args: (dir, port) => [config(dir), '--sentinel', '--bind', HOST, '--port', port],
    ready: /\+slave slave/,
  });
  onTestFinished(sentinel.stop);
  return sentinel;
}

it('reads and writes the primary that Sentinel names, and follows a failover', async () => {
  const primary = await startRedis();
  onTestFinished(primary.stop);
  const first = rig.client({ port: primary.port });
  await first.config('SET', 'repl-diskless-sync-delay', 0);
  await rig.redis.replicaof(HOST, primary.port);
  await until(async () => expect(await first.info('replication')).toMatch('state=online'));
  const { port } = await startSentinel(primary);

  const redis = rig.client({ name: 'm', sentinels: [{ host: HOST, port }] });
  const retry = { attempts: 1000, delayMs: 20, maxDelayMs: 100 };
  const { handle } = rig.consume(
    readRedisStream(redis, { ...numbers, retry }).pipe(
      toRedis(redis, (n) => ['SADD', 'seen', n], { retry }),
    ),
  );
  await first.xadd('s', '1-0', 'n', 0);
  await until(async () => expect(await rig.redis.scard('seen')).toBe(1));

  // Its connections listen for a failover, and so leave even a primary that stays up.
  const sentinel = rig.client({ port });
  const clients = () => sentinel.call('client', 'list');
  await until(async () => expect(await clients()).toMatch(' sub=1 '));

  await primary.kill();
  await until(() => sentinel.call('sentinel', 'failover', 'm'));
  await until(() => rig.redis.xadd('s', '1-1', 'n', 1));
  await until(async () => expect(await rig.redis.smembers('seen')).toEqual(['0', '1']));
  await handle.drain();
  expect(await rig.pending('s')).toBe(0);
  await until(async () => expect(await clients()).not.toMatch(' sub=1 '));
});
