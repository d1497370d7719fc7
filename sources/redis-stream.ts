import type { Observable } from 'rxjs';
import { settingsOf } from '../lib/base/description.js';
import type { Identified } from '../lib/io/connector/options.js';
import { connectorSource } from '../lib/io/connector/source.js';
import { checkClient, type RedisClient } from '../lib/systems/redis/client.js';
import type { StreamEntry } from '../lib/systems/redis/entries.js';
import {
  readOptions,
  type DecodeOption,
  type ReadRedisStreamOptions,
} from '../lib/systems/redis/options.js';
import { openFeed } from '../lib/systems/redis/reader.js';

/**
 * Reads streams as one consumer of a group, in batches, and acknowledges entries once their records
 * are finished. Pending entries come first, its own and those of dead consumers, then new ones.
 *
 * It stays one read ahead, on three connections of its own that are made like `redis`.
 */
export function readRedisStream<T>(
  redis: RedisClient,
  options: ReadRedisStreamOptions & DecodeOption<T> & Identified<NoInfer<T>>,
): Observable<T[]>;
export function readRedisStream(
  redis: RedisClient,
  options: ReadRedisStreamOptions & { readonly decode?: undefined } & Identified<StreamEntry>,
): Observable<StreamEntry[]>;
export function readRedisStream(
  redis: RedisClient,
  options: ReadRedisStreamOptions & Partial<DecodeOption<unknown>>,
): Observable<unknown[]> {
  checkClient('readRedisStream', redis);
  const settings = settingsOf('readRedisStream', options, readOptions);
  return connectorSource('readRedisStream', settings, (context) =>
    openFeed(redis, settings, context),
  );
}
