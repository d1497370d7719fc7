import { steadyTime } from '../../../base/clock.js';
import { messageOf, SluiceError } from '../../../base/errors.js';
import { retryDelay, outageRetry } from '../../../base/retry.js';
import { MOST_BYTES } from '../../../base/size.js';
import { reportGap } from '../../../io/connector/gaps.js';
import type { SourceContext } from '../../../io/connector/source.js';
import { EARLIEST, type Cluster } from '../cluster.js';
import { explained, failure, isTransient } from '../errors.js';
import { groupedBy, nameOfPlace } from '../message.js';
import type { ReadSettings } from '../options.js';
import { fetchBatches, type Fetched } from '../wire/requests.js';
import { Bell } from './bell.js';
import type { Partition } from './partition.js';
import { isolationOf } from './positions.js';

const OUT_OF_RANGE = 1;
/** What one partition fetches at once. */
const SHARE = { least: 2 ** 15, most: 2 ** 20 };
/** Of all partitions together, beside the replies that are on their way. */
const MOST_BUFFERED = 2 * MOST_BYTES;
/**
 * How long a broker may wait for messages. Quiet partitions have requests of their own, so that a
 * busy one that has found room again does not wait behind them.
 */
const WAIT_MS = { busy: 20, quiet: 250 };

interface Owner {
  readonly wake: () => void;
  /** Nothing is taken from it for now. */
  readonly isPaused: (partition: Partition) => boolean;
}

/** Keeps a little of each partition fetched, with requests to each leader side by side. */
export class Fetcher {
  partitions: readonly Partition[] = [];
  failure: Error | undefined;
  /** A lane is a leader and a kind of request. It has one under way at most. */
  readonly #busyLanes = new Set<string>();
  readonly #failuresOf = new Map<string, number>();
  readonly #asked = new Set<Partition>();
  readonly #stopping = new Bell();
  #isStopped = false;

  constructor(
    private readonly cluster: Cluster,
    private readonly settings: ReadSettings,
    private readonly context: SourceContext,
    private readonly owner: Owner,
  ) {}

