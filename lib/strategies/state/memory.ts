import { OptionError } from '../../base/errors.js';
import { checkOptions, MOST_ITEMS, whole } from '../../base/options.js';
import { stateStore } from '../commits/attach.js';
import { ttlRule, type ExpiringStateOptions, type StateStore } from '../stores/store.js';

export interface MemoryStateOptions extends ExpiringStateOptions {
  /** Past this many keys, `shard` forgets the one that has been idle longest. 10 million at most. */
  readonly maxKeys?: number;
}

/**
 * Keeps state for the length of one subscription. For `shard` it needs `maxKeys`, `ttlMs` or both.
 * `aggregate`, `join` and `dedupe` forget by their own time, and heed neither.
 */
export function memoryState<S>(options?: MemoryStateOptions): StateStore<S> {
  if (options === undefined) return stateStore({ name: 'memory' });
  checkOptions('memoryState', options, { maxKeys: whole(1), ttlMs: ttlRule });
  const { ttlMs, maxKeys = ttlMs && MOST_ITEMS } = options;
  if (maxKeys === undefined) throw unboundedMemory();
  return stateStore({ name: 'memory', ttlMs, maxKeys });
}

export const unboundedMemory = (): OptionError =>
  new OptionError('memoryState: give maxKeys or ttlMs, so that it cannot grow for ever.');
