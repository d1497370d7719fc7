import type {
  EventHubConsumerClient,
  PartitionContext,
  ReceivedEventData,
  SubscriptionEventHandlers,
} from '@azure/event-hubs';
import { sleep, steadyTime } from '../../base/clock.js';
import { Fifo } from '../../base/fifo.js';
import type { Log } from '../../base/log.js';
import type { Outage } from '../../base/outage.js';
import { retryDelay, retrying, type RetryOptions } from '../../base/retry.js';
import { codeOf, failure, STOLEN } from './client.js';
import { guardLinks, hasEpoch, socketOf } from './internals.js';
import { PartitionEnds } from './lag.js';
import { Ownership, type EventMark } from './ownership.js';
import { ReadAhead } from './read-ahead.js';

/** Failures further apart than this belong to different outages. */
const OUTAGE_GAP_MS = 60_000;

/** So many may be refusals in other words. But a quiet partition can change hands as often, so it is no failure. */
const ODD_LOSSES = 5;
const SHUT_OUT =
  'another reader has it to itself, as one with a checkpoint store does. ' +
  'Stop that reader, or use another consumer group.';

/** One batch of the SDK. Its partition is not polled again until it is taken. */
export interface PartitionBatch {
  readonly partitionId: string;
  readonly events: readonly ReceivedEventData[];
  readonly ownership: Ownership;
  readonly taken: () => void;
}

interface PartitionSettings {
  readonly name: string;
  readonly log: Log;
  readonly retry: RetryOptions;
  readonly outage: Outage;
  /** How many deliveries a partition may be read past its checkpoint. */
  readonly mostBehind: number;
}

/** Turns the SDK's calls for each partition into one line that is read on demand. */
export class Partitions {
  readonly #client: EventHubConsumerClient;
  readonly #settings: PartitionSettings;
  /** The SDK makes a new context each time that it gets a partition. */
  readonly #ownerships = new WeakMap<PartitionContext, Ownership>();
  /** How far each partition has been handed over, and under which ownership. */
  readonly #reached = new Map<
    string,
    { readonly ownership: Ownership; readonly sequence: number }
  >();
  readonly #outages = new Map<string, { readonly failures: number; readonly at: number }>();
  /** How many times in a row each partition was lost before a poll of it had ended. */
  readonly #losses = new Map<string, number>();
  readonly #current = new Map<string, Ownership>();
  readonly #readAhead: ReadAhead;
  readonly #ends: PartitionEnds;
  #shape = { partitionCount: 1, maxBatchSize: 1 };
  #unguard: (() => void) | undefined;
  readonly #waiting = new Fifo<PartitionBatch>();
  readonly #stopping = new AbortController();
  #failure: Error | undefined;
  #wake: (() => void) | undefined;

  constructor(client: EventHubConsumerClient, settings: PartitionSettings) {
    this.#client = client;
    this.#settings = settings;
    this.#readAhead = new ReadAhead(() => socketOf(client));
    this.#ends = new PartitionEnds(client);
  }