  get #share(): number {
    const even = Math.floor(MOST_BYTES / this.partitions.length);
    return Math.max(SHARE.least, Math.min(even, SHARE.most));
  }

  /** Fetches for the partitions that have room. */
  fill(): void {
    if (this.#isStopped || this.failure) return;
    const [share, now] = [this.#share, steadyTime()];
    const wanting = this.partitions.filter(
      (one) => one.bufferedBytes < share && !one.isFetched && !this.#asked.has(one),
    );
    if (wanting.length === 0 || !this.#makeRoom()) return;
    const kindOf = ({ fedAt, emptyAt }: Partition) =>
      emptyAt > fedAt && now - fedAt > WAIT_MS.quiet ? 'quiet' : 'busy';
    const lanes = groupedBy(
      wanting.filter((one) => !this.owner.isPaused(one)),
      (one) => `${kindOf(one)} ${this.cluster.leaderOf(one).node}`,
    );
    for (const [lane, own] of lanes) {
      // A broker fills its reply from the front, and only there goes past a partition's share.
      own.sort((a, b) => (a.fedAt < b.fedAt ? -1 : Number(a.fedAt > b.fedAt)));
      if (!this.#busyLanes.has(lane)) void this.#work(lane, kindOf(own[0] as Partition), own);
    }
  }

  stop(): void {
    this.#isStopped = true;
    this.#stopping.ring();
  }

  /** A paused partition gives up what it has fetched, rather than keep the others waiting. */
  #makeRoom(): boolean {
    const hasRoom = (): boolean =>
      this.partitions.reduce((sum, { bufferedBytes }) => sum + bufferedBytes, 0) < MOST_BUFFERED;
    if (hasRoom()) return true;
    for (const one of this.partitions)
      if (this.owner.isPaused(one) && !this.#asked.has(one)) one.seek(one.position);
    return hasRoom();
  }

  async #work(lane: string, kind: keyof typeof WAIT_MS, own: readonly Partition[]): Promise<void> {
    this.#busyLanes.add(lane);
    for (const one of own) this.#asked.add(one);
    try {
      await this.#fetch(kind, own);
      this.#failuresOf.delete(lane);
    } catch (error) {
      await this.#recover(lane, error);
    }
    this.#busyLanes.delete(lane);
    for (const one of own) this.#asked.delete(one);
    this.fill();
    if (![...this.#busyLanes].some((busy) => this.#failuresOf.has(busy))) this.context.outage.end();
    this.owner.wake();
  }

  async #fetch(kind: keyof typeof WAIT_MS, own: readonly Partition[]): Promise<void> {
    const [{ cluster }, first, waitMs] = [this, own[0] as Partition, WAIT_MS[kind]];
    const wanted = own.map((one) => ({
      topic: one.topic,
      partition: one.partition,
      offset: one.fetchOffset,
      leaderEpoch: cluster.leaderOf(one).epoch,
      mostBytes: Math.max(this.#share, Math.min(one.cutSize, MOST_BYTES)),
    }));
    const request = {
      wanted,
      waitMs,
      mostBytes: MOST_BYTES,
      isolation: isolationOf(this.settings),
    };
    const replies = await cluster
      .linkToLeader(kind, first)
      .ask((connection) => fetchBatches(cluster.kafka, connection, request), waitMs)
      .catch((error: unknown) => {
        throw explained(`read ${first.topic}`, error);
      });
    const refused = own.flatMap((partition) => {
      const reply = replies.get(partition.id);
      if (reply?.errorCode !== 0) return reply ? [{ partition, reply }] : [];
      addTo(partition, reply);
      return [];
    });
    this.owner.wake();
    for (const { partition, reply } of refused) {
      if (reply.errorCode !== OUT_OF_RANGE)
        throw explained(`read ${nameOfPlace(partition)}`, cluster.refusal(reply.errorCode));
      // What it has fetched goes on first.
      if (partition.hasBatches) await this.#stopping.wait(WAIT_MS.busy);
      else await this.#meetGap(partition);
    }
  }

  async #meetGap(partition: Partition): Promise<void> {
    const { cluster, settings, context } = this;
    const { id, fetchOffset: offset } = partition;
    const start = (await cluster.offsetsOf([partition], EARLIEST, 0)).get(id) ?? 0;
    const problem =
      offset < start
        ? `offsets ${offset} to ${start - 1} of ${nameOfPlace(partition)} were deleted before they were read.`
        : `offset ${offset} is past the end of ${nameOfPlace(partition)}, which has lost messages.`;
    if (this.#isStopped) return;
    reportGap(context, settings, `${problem} It now begins at offset ${start}.`);
    partition.seek(start);
  }

  /** The leader may have moved. */
  async #recover(lane: string, error: unknown): Promise<void> {
    const { cluster, settings, context } = this;
    const failures = (this.#failuresOf.get(lane) ?? 0) + 1;
    this.#failuresOf.set(lane, failures);
    if (this.#isStopped) return;
    const delay = retryDelay(
      outageRetry(settings.retry, isTransient),
      error,
      failures,
      context.outage,
    );
    const fail = (cause: unknown): void => {
      this.failure ??= failure(context.name, cause);
    };
    if (delay === undefined) {
      fail(error);
      return;
    }
    await this.#stopping.wait(delay);
    await cluster.describeAll(settings.topics, 0).catch((cause: unknown) => {
      if (!isTransient(cause)) fail(cause);
    });
  }
}

function addTo(partition: Partition, reply: Fetched): void {
  try {
    partition.add(reply);
  } catch (cause) {
    throw unreadable(partition, cause);
  }
}

export const unreadable = (partition: Partition, cause: unknown): SluiceError =>
  new SluiceError(
    `cannot read ${nameOfPlace(partition)} after offset ${partition.position}: ${messageOf(cause)}`,
    { cause },
  );
