import { checkArgument, checkOptions } from '../../base/options.js';
import {
  stateNameRule,
  ttlRule,
  type ExpiringStateOptions,
  type StateStore,
} from '../../strategies/state/store.js';
import { checkClient, type RedisClient } from './client.js';
import { isTransientOnClient } from './errors.js';

/** Keeps the state called `name` in Redis, one string for each key. The caller keeps owning `redis`. */
export function redisState<S>(
  redis: RedisClient,
  name: string,
  options: ExpiringStateOptions = {},
): StateStore<S> {
  checkClient('redisState', redis);
  checkArgument('redisState', 'name', name, stateNameRule);
  checkOptions('redisState', options, { ttlMs: ttlRule });
  const prefix = `sluice:state:${encodeURIComponent(name)}:`;
  const expiry = options.ttlMs === undefined ? [] : ['PX', options.ttlMs];
  return {
    open: () => ({
      expires: expiry.length > 0,
      isTransient: isTransientOnClient,
      load: async (key) => ((await redis.call('get', prefix + key)) as string | null) ?? undefined,
      save: async (key, state) =>
        state === undefined
          ? redis.call('del', prefix + key)
          : redis.call('set', prefix + key, state, ...expiry),
    }),
  };
}
