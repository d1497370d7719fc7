import type { Observable } from 'rxjs';
import { checkOptions } from '../../lib/base/options.js';
import { connectorSource } from '../../lib/io/connector/source.js';
import { checkClient, type RedisClient } from '../../lib/systems/redis/client.js';
import type { StreamEntry } from './entry.js';
import { openFeed } from './feed.js';
import { rules, type DecodeOption, type ReadRedisStreamOptions } from './options.js';

/**
 * Reads streams as one consumer of a group, in batches, and acknowledges entries once their records
 * are finished. Its own pending entries come first, then those of dead consumers, then new ones.
 *
 * It stays one read ahead, on two connections of its own that are made like `redis`.
 */
export function readRedisStream<T>(
  redis: RedisClient,
  options: ReadRedisStreamOptions & DecodeOption<T>,
): Observable<T[]>;
export function readRedisStream(
  redis: RedisClient,
  options: ReadRedisStreamOptions & { readonly decode?: undefined },
): Observable<StreamEntry[]>;
export function readRedisStream(
  redis: RedisClient,
  options: ReadRedisStreamOptions & Partial<DecodeOption<unknown>>,
): Observable<unknown[]> {
  checkClient('readRedisStream', redis);
  checkOptions('readRedisStream', options, rules);
  return connectorSource('readRedisStream', options, (context) =>
    openFeed(redis, options, context),
  );
}
