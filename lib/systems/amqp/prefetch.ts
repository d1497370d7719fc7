import { MOST_BYTES } from '../../base/size.js';

/** Before anything is known of the messages' size or the pipeline's speed. */
export const FIRST_PREFETCH = 8;
const MOST_PREFETCHED_BYTES = 4 * MOST_BYTES;
/** A message that waits longer for the pipeline could have gone to another reader. */
const LONGEST_WAIT_MS = 5000;

/** How things stand when a consumer has all the messages that its prefetch allows. */
export interface Saturation {
  readonly prefetch: number;
  /** Of the recent messages. */
  readonly averageBytes: number;
  /** For how long the oldest message has waited for the pipeline, if any does. */
  readonly waitedMs: number | undefined;
  /** How many records the pipeline wants at a time. */
  readonly wanted: number;
  readonly ceiling: number;
}

/** RabbitMQ counts only messages. This keeps the count within a few MiB and seconds of work. */
export function nextPrefetch(saturation: Saturation): number {
  const { prefetch, averageBytes, waitedMs, wanted, ceiling } = saturation;
  const most = Math.max(1, Math.min(Math.floor(MOST_PREFETCHED_BYTES / averageBytes), ceiling));
  if (prefetch > 2 * most) return most;
  if (waitedMs === undefined) return 2 * prefetch <= most ? 2 * prefetch : prefetch;
  return waitedMs > LONGEST_WAIT_MS && prefetch > 4 * wanted ? 2 * wanted : prefetch;
}
