import { checkArgument, checkOptions } from '../../base/options.js';
import {
  stateNameRule,
  ttlRule,
  type ExpiringStateOptions,
  type StateStore,
} from '../../strategies/state/store.js';
import { checkClient, sharedConnection, type RedisClient } from './client.js';
import { isTransient } from './errors.js';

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
  const call = (command: string, ...args: (string | number)[]) =>
    sharedConnection(redis).use((client) => client.call(command, args));
  return {
    open: () => ({
      expires: expiry.length > 0,
      isTransient,
      load: async (key) => ((await call('get', prefix + key)) as string | null) ?? undefined,
      save: async (key, state) =>
        state === undefined
          ? call('del', prefix + key)
          : call('set', prefix + key, state, ...expiry),
    }),
  };
}
