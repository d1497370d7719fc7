import { LRUCache } from 'lru-cache';
import { wallTime } from '../../base/clock.js';
import { OptionError } from '../../base/errors.js';
import { checkOptions, MOST_ITEMS, whole } from '../../base/options.js';
import {
  everySoOften,
  ttlRule,
  type ExpiringStateOptions,
  type StateAccess,
  type StateStore,
} from './store.js';

export interface MemoryStateOptions extends ExpiringStateOptions {
  /** Past this many keys, the one that has been idle longest is forgotten. 10 million at most. */
  readonly maxKeys?: number;
}

/** Keeps state for the length of one subscription. It needs `maxKeys`, `ttlMs` or both. */
export function memoryState<S>(options: MemoryStateOptions): StateStore<S> {
  checkOptions('memoryState', options, { maxKeys: whole(1), ttlMs: ttlRule });
  if (options.maxKeys === undefined && options.ttlMs === undefined) {
    throw new OptionError('memoryState: give maxKeys or ttlMs, so that it cannot grow for ever.');
  }
  return { open: () => openMemory(options) };
}

function openMemory({ maxKeys = MOST_ITEMS, ttlMs }: MemoryStateOptions): StateAccess {
  const states = new LRUCache<string, string>({
    // `max` would allocate room for all the keys at once.
    maxSize: maxKeys,
    sizeCalculation: () => 1,
    ttl: ttlMs,
    ttlResolution: 0,
    // It takes a time of 0 for none, which is where a virtual clock starts.
    perf: { now: () => wallTime() + 1 },
  });
  const isSweepDue = everySoOften(ttlMs);
  return {
    expires: ttlMs !== undefined,
    load: (key) => states.get(key),
    save(key, state) {
      if (state === undefined) states.delete(key);
      else states.set(key, state);
      if (isSweepDue()) states.purgeStale();
      return undefined;
    },
  };
}
