import { run, sink } from 'rx-sluice';
import { readRedisStream } from 'rx-sluice/redis';
import { expect, it } from 'vitest';
import { upTo } from '../../support/flow.js';
import { numbers, useRedis } from '../../support/redis.js';

const rig = useRedis();

it('holds few entries when they turn large all at once, however small their records', async () => {
  await rig.add('s', upTo(2000));
  const text = Buffer.alloc(2 ** 20, 'x');
  for (const n of upTo(60)) await rig.redis.xadd('s', `1-${2000 + n}`, 'n', 2000 + n, 'text', text);
  const proxy = await rig.proxy();
  const seen = [];
  let [mostBytes, bytes] = [0, 0];
  const decode = (entry) => {
    mostBytes = Math.max(mostBytes, proxy.bytes().down - bytes);
    bytes = proxy.bytes().down;
    return numbers.decode(entry);
  };
  const client = rig.client({ port: proxy.port });
  const source = readRedisStream(client, { ...numbers, decode, snapshot: true });
  await run(source.pipe(sink((batch) => seen.push(...batch))));
  expect([seen, await rig.pending('s')]).toEqual([upTo(2060), 0]);
  expect(mostBytes).toBeLessThan(50 * 2 ** 20);
});
