import { steadyTime } from '../../base/clock.js';
import { describe } from '../../base/options.js';
import { MOST_BYTES } from '../../base/size.js';
import type { SourceContext } from '../../io/connector/source.js';
import type { LeaseKeeper } from '../../io/leases.js';
import { LongReplyError } from '../../strategies/redis/connection.js';
import type { Slice } from './entries.js';
import { isMissingGroup } from './errors.js';
import type { ConsumerGroup } from './group.js';
import { adoptFrom, RollCall, type Heir } from './roll-call.js';

/** A drain waits for the read under way, since dropping it could leave entries pending. */
const BLOCK_MS = 250;

/** For the same reason, a read over a slow link should take no longer than this. */
const READ_MS = 2000;

/** The time of a smaller read is the link's latency, which asking for less would not cure. */
const TIMED_BYTES = 2 ** 17;

const GROWTH = 4;
const TELL_AFTER_MS = 2000;

/** The entries of one slice. It keeps their ids alone, so that the reply can be freed. */
export interface PendingIds {
  readonly stream: string;
  readonly ids: readonly string[];
}

interface FetchSettings {
  readonly streams: readonly string[];
  readonly snapshot: boolean;
  readonly claimAfterMs: number;
  readonly batchSize: number;
  readonly fetchSize: number;
}

/** The streams that a scan has yet to finish, each with the id that it has reached. */
type Scan = Map<string, string>;

/** Chooses each read: pending entries first, its own and those of dead consumers, then new ones. */
export class Fetcher {
  readonly #group: ConsumerGroup;
  readonly #leases: LeaseKeeper<PendingIds>;
  readonly #settings: FetchSettings;
  readonly #context: SourceContext;
  #ownScan: Scan;
  /** One is due before the first read, and one before a snapshot ends. */
  #isRollCallDue = true;
  #rollCall: RollCall | undefined;
  #hasTold = false;
  #claimedAt = steadyTime();
  #trimmed: Slice[] = [];
  /** In a snapshot, the last id of each stream that is not yet read to there. */
  #ends: Map<string, string> | undefined;
  #hasFailed = false;
  /** The last read found nothing. */
  #isIdle = false;
  /** How many entries fit in a read, by their size before `decode` and by the link's speed. */
  #room = Infinity;
  /** How many streams the last read had entries of. */
  #busyStreams: number;

  constructor(
    group: ConsumerGroup,
    leases: LeaseKeeper<PendingIds>,
    settings: FetchSettings,
    context: SourceContext,
  ) {
    this.#group = group;
    this.#leases = leases;
    this.#settings = settings;
    this.#context = context;
    this.#ownScan = this.#newScan();
    this.#busyStreams = settings.streams.length;
  }

  /** Whether Redis may have handed this run entries in a reply that never came. */
  get isRecovering(): boolean {
    return this.#hasFailed && !this.#isRollCallDue;
  }

  /** Whether entries may be pending under its own name that it has yet to read. */
  get hasUnreadOwn(): boolean {
    return this.#ownScan.size > 0;
  }

  get isAtEnd(): boolean {
    return this.#ends?.size === 0 && this.#ownScan.size === 0 && !this.#isRollCallDue;
  }

