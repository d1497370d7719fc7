import { steadyTime } from '../../../base/clock.js';
import { outageRetry, retrying } from '../../../base/retry.js';
import { MOST_BYTES } from '../../../base/size.js';
import type { Delivery } from '../../../io/connector/batch-source.js';
import { decoder } from '../../../io/connector/decode.js';
import type { SourceContext } from '../../../io/connector/source.js';
import { LATEST } from '../cluster.js';
import { failure, isTransient } from '../errors.js';
import { idOf, nameOf } from '../message.js';
import type { ReadSettings } from '../options.js';
import { Bell } from './bell.js';
import { Fetcher, unreadable } from './fetcher.js';
import type { Assignment, Claim, Group } from './group.js';
import { Partition } from './partition.js';
import { isolationOf, positionText, startingOffsets, storedOffset } from './positions.js';
import { Progress, type Tracked } from './progress.js';

export interface PartitionDelivery extends Delivery<unknown> {
  readonly id: string;
  readonly positionAfter: (count?: number) => string | undefined;
  readonly ack: () => Promise<void>;
  readonly ackPart: Tracked['finishPart'];
  readonly nack: () => void;
}

/** A partition of this reader. */
interface Own {
  readonly claim: Claim;
  readonly partition: Partition;
  readonly progress: Progress;
  readonly topicId: string;
}

/** Half of what a keyed stage looks ahead. */
const FAIR_SHARE = 500;
/** A batch has a part of each partition, within these. */
const PARTS = { least: 4, most: 32 };
/** Nothing tells when the stages' queues have emptied. */
const LOOK_MS = { first: 1, last: 50 };
/** An older reply does not show that a partition is caught up. */
const FRESH_MS = 2000;

/** Hands over the messages of a member's partitions in turn. A rollback makes a new one. */
export class Reader {
  readonly #bell = new Bell();
  readonly #fetcher: Fetcher;
  readonly #recordsOf: ReturnType<typeof decoder<Parameters<typeof nameOf>[0]>>;
  #assignment: Assignment | undefined;
  #own = new Map<string, Own>();
  #turns: Own[] = [];
  #turn = 0;
  /** Deliveries that are neither acknowledged nor given up. */
  #underWay = 0;
  #isOver = false;

  constructor(
    private readonly group: Group,
    private readonly settings: ReadSettings,
    private readonly context: SourceContext,
  ) {
    const wake = this.#bell.ring;
    const isPaused = ({ id }: Partition): boolean => this.#isAtLimit(this.#own.get(id) as Own);
    this.#fetcher = new Fetcher(group.cluster, settings, context, { wake, isPaused });
    this.#recordsOf = decoder(context, settings, nameOf, ({ headers }) =>
      headers.traceparent?.[0]?.toString(),
    );
    group.holder = { wake, isBusy: () => this.#underWay > 0 };
  }

