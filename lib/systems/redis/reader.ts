import { setMaxListeners } from 'node:events';
import { afterIo } from '../../base/clock.js';
import { SluiceError } from '../../base/errors.js';
import { describe } from '../../base/options.js';
import { outageRetry, retrying } from '../../base/retry.js';
import { GapError } from '../../io/connector/gaps.js';
import type { Feed, SourceContext } from '../../io/connector/source.js';
import { LeaseKeeper } from '../../io/leases.js';
import type { RedisClient } from './client.js';
import { sliceDecoder, type Slice } from './entries.js';
import { isReply, isTransient } from './errors.js';
import { Fetcher, type PendingIds } from './fetcher.js';
import { ConsumerGroup } from './group.js';
import { MOST_FETCHED, type ReadSettings } from './options.js';
import { trackingOf, type Tracked } from './tracking.js';

/** Enough to hide the round trips of acknowledging, and no more: their entries count as held. */
const PENDING_ACKS = 4;

/** One subscription's reading and acknowledging. */
export function openFeed(
  redis: RedisClient,
  settings: ReadSettings,
  context: SourceContext,
): Feed<Tracked> {
  const { snapshot, batchSize, fetchSize = Math.min(batchSize, MOST_FETCHED) } = settings;
  const claimAfterMs = Math.ceil(settings.claimAfterMs);
  const streams = [settings.stream].flat();
  const retry = outageRetry(settings.retry, isTransient);

  const group = new ConsumerGroup(redis, { ...settings, streams, claimAfterMs }, context, () => {
    leases.renewNow();
  });
  const renew = ({ stream, ids }: PendingIds) => group.renew(stream, ids);
  const leases: LeaseKeeper<PendingIds> = new LeaseKeeper({ renew, isTransient });
  leases.renewEvery(claimAfterMs / 4);
  const fetcher = new Fetcher(
    group,
    leases,
    { streams, snapshot, claimAfterMs, batchSize, fetchSize },
    context,
  );
  const [reading, acknowledging] = [new AbortController(), new AbortController()];
  setMaxListeners(0, acknowledging.signal);
  let isReadToEnd = false;
  let failuresInDrain = 0;
  /** Slices that come again, and have yet to be handed over. */
  let oldAhead = 0;

  function hold(slice: Slice): { slice: Slice; pending: PendingIds } {
    const pending = { stream: slice.stream, ids: slice.entries.map(({ id }) => id) };
    leases.hold(pending);
    if (!slice.isNew) oldAhead++;
    return { slice, pending };
  }

  /** Gives no slices once there is no more to read. */
  async function fetchSlices(): Promise<ReturnType<typeof hold>[]> {
    const { signal } = reading;
    while (!fetcher.isAtEnd && (!signal.aborted || fetcher.isRecovering)) {
      try {
        const fetched = await retrying(() => fetcher.fetch(), retry, signal, context.outage);
        const slices = fetched.filter(({ entries }) => entries.length > 0);
        if (slices.length > 0) return slices.map(hold);
      } catch (error) {
        if (error instanceof GapError) throw error;
        if (!signal.aborted) throw isReply(error) ? refusal(error) : error;
        // A drain looks once more for a lost reply, but does not wait for Redis to come back.
        if (++failuresInDrain > 1) return [];
      }
    }
    isReadToEnd = true;
    return [];
  }

  function refusal(cause: Error): SluiceError {
    const what = `${streams.map(describe).join(', ')} as group ${describe(settings.group)}`;
    return new SluiceError(`${context.name}: cannot read ${what}: ${cause.message}`, { cause });
  }

  return {
    async *read(signal) {
      // Sooner than the hook, which waits for a read under way. That would take entries for nobody.
      signal.addEventListener('abort', () => {
        reading.abort();
        void group.closeReads();
      });
      const recordsIn = sliceDecoder(context, settings);
      for (let slices = await fetchSlices(); slices.length > 0;) {
        // Redis works on the next read meanwhile. If that fails, it does so when awaited.
        const ahead = fetchSlices();
        ahead.catch(() => undefined);
        // That read is sent only after a few awaits, which decoding would hold up.
        await new Promise<void>(afterIo);
        for (const { slice, pending } of slices) {
          const decoded = await recordsIn(slice, pending.ids).catch((error: unknown) => {
            // A successor must not take these for entries that are in good hands.
            leases.release(pending);
            throw error;
          });
          yield { ...decoded, pending, isNew: slice.isNew ?? false };
          if (!slice.isNew) oldAhead--;
        }
        slices = await ahead;
      }
    },
    async ack({ pending }) {
      const { stream, ids } = pending;
      await retrying(
        () => group.acknowledge(stream, ids),
        retry,
        acknowledging.signal,
        context.outage,
      );
      leases.release(pending);
    },
    ackPart: ({ pending, ids }, indexes) =>
      group.acknowledge(
        pending.stream,
        indexes.map((at) => ids[at] as string),
      ),
    nack({ pending }) {
      leases.release(pending);
    },
    tracking: trackingOf(redis, settings),
    async hasStragglers() {
      // An entry moves from another holder to this one, and then into a slice. So look in that order.
      const holders = await Promise.all(streams.map((stream) => group.holders(stream)));
      return holders.some(({ length }) => length > 0) || fetcher.hasUnreadOwn || oldAhead > 0;
    },
    isStraggler: ({ isNew }) => !isNew,
    partitionOf: ({ pending }) => pending.stream,
    partitions: () => streams,
    isEndless: !snapshot,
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
      await leases.close();
      // Random names would pile up in the group. Failing to tidy one away harms nothing.
      const { name } = group.presence;
      if (isReadToEnd && name !== settings.consumer) {
        await Promise.allSettled(streams.map((stream) => group.remove(stream, name)));
      }
      await group.close();
    },
  };
}