  /** One read, which may find nothing. Hold its slices before the next. */
  async fetch(): Promise<Slice[]> {
    try {
      const slices = await this.#next().catch(async (error: unknown) => {
        // Not made up front: a full Redis refuses that even for a group that exists.
        if (!isMissingGroup(error)) throw error;
        for (const stream of this.#settings.streams) await this.#group.create(stream);
        return this.#next();
      });
      if (this.#ownScan.size === 0) this.#hasFailed = false;
      return [...this.#trimmed.splice(0), ...slices];
    } catch (error) {
      this.#hasFailed = true;
      this.#ownScan = this.#newScan();
      this.#room = Math.max(1, Math.min(this.#room, this.#context.wanted()) / GROWTH ** 2);
      if (error instanceof LongReplyError) return [];
      // The others may have been cut off too, and get time to come back.
      this.#claimedAt = steadyTime();
      this.#rollCall = undefined;
      throw error;
    }
  }

  async #next(): Promise<Slice[]> {
    const { streams, snapshot, claimAfterMs } = this.#settings;
    this.#leases.check();
    await this.#group.presence.join();
    if (snapshot && !this.#ends) {
      const ends = new Map<string, string>();
      // One at a time, since each reply holds an entry.
      for (const stream of streams) ends.set(stream, await this.#group.lastId(stream));
      this.#ends = ends;
    }
    if (this.#isRollCallDue) return this.#callRoll();
    const [own] = this.#ownScan;
    if (own) return this.#readOwn(...own);
    if (steadyTime() - this.#claimedAt > claimAfterMs / 2) return this.#claim();
    await this.#group.gaps.begin(streams);
    return this.#ends ? this.#readUpTo(this.#ends) : this.#read(streams, '>', BLOCK_MS);
  }

  async #callRoll(): Promise<Slice[]> {
    const { streams, claimAfterMs } = this.#settings;
    const call = (this.#rollCall ??= new RollCall(this.#group, streams, claimAfterMs, this.#heir));
    if (await call.look()) {
      this.#isRollCallDue = false;
      this.#rollCall = undefined;
      await this.#sweep();
    } else if (call.ageMs > TELL_AFTER_MS && !this.#hasTold) {
      this.#hasTold = true;
      const { refusal } = this.#group.presence;
      const cure = refusal
        ? ` It need not, if it may use the channels sluice:reader:*. Redis said: ${refusal.message}`
        : '';
      this.#context.log.warn(
        `${this.#context.name} waits up to ${claimAfterMs} ms to see whether the consumer ${describe(call.awaited)} lives, since that holds older entries.${cure}`,
      );
    }
    return [];
  }

  async #claim(): Promise<Slice[]> {
    const { streams, claimAfterMs } = this.#settings;
    for (const stream of streams) {
      for (const holder of await this.#group.holders(stream)) {
        await adoptFrom(this.#group, stream, holder, claimAfterMs, this.#heir);
      }
      // Its own, which the pipeline has given up.
      const held = this.#heldIds(stream);
      const stale = await this.#group.untouched(stream, this.#group.presence.name, claimAfterMs);
      if (stale.some((id) => !held.has(id))) this.#heir.inherits(stream);
    }
    await this.#sweep();
    this.#claimedAt = steadyTime();
    return [];
  }

  readonly #heir: Heir = {
    inherits: (stream) => this.#ownScan.set(stream, '0-0'),
    lost: (slice) => this.#trimmed.push(slice),
  };

  /** Failing to tidy a name away harms nothing. */
  async #sweep(): Promise<void> {
    await Promise.allSettled(this.#settings.streams.map((stream) => this.#group.sweep(stream)));
  }

  async #readOwn(stream: string, after: string): Promise<Slice[]> {
    const held = this.#heldIds(stream);
    const [slice] = await this.#read([stream], after);
    advance(this.#ownScan, stream, slice?.entries.at(-1)?.id);
    return slice ? [{ ...slice, entries: slice.entries.filter(({ id }) => !held.has(id)) }] : [];
  }

  async #readUpTo(ends: Map<string, string>): Promise<Slice[]> {
    const slices = await this.#read([...ends.keys()], '>');
    const reached = new Map(slices.map(({ stream, entries }) => [stream, entries.at(-1)?.id]));
    for (const [stream, end] of ends) {
      if (!isBefore(reached.get(stream) ?? end, end)) ends.delete(stream);
    }
    this.#isRollCallDue = ends.size === 0;
    return slices;
  }

  async #read(streams: readonly string[], after: string, blockMs = 0): Promise<Slice[]> {
    const { batchSize, fetchSize } = this.#settings;
    const wanted = this.#context.wanted();
    const inAll = Math.min(this.#room, wanted < batchSize ? wanted : Infinity);
    const each = Math.ceil(inAll / Math.min(streams.length, this.#busyStreams));
    const began = steadyTime();
    const { gaps } = this.#group;
    const [, slices] = await Promise.all([
      after === '>' && gaps.isWatching && gaps.look(streams, blockMs, this.#isIdle),
      this.#group.read(streams, after, Math.min(each, fetchSize), blockMs),
    ]);
    gaps.report();
    this.#isIdle = slices.length === 0;
    if (slices.length === 0) return slices;
    if (after === '>') this.#busyStreams = slices.length;
    const count = slices.reduce((sum, { entries }) => sum + entries.length, 0);
    const bytes = slices.reduce((sum, slice) => sum + slice.bytes, 0);
    const inTime = bytes < TIMED_BYTES ? Infinity : READ_MS / (steadyTime() - began);
    const fitting = count * Math.min(MOST_BYTES / bytes, inTime);
    this.#room = Math.max(1, Math.floor(Math.min(fitting, GROWTH * this.#room)));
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
