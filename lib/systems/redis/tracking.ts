// How a store knows an entry. A change here needs a new version in the scope.
import type { ByIds } from '../../kernel/runs/commits.js';
import { databaseOf } from '../../strategies/redis/connection.js';
import { tagOf } from '../../strategies/stores/format.js';
import type { RedisClient } from './client.js';
import type { Decoded } from './entries.js';
import type { PendingIds } from './fetcher.js';
import type { ReadSettings } from './options.js';

/** What one read took from one stream. */
export interface Tracked extends Decoded {
  readonly pending: PendingIds;
  readonly isNew: boolean;
}

/**
 * An entry's id names its stream, so that a source may gain and lose streams between runs. It ends in a
 * hash of the entry, since a stream that is made again may be given the same ids for other entries.
 */
export function trackingOf(redis: RedisClient, settings: ReadSettings): ByIds<Tracked> {
  const place = `${databaseOf(redis) ?? 0} ${redis.options.keyPrefix ?? ''}`;
  // The user's own ids say nothing of a stream, so the scope has to.
  const streams = settings.id ? [settings.stream].flat().sort() : [];
  return {
    scope: `redis:v1:${[settings.group, ...streams].map((name) => JSON.stringify(name)).join(':')}`,
    idsOf({ pending, ids, hashes }) {
      const tag = tagOf(place + pending.stream);
      return ids.map((id, at) => `${tag}:${id}:${(hashes[at] as number).toString(36)}`);
    },
    isNew: ({ isNew }) => isNew,
  };
}
