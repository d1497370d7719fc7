import { expect, it, onTestFinished } from 'vitest';
import { connectToRedis } from '../../../../lib/systems/redis/client.js';
import { useRedis } from '../../../support/redis.js';

const rig = useRedis();

it('connects as a user who may not PING', async () => {
  await rig.redis.acl('SETUSER', 'ada', 'on', '>sesame', '~*', '+@all', '-ping');
  const url = new URL(`redis://ada:sesame@${rig.server.host}:${rig.server.port}/2`);
  const client = await connectToRedis('Redis', url);
  onTestFinished(() => client.disconnect());
  expect(await client.client('INFO')).toMatch(/db=2.*user=ada/);
});
