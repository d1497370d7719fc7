import { createHash } from 'node:crypto';
import { LRUCache } from 'lru-cache';
import { ORIGIN, type Traced } from '../../../../config/records/internal.js';
import { toJson } from '../../../../io/json/to-json.js';
import type { BlockContext } from '../../model/context.js';

/**
 * Gives the key of a record from a broker, which is the same when its message comes again. A row's
 * number is no such id: another file has it too. Those records get a random key from `toHttp`.
 */
export function keyMaker({ job, label }: BlockContext) {
  // One message may become several records, even equal ones.
  const counts = new LRUCache<string, number>({ max: 10_000 });
  return (record: Traced, url: URL, body: unknown): string | undefined => {
    const origin = record[ORIGIN];
    if (origin === undefined) return undefined;
    const content = body instanceof URLSearchParams ? String(body) : body;
    const hash = createHash('sha256').update(
      toJson([job.name, label, origin.place, url.pathname + url.search, content]),
    );
    const digest = hash.digest('hex').slice(0, 32);
    const ofDelivery = `${digest} ${origin.delivery}`;
    const nth = (counts.get(ofDelivery) ?? 0) + 1;
    counts.set(ofDelivery, nth);
    return `${digest}-${nth}`;
  };
}
