import type { Redis, RedisOptions } from 'ioredis';
import { OptionError } from '../../base/errors.js';
import { checkArgument, having } from '../../base/options.js';

/** An ioredis client for one server or for Sentinel, whatever its protocol and reply mapping. */
export interface RedisClient extends Pick<
  Redis,
  'options' | 'isCluster' | 'status' | 'condition' | 'call'
> {
  duplicate(overrides?: RedisOptions): unknown;
}

const clientRule = having('an ioredis client, from new Redis(url)', 'duplicate', 'call');

export function checkClient(owner: string, redis: RedisClient): void {
  checkArgument(owner, 'redis', redis, clientRule);
  if (redis.isCluster) {
    throw new OptionError(
      `${owner}: redis takes a client for one server or for Sentinel, but got a Cluster.`,
    );
  }
}
