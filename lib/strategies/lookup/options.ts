import { option, type OptionsOf } from '../../base/description.js';
import { callable, milliseconds, required, text, whole } from '../../base/options.js';
import { retryRule } from '../../base/retry.js';
import type { HandlerContext } from '../../kernel/lanes/handler.js';
import type { Concurrency } from '../../kernel/lanes/adaptive.js';
import { concurrencyRule } from '../handlers/options.js';
import { callLimitsRule, type CallLimits } from '../rate/options.js';

export const lookupOptions = {
  key: option(required(callable), "A record's key. With `null` or `undefined`, it finds nothing."),
  loadMany: option(required(callable), 'Gives a `Map` with the values of these keys that exist.'),
  ttlMs: option(milliseconds(0), 'For how long a value, or the lack of one, is used again.', {
    default: 0,
  }),
  maxKeys: option(whole(1), 'The most keys in the cache, which also keeps to 64 MiB.', {
    default: 100_000,
  }),
  batchSize: option(whole(1), 'The most records, and so keys, for one call.', { default: 100 }),
  maxWaitMs: option(milliseconds(0), 'How long a record waits for others.', { default: 5 }),
  concurrency: option(concurrencyRule, 'How many calls may run at once.', { default: 4 }),
  retry: option(retryRule, 'Tries a failed call again, as for a handler.'),
  timeoutMs: option(milliseconds(), 'The longest that one attempt may take.'),
  rateLimit: option(callLimitsRule, 'How often calls may start. `cost` is given their keys.'),
  name: option(text, 'Its name in `stats()` and in errors.', { default: 'lookup' }),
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
