import { option, type OptionsOf } from '../../base/description.js';
import { callable, milliseconds, required, text, whole } from '../../base/options.js';
import { retryRule } from '../../base/retry.js';
import type { HandlerContext } from '../../kernel/lanes/handler.js';
import type { Concurrency } from '../../kernel/lanes/adaptive.js';
import { concurrencyRule } from '../handlers/options.js';
import { callLimitsRule, type CallLimits } from '../rate/options.js';

export const lookupOptions = {
  key: option(required(callable), "Returns a record's key. `null` and `undefined` match nothing."),
  loadMany: option(required(callable), 'Returns a `Map` of the values found for these keys.'),
  ttlMs: option(milliseconds(0), 'How long a value, or a miss, is cached.', {
    default: 0,
  }),
  maxKeys: option(whole(1), 'The most keys in the cache, which is also capped at 64 MiB.', {
    default: 100_000,
  }),
  batchSize: option(whole(1), 'The most records per call of `loadMany`.', { default: 100 }),
  maxWaitMs: option(milliseconds(0), 'How long a record waits for its batch to fill.', {
    default: 5,
  }),
  concurrency: option(concurrencyRule, 'How many calls may run at once.', { default: 4 }),
  retry: option(retryRule, 'Retries a failed call, as for a handler.'),
  timeoutMs: option(milliseconds(), 'The time limit for one attempt.'),
  rateLimit: option(callLimitsRule, 'How often calls may start. `cost` gets the keys of a call.'),
  name: option(text, 'The name in `stats()` and errors.', { default: 'lookup' }),
};

/** The options of `lookup`. */
export interface LookupOptions<T, K, V> extends OptionsOf<typeof lookupOptions> {
  readonly key: (record: T) => K | null | undefined;
  readonly loadMany: (
    keys: K[],
    context: HandlerContext,
  ) => PromiseLike<ReadonlyMap<K, V>> | ReadonlyMap<K, V>;
  readonly concurrency?: Concurrency;
  readonly rateLimit?: CallLimits<K[], ReadonlyMap<K, V>>;
}
