import { randomUUID } from 'node:crypto';
import { setMaxListeners } from 'node:events';
import { steadyTime } from '../../base/clock.js';
import { SluiceError } from '../../base/errors.js';
import { describe } from '../../base/options.js';
import { outageRetry, retrying } from '../../base/retry.js';
import type { Feed, SourceContext } from '../../io/connector/source.js';
import { LeaseKeeper } from '../../io/leases.js';
import type { RedisClient } from './client.js';
import { sliceDecoder, type Slice } from './entries.js';
import { isMissingGroup, isReply, isTransient } from './errors.js';
import { ConsumerGroup } from './group.js';
import { MOST_FETCHED, type ReadSettings } from './options.js';

/** A drain waits for the read under way, since dropping it could leave entries pending. */
const BLOCK_MS = 250;

/** Enough to hide the round trips of acknowledging, and no more: their entries count as held. */
const PENDING_ACKS = 4;

/** The entries of one slice. It keeps their ids alone, so that the reply can be freed. */
interface PendingIds {
  readonly stream: string;
  readonly ids: readonly string[];
}

/** One subscription's reading and acknowledging. */
export function openFeed(
  redis: RedisClient,
  settings: ReadSettings,
  context: SourceContext,
): Feed<{ readonly records: readonly unknown[]; readonly pending: PendingIds }> {
  const { consumer = `sluice-${randomUUID()}`, snapshot } = settings;
  const { fetchSize = Math.min(settings.batchSize, MOST_FETCHED) } = settings;
  const claimAfterMs = Math.ceil(settings.claimAfterMs);
  const streams = [settings.stream].flat();
  const retry = outageRetry(settings.retry, isTransient);

  const group = new ConsumerGroup(redis, { ...settings, consumer, fetchSize, claimAfterMs });
  const renew = ({ stream, ids }: PendingIds) => group.renew(stream, ids);
  const leases = new LeaseKeeper({ renew, isTransient });
  leases.renewEvery(claimAfterMs / 4);
  const fetcher = new Fetcher(group, leases, { streams, snapshot, claimAfterMs });
  const [reading, acknowledging] = [new AbortController(), new AbortController()];
  setMaxListeners(0, acknowledging.signal);
  let isReadToEnd = false;
  let failuresInDrain = 0;

  function hold(slice: Slice): { slice: Slice; pending: PendingIds } {
    const pending = { stream: slice.stream, ids: slice.entries.map(({ id }) => id) };
    leases.hold(pending);
    return { slice, pending };
  }

  /** Gives no slices once there is no more to read. */
  async function fetchSlices(): Promise<ReturnType<typeof hold>[]> {
    const { signal } = reading;
    while (!fetcher.isAtEnd && (!signal.aborted || fetcher.isRecovering)) {
      try {
        const fetched = await retrying(() => fetcher.fetch(), retry, signal);
        const slices = fetched.filter(({ entries }) => entries.length > 0);
        if (slices.length > 0) return slices.map(hold);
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
    const what = `${streams.map(describe).join(', ')} as group ${describe(settings.group)}`;
    return new SluiceError(`${context.name}: cannot read ${what}: ${cause.message}`, { cause });
  }

  return {
    async *read() {
      const recordsIn = sliceDecoder(context, settings);
      for (let slices = await fetchSlices(); slices.length > 0;) {
        // Redis works on the next read meanwhile. If that fails, it does so when awaited.
        const ahead = fetchSlices();
        ahead.catch(() => undefined);
        for (const { slice, pending } of slices) {
          yield { records: await recordsIn(slice), pending };
        }
        slices = await ahead;
      }
    },
    async ack({ pending }) {
      const { stream, ids } = pending;
      await retrying(() => group.acknowledge(stream, ids), retry, acknowledging.signal);
      leases.release(pending);
    },
    nack({ pending }) {
      leases.release(pending);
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
      await leases.close();
      // Random names would pile up in the group. Failing to tidy one away harms nothing.
      if (isReadToEnd && settings.consumer === undefined) {
        await Promise.allSettled(streams.map((stream) => group.leave(stream)));
      }
      await group.close();
    },
  };
}

interface FetchSettings {
  readonly streams: readonly string[];
  readonly snapshot: boolean;
  readonly claimAfterMs: number;
}

/** The streams that a scan has yet to finish, each with the id that it has reached. */
type Scan = Map<string, string>;

/** Chooses each read: own pending entries first, then those of dead consumers, then new ones. */
class Fetcher {
  readonly #group: ConsumerGroup;
  readonly #leases: LeaseKeeper<PendingIds>;
  readonly #settings: FetchSettings;
  #ownScan: Scan;
  #claimScan: Scan;
  #claimedAt = steadyTime();
  /** In a snapshot, the last id of each stream that is not yet read to there. */
  #ends: Map<string, string> | undefined;
  #hasFailed = false;

  constructor(group: ConsumerGroup, leases: LeaseKeeper<PendingIds>, settings: FetchSettings) {
    this.#group = group;
    this.#leases = leases;
    this.#settings = settings;
    this.#ownScan = this.#newScan();
    this.#claimScan = this.#newScan();
  }

  /** Whether Redis may have handed this run entries in a reply that never came. */
  get isRecovering(): boolean {
    return this.#hasFailed && this.#ownScan.size > 0;
  }

  get isAtEnd(): boolean {
    return this.#ends?.size === 0 && this.#ownScan.size + this.#claimScan.size === 0;
  }

  /** One read, which may find nothing. Hold its slices before the next. */
  async fetch(): Promise<Slice[]> {
    try {
      return await this.#next().catch(async (error: unknown) => {
        // Not made up front: a full Redis refuses that even for a group that exists.
        if (!isMissingGroup(error)) throw error;
        for (const stream of this.#settings.streams) await this.#group.create(stream);
        return this.#next();
      });
    } catch (error) {
      this.#hasFailed = true;
      this.#ownScan = this.#newScan();
      throw error;
    }
  }

  async #next(): Promise<Slice[]> {
    const { streams, snapshot, claimAfterMs } = this.#settings;
    this.#leases.check();
    if (snapshot && !this.#ends) {
      const endOf = async (stream: string) => [stream, await this.#group.lastId(stream)] as const;
      this.#ends = new Map(await Promise.all(streams.map(endOf)));
    }
    const [own] = this.#ownScan;
    if (own) return this.#readOwn(...own);
    const [claim] = this.#claimScan;
    if (claim) return this.#claim(...claim);
    if (steadyTime() - this.#claimedAt > claimAfterMs / 2) this.#claimScan = this.#newScan();
    return this.#ends ? this.#readUpTo(this.#ends) : this.#group.read(streams, '>', BLOCK_MS);
  }

  async #readOwn(stream: string, after: string): Promise<Slice[]> {
    const held = this.#heldIds(stream);
    const [slice] = await this.#group.read([stream], after);
    advance(this.#ownScan, stream, slice?.entries.at(-1)?.id);
    return slice ? [{ ...slice, entries: slice.entries.filter(({ id }) => !held.has(id)) }] : [];
  }

  async #claim(stream: string, after: string): Promise<Slice[]> {
    const held = this.#heldIds(stream);
    const abandoned = await this.#group.abandoned(stream, after);
    const ids = abandoned.filter((id) => !held.has(id));
    const slices = ids.length > 0 ? [await this.#group.claim(stream, ids)] : [];
    advance(this.#claimScan, stream, abandoned.at(-1));
    this.#claimedAt = steadyTime();
    return slices;
  }

  async #readUpTo(ends: Map<string, string>): Promise<Slice[]> {
    const slices = await this.#group.read([...ends.keys()], '>');
    const reached = new Map(slices.map(({ stream, entries }) => [stream, entries.at(-1)?.id]));
    for (const [stream, end] of ends) {
      if (!isBefore(reached.get(stream) ?? end, end)) ends.delete(stream);
    }
    return slices;
  }

  /** Ask before sending a command: an entry in its reply may be acknowledged when that arrives. */
  #heldIds(stream: string): Set<string> {
    return new Set([...this.#leases].flatMap((held) => (held.stream === stream ? held.ids : [])));
  }

  #newScan(): Scan {
    return new Map(this.#settings.streams.map((stream) => [stream, '0-0']));
  }
}

function advance(scan: Scan, stream: string, reached: string | undefined): void {
  if (reached === undefined) scan.delete(stream);
  else scan.set(stream, reached);
}

function isBefore(id: string, other: string): boolean {
  const [time = 0n, sequence = 0n] = id.split('-').map(BigInt);
  const [otherTime = 0n, otherSequence = 0n] = other.split('-').map(BigInt);
  return time === otherTime ? sequence < otherSequence : time < otherTime;
}
