import { checkArgument, checkOptions } from '../../base/options.js';
import { stateStore } from '../../strategies/commits/attach.js';
import {
  stateNameRule,
  ttlRule,
  type ExpiringStateOptions,
  type StateStore,
} from '../../strategies/stores/store.js';
import { checkClient, type RedisClient } from './client.js';
import { RedisBackend } from './state-backend.js';

/** A store called `name` in Redis, for `start` or a stage. The caller keeps owning `redis`. */
export function redisState<S>(
  redis: RedisClient,
  name: string,
  options: ExpiringStateOptions = {},
): StateStore<S> {
  checkClient('redisState', redis);
  checkArgument('redisState', 'name', name, stateNameRule);
  checkOptions('redisState', options, { ttlMs: ttlRule });
  const { ttlMs } = options;
  return stateStore({ backend: new RedisBackend(redis, ttlMs !== undefined), name, ttlMs });
}