  /** Call it just before the client subscribes with `handlers`. */
  begin(shape: { readonly partitionCount: number; readonly maxBatchSize: number }): void {
    this.#shape = shape;
    this.#unguard = guardLinks(this.#client, {
      allowed: (id, wanted) => this.#readAhead.allowed(id, wanted),
      onArrival: (id, body) => {
        this.#readAhead.noteArrival(id, body);
      },
      onStolen: (id) => this.#current.get(id)?.revoke(),
    });
  }

  readonly handlers: SubscriptionEventHandlers = {
    processInitialize: (context) => {
      this.#current.set(context.partitionId, this.#ownershipOf(context));
      return Promise.resolve();
    },
    processEvents: (events, context) => this.#offer(events, context),
    processError: (error, context) => this.#onError(error, context),
    processClose: (_reason, context) => {
      this.#ownershipOf(context).revoke();
      this.#readAhead.forget(context.partitionId);
      return Promise.resolve();
    },
  };

  get stopped(): AbortSignal {
    return this.#stopping.signal;
  }

  owns(partitionId: string): boolean {
    return this.#current.get(partitionId)?.isRevoked === false;
  }

  /** The next batch, with the partitions taking turns, or `undefined` once it has stopped. */
  async next(): Promise<PartitionBatch | undefined> {
    while (!this.stopped.aborted) {
      if (this.#failure) throw this.#failure;
      const batch = this.#waiting.shift();
      batch?.taken();
      if (!batch) await new Promise<void>((resolve) => (this.#wake = resolve));
      else if (!batch.ownership.isRevoked) return batch;
    }
    return undefined;
  }

  /** How many events lie past those handed over, in the partitions that this consumer has read. */
  lag(): Promise<number | undefined> {
    const owned = [...this.#reached].filter(([, { ownership }]) => !ownership.isRevoked);
    const reached = new Map(owned.map(([id, { sequence }]) => [id, sequence]));
    return this.#ends.lag(reached, this.#shape.partitionCount, this.stopped);
  }

  /** Batches that are on offer stay behind the checkpoint, for the next reader. */
  stop(): void {
    this.#stopping.abort();
    this.#unguard?.();
    this.#readAhead.close();
    this.#wake?.();
  }

  async #offer(events: ReceivedEventData[], context: PartitionContext): Promise<void> {
    const { partitionId } = context;
    const ownership = this.#ownershipOf(context);
    const isAll = events.length < this.#shape.maxBatchSize;
    if (!ownership.isRevoked) this.#noteAnswer(partitionId);
    const last = events.at(-1);
    if (last) this.#reached.set(partitionId, { ownership, sequence: last.sequenceNumber });
    await ownership.room();
    const noteTaken = this.#readAhead.noteOffer(partitionId, events.length, isAll);
    if (events.length > 0) {
      await new Promise<void>((taken) => {
        this.#waiting.push({ partitionId, events, ownership, taken });
        this.#wake?.();
      });
    }
    noteTaken();
    // This makes the SDK let go of the partition, where it would have taken it back.
    if (ownership.isRevoked)
      throw Object.assign(new Error('The partition is lost.'), { code: STOLEN });
  }

  #noteAnswer(partitionId: string): void {
    this.#losses.delete(partitionId);
    // Claims report only their failures, under no partition.
    const claimedAt = this.#outages.get('')?.at ?? Infinity;
    const areClaimsBack = steadyTime() - claimedAt > OUTAGE_GAP_MS && this.#outages.delete('');
    if (this.#outages.delete(partitionId) || areClaimsBack) this.#settings.outage.end();
  }

  #fail(partitionId: string, cause: unknown): void {
    const action = partitionId ? `read partition ${partitionId}` : 'claim partitions';
    this.#failure ??= failure(this.#settings.name, action, cause);
    this.#wake?.();
  }

  /** The SDK tries again by itself once this resolves, so this only paces it and counts. */
  async #onError(error: Error, context: PartitionContext): Promise<void> {
    const { partitionId } = context;
    if (codeOf(error) === STOLEN) {
      this.#ownershipOf(context).revoke();
      const losses = (this.#losses.get(partitionId) ?? 0) + 1;
      this.#losses.set(partitionId, losses);
      // Only its words tell a refusal from a takeover, and the SDK tries again only after a minute.
      if (/higher epoch .*already exists/.test(error.message) || !hasEpoch(this.#client)) {
        this.#fail(partitionId, new Error(SHUT_OUT, { cause: error }));
      } else if (losses === ODD_LOSSES) {
        const { name, log } = this.#settings;
        log.warn(`${name}: partition ${partitionId} keeps being taken away: ${error.message}`);
      }
      return;
    }
    const at = steadyTime();
    const last = this.#outages.get(partitionId);
    const failures = last && at - last.at < OUTAGE_GAP_MS ? last.failures + 1 : 1;
    this.#outages.set(partitionId, { failures, at });
    const delay = retryDelay(this.#settings.retry, error, failures, this.#settings.outage);
    if (delay === undefined) this.#fail(partitionId, error);
    // The SDK then goes on where it was. It would otherwise start again from the checkpoint.
    else Object.assign(error, { retryable: true });
    await sleep(delay ?? OUTAGE_GAP_MS, this.stopped).catch(() => undefined);
  }

  #ownershipOf(context: PartitionContext): Ownership {
    const { name, retry, outage, mostBehind } = this.#settings;
    const save = async (position: EventMark, revoked: AbortSignal): Promise<void> => {
      try {
        // The SDK reads nothing else of an event, and holding whole ones would cost memory.
        await retrying(
          () => context.updateCheckpoint(position as ReceivedEventData),
          retry,
          revoked,
          outage,
        );
      } catch (error) {
        throw failure(name, `save the checkpoint of partition ${context.partitionId}`, error);
      }
    };
    const ownership = this.#ownerships.get(context) ?? new Ownership(save, mostBehind);
    this.#ownerships.set(context, ownership);
    return ownership;
  }
}
