import { randomUUID } from 'node:crypto';
import { setMaxListeners } from 'node:events';
import { SluiceError } from '../../lib/base/errors.js';
import { describe } from '../../lib/base/options.js';
import { outageRetry, retrying } from '../../lib/base/retry.js';
import type { Feed, SourceContext } from '../../lib/io/connector/source.js';
import type { RedisClient } from '../../lib/systems/redis/client.js';
import { isReply, isTransient } from '../../lib/systems/redis/errors.js';
import type { Page } from './entry.js';
import { Fetcher } from './fetcher.js';
import { Group } from './group.js';
import { Holdings, type Holding } from './holdings.js';
import { MOST_FETCHED, type DecodeOption, type ReadRedisStreamOptions } from './options.js';
import { pageDecoder } from './records.js';

interface StreamDelivery {
  readonly records: readonly unknown[];
  readonly holding: Holding;
}

/** Enough to hide the round trips of acknowledging, and no more: their entries count as held. */
const PENDING_ACKS = 4;

/** One subscription's reading and acknowledging. */
export function openFeed(
  redis: RedisClient,
  options: ReadRedisStreamOptions & Partial<DecodeOption<unknown>>,
  context: SourceContext,
): Feed<StreamDelivery> {
  const { consumer = `sluice-${randomUUID()}`, snapshot = false, timeoutMs = 10_000 } = options;
  const { batchSize = 1000, fetchSize = Math.min(batchSize, MOST_FETCHED) } = options;
  const claimAfterMs = Math.ceil(options.claimAfterMs ?? 30_000);
  const streams = [options.stream].flat();
  const retry = outageRetry(options.retry, isTransient);

  const settings = { group: options.group, consumer, fetchSize, claimAfterMs, timeoutMs };
  const group = new Group(redis, settings);
  const holdings = new Holdings(group, claimAfterMs);
  const fetcher = new Fetcher(group, holdings, { streams, snapshot, claimAfterMs });
  const [reading, acknowledging] = [new AbortController(), new AbortController()];
  setMaxListeners(0, acknowledging.signal);
  let isReadToEnd = false;
  let failuresInDrain = 0;

  /** Gives no pages once there is no more to read. */
  async function fetchPages(): Promise<{ page: Page; holding: Holding }[]> {
    const { signal } = reading;
    while (!fetcher.isAtEnd && (!signal.aborted || fetcher.isRecovering)) {
      try {
        const fetched = await retrying(() => fetcher.fetch(), retry, signal);
        const pages = fetched.filter(({ entries }) => entries.length > 0);
        if (pages.length > 0) return pages.map((page) => ({ page, holding: holdings.hold(page) }));
      } catch (error) {
        if (!signal.aborted) throw isReply(error) ? refusal(error) : error;
        // A drain looks once more for a lost reply, but does not wait for Redis to come back.
        if (++failuresInDrain > 1) return [];
      }
    }
    isReadToEnd = true;
    return [];
  }

  function refusal(cause: Error): SluiceError {
    const what = `${streams.map(describe).join(', ')} as group ${describe(options.group)}`;
    return new SluiceError(`${context.name}: cannot read ${what}: ${cause.message}`, { cause });
  }

  return {
    async *read() {
      const recordsIn = pageDecoder(context, options);
      for (let pages = await fetchPages(); pages.length > 0;) {
        // Redis works on the next read meanwhile. If that fails, it does so when awaited.
        const ahead = fetchPages();
        ahead.catch(() => undefined);
        for (const { page, holding } of pages) {
          yield { records: await recordsIn(page), holding };
        }
        pages = await ahead;
      }
    },
    async ack({ holding }) {
      const { stream, ids } = holding;
      await retrying(() => group.acknowledge(stream, ids), retry, acknowledging.signal);
      holdings.release(holding);
    },
    nack({ holding }) {
      holdings.release(holding);
    },
    maxPendingAcks: PENDING_ACKS,
    async lag() {
      const lags = await Promise.all(streams.map((stream) => group.lag(stream)));
      return lags.every((lag) => lag !== undefined) ? lags.reduce((a, b) => a + b) : undefined;
    },
    onDrain() {
      reading.abort();
    },
    async close() {
      reading.abort();
      acknowledging.abort();
      holdings.close();
      // Random names would pile up in the group. Failing to tidy one away harms nothing.
      if (isReadToEnd && options.consumer === undefined) {
        await Promise.allSettled(streams.map((stream) => group.leave(stream)));
      }
      await group.close();
    },
  };
}