  /** It gives no more until what is under way is acknowledged. */
  get isStarved(): boolean {
    const { group } = this;
    if (!group.isSteady || this.#assignment !== group.assignment) return true;
    return this.#turns.some(({ progress }) => progress.pending >= this.settings.maxPending);
  }

  isCaughtUp(id: string): boolean {
    const { partition, progress } = this.#own.get(id) ?? {};
    if (!partition || !this.group.isSteady || partition.hasBatches) return false;
    return progress?.unfinished === 0 && steadyTime() - partition.emptyAt < FRESH_MS;
  }

  async lag(): Promise<Record<string, number> | undefined> {
    if (!this.#assignment) return undefined;
    const own = this.#turns.map(({ partition }) => partition);
    const ends = await this.group.cluster.offsetsOf(own, LATEST, isolationOf(this.settings));
    return Object.fromEntries(
      own.map(({ id, position }) => [id, Math.max((ends.get(id) ?? 0) - position, 0)]),
    );
  }

  async *read(signal: AbortSignal): AsyncGenerator<PartitionDelivery> {
    const { group, context } = this;
    for (let lookMs = LOOK_MS.first; !this.#isOver;) {
      const failed = group.failure ?? this.#fetcher.failure;
      if (failed) throw failed;
      const isCurrent = group.isSteady && this.#assignment === group.assignment;
      const own = isCurrent ? this.#pick() : undefined;
      if (own) {
        lookMs = LOOK_MS.first;
        yield await this.#deliver(own);
      } else if (isCurrent) {
        if (this.settings.snapshot && this.#turns.every(isAtEnd)) return;
        this.#fetcher.fill();
        const isHeld = this.#turns.some((one) => this.#isAtLimit(one) || one.partition.hasBatches);
        await this.#bell.wait(isHeld ? (lookMs = Math.min(2 * lookMs, LOOK_MS.last)) : undefined);
      } else if (group.isSteady && (this.#underWay === 0 || !context.hasStore())) {
        await this.#adopt(group.assignment, signal);
      } else {
        await this.#bell.wait();
      }
    }
  }

  /** What is fetched stays behind the offsets, for the next reader. */
  stop(): void {
    this.#isOver = true;
    this.#fetcher.stop();
    this.#bell.ring();
  }

  /** With a store, nothing is under way, so what is read of it afterwards is all that counts. */
  async #adopt(assignment: Assignment, signal: AbortSignal): Promise<void> {
    const { group, settings, context } = this;
    const { cluster, coordinator } = group;
    const ask = <R>(question: () => Promise<R>): Promise<R> =>
      retrying(question, outageRetry(settings.retry, isTransient), signal, context.outage).catch(
        (error: unknown) => {
          throw failure(context.name, error);
        },
      );
    if (group.adopted !== assignment) {
      group.adopted = assignment;
      await context.refresh();
    }
    const kept = new Map(context.hasStore() ? [] : this.#turns.map((own) => [own.claim, own]));
    const fresh = assignment.claims.filter((claim) => !kept.has(claim));
    const topics = await ask(() => cluster.describeAll(settings.topics));
    const starts = await ask(() => startingOffsets(cluster, coordinator, fresh, settings));
    const ends = await ask(() =>
      cluster.offsetsOf(settings.snapshot ? fresh : [], LATEST, isolationOf(settings)),
    );
    const take = async (claim: Claim): Promise<Own> => {
      const [id, topicId] = [idOf(claim), topics.get(claim.topic)?.id ?? ''];
      const stored = await storedOffset(context, settings, claim, topicId);
      const offset = stored ?? Math.max(starts.get(id) ?? 0, claim.offset);
      const partition = new Partition(cluster.kafka, claim, offset);
      const save = group.note.bind(group, claim);
      partition.stopAt = ends.get(id) ?? Infinity;
      if (!signal.aborted) save(offset);
      return { claim, partition, topicId, progress: new Progress(save) };
    };
    this.#turns = await Promise.all(
      assignment.claims.map(async (one) => kept.get(one) ?? take(one)),
    );
    this.#own = new Map(this.#turns.map((own) => [own.partition.id, own]));
    this.#fetcher.partitions = this.#turns.map(({ partition }) => partition);
    this.#assignment = assignment;
  }

  #isAtLimit({ progress }: Own): boolean {
    const { settings, context } = this;
    if (progress.pending >= settings.maxPending) return true;
    // Or one whose records do not finish would fill the stages' queues, and hold up the others.
    const hasShare = progress.unfinished >= Math.max(FAIR_SHARE, settings.batchSize / 2);
    return hasShare && this.#turns.length > 1 && !context.hasStore() && context.hasQueues();
  }

  #pick(): Own | undefined {
    const turns = this.#turns;
    for (let tried = 0; tried < turns.length; tried++) {
      const own = turns[this.#turn++ % turns.length] as Own;
      if (own.partition.hasBatches && !this.#isAtLimit(own)) return own;
    }
    return undefined;
  }

  async #deliver(own: Own): Promise<PartitionDelivery> {
    const { group, settings, context } = this;
    const { claim, partition, progress, topicId } = own;
    const { length: count } = this.#turns;
    const parts = count > 1 ? Math.max(PARTS.least, Math.min(count, PARTS.most)) : 1;
    const room = settings.maxPending - progress.pending;
    const most = Math.min(context.wanted(), Math.ceil(settings.batchSize / parts), room);
    let messages;
    try {
      messages = partition.take(most, MOST_BYTES / parts);
    } catch (cause) {
      throw failure(context.name, unreadable(partition, cause));
    }
    const tracked = progress.track(messages, partition.position);
    const settle = (): void => {
      if (--this.#underWay === 0) group.noteIdle();
      this.#bell.ring();
    };
    this.#underWay++;
    this.#fetcher.fill();
    const records = await this.#recordsOf(messages);
    const isWhole = records.length === messages.length;
    return {
      records,
      id: partition.id,
      batchPart: settings.topics.length > 1 ? partition.id : partition.partition,
      endsBatch: () =>
        this.#isAtLimit(own) &&
        !this.#turns.some((one) => one.partition.hasBatches && !this.#isAtLimit(one)),
      // Where messages gave no record, a count of records names no message.
      positionAfter: (first) =>
        first === undefined || isWhole
          ? positionText(tracked.offsetAfter(first), topicId)
          : undefined,
      async ack() {
        await tracked.finish();
        settle();
        await group.whenCommitted(claim);
      },
      // An index then falls short of its message, which is safe.
      ackPart: tracked.finishPart,
      nack() {
        tracked.giveUp();
        settle();
      },
    };
  }
}

/** An offset past the end is fetched, and so found out. */
const isAtEnd = ({ partition }: Own): boolean => partition.position === partition.stopAt;
