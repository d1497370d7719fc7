import { readRedisStream } from 'rx-sluice/redis';
import { expect, it } from 'vitest';
import { exported } from '../../lib/apps/monitor/support.js';
import { deferred, never, upTo } from '../../support/flow.js';
import { numbers, until, useRedis } from '../../support/redis.js';

const rig = useRedis();
const lagOf = (handle) => handle.stats().stages[0].lag;

it("is the group's undelivered entries over all streams, falls to 0, and is exported", async () => {
  for (const stream of ['app:s', 'app:t']) await rig.add(stream, upTo(500));
  await rig.redis.xgroup('CREATE', 'app:s', 'another', '$');
  const written = deferred();
  const options = { ...numbers, stream: ['s', 't'], batchSize: 10 };
  const source = readRedisStream(rig.client({ keyPrefix: 'app:' }), options);
  const { handle, sees } = rig.consume(source, () => written.promise);
  const scraped = await exported(handle, 'sluice_stage_lag');
  await sees(1);
  await until(async () => {
    const delivered = (await rig.pending('app:s')) + (await rig.pending('app:t'));
    expect(lagOf(handle)).toBe(1000 - delivered);
    expect(await scraped()).toBe(1000 - delivered);
  });
  written.resolve();
  await until(() => expect(lagOf(handle)).toBe(0));
  expect(await scraped()).toBe(0);
});

it('is unknown once Redis cannot tell', async () => {
  await rig.add('s', upTo(500));
  const { handle } = rig.consume(readRedisStream(rig.redis, { ...numbers, batchSize: 10 }), never);
  await until(() => expect(lagOf(handle)).toBeGreaterThan(0));
  await rig.redis.xdel('s', '1-400');
  await until(() => expect(lagOf(handle)).toBeUndefined());
  expect(handle.stats().state).toBe('running');
});
