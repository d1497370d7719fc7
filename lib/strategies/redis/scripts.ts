import { withDeadline } from '../../base/deadline.js';
import { messageOf } from '../../base/errors.js';
import { sharedConnection, SILENCE_MS, type RedisClient } from './connection.js';
import { isReply, isTransient, RedisConnectionError } from './replies.js';

/** What a shared rate limit needs of an ioredis client. */
export interface RedisScripting {
  eval(script: string, keys: number, ...args: (string | number)[]): Promise<unknown>;
}

/** Clients that have failed once. They may stay on a silent socket or a demoted primary for good. */
const stuck = new WeakSet<RedisScripting>();

const canBeCopied = (redis: Partial<RedisClient>): redis is RedisClient =>
  typeof redis.duplicate === 'function' && !redis.isCluster && redis.status !== 'end';

/** Runs a script of one key on the caller's client, and after an outage on a copy of that. */
export async function runScript(
  redis: RedisScripting,
  script: string,
  ...args: (string | number)[]
): Promise<unknown> {
  const model = redis as Partial<RedisClient>;
  if (stuck.has(redis) && canBeCopied(model)) {
    return sharedConnection(model).use((client) => client.eval(script, 1, ...args));
  }
  try {
    const deadline = { timeoutMs: SILENCE_MS, isBackground: true };
    return await withDeadline(() => redis.eval(script, 1, ...args), deadline);
  } catch (cause) {
    const error = isReply(cause) ? cause : new RedisConnectionError(messageOf(cause), { cause });
    if (isTransient(error)) stuck.add(redis);
    throw error;
  }
}
