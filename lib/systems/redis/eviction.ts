import type { Redis } from 'ioredis';
import { isReply, isTransient } from './errors.js';

/** Says so if Redis deletes such keys when it is full. Managed servers refuse CONFIG, but not INFO. */
export async function evictionProblem(client: Redis, expire = false): Promise<string | undefined> {
  const info = await client.call('info', 'memory').catch((error: unknown) => {
    if (!isReply(error) || isTransient(error)) throw error;
    return '';
  });
  const [, policy = '', kind] = /^maxmemory_policy:((\w+)-\w+)/m.exec(String(info)) ?? [];
  const evicts = kind === 'allkeys' || (expire && kind === 'volatile');
  if (!evicts || !/^maxmemory:[1-9]/m.test(String(info))) return undefined;
  return `Redis deletes whole keys when it is full, since its maxmemory-policy is ${policy}. Set that to noeviction.`;
}
