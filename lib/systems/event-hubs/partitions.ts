import type {
  EventHubConsumerClient,
  PartitionContext,
  ReceivedEventData,
  SubscriptionEventHandlers,
} from '@azure/event-hubs';
import { sleep, steadyTime } from '../../base/clock.js';
import { Fifo } from '../../base/fifo.js';
import { retryDelay, retrying, type RetryOptions } from '../../base/retry.js';
import { failure, isStolen, STOLEN } from './client.js';
import { guardLink } from './internals.js';
import { Ownership, type EventMark } from './ownership.js';

/** Failures further apart than this belong to different outages. */
const OUTAGE_GAP_MS = 60_000;

/** One batch of the SDK. Its partition is not polled again until it is taken. */
export interface PartitionBatch {
  readonly partitionId: string;
  readonly events: readonly ReceivedEventData[];
  readonly ownership: Ownership;
  readonly taken: () => void;
}

interface PartitionSettings {
  readonly name: string;
  readonly retry: RetryOptions;
  /** How many of the SDK's batches a partition may be read past its checkpoint. */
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
  readonly #waiting = new Fifo<PartitionBatch>();
  readonly #stopping = new AbortController();
  #failure: Error | undefined;
  #wake: (() => void) | undefined;

  constructor(client: EventHubConsumerClient, settings: PartitionSettings) {
    this.#client = client;
    this.#settings = settings;
  }

  readonly handlers: SubscriptionEventHandlers = {
    processEvents: (events, context) => this.#offer(events, context),
    processError: (error, context) => this.#onError(error, context),
    processClose: (_reason, context) => {
      this.#ownershipOf(context).revoke();
      return Promise.resolve();
    },
  };

  get stopped(): AbortSignal {
    return this.#stopping.signal;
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
  async lag(): Promise<number | undefined> {
    const owned = [...this.#reached].filter(([, { ownership }]) => !ownership.isRevoked);
    if (owned.length === 0) return undefined;
    const lags = owned.map(async ([id, { sequence }]) => {
      const end = await this.#client.getPartitionProperties(id, { abortSignal: this.stopped });
      return Math.max(end.lastEnqueuedSequenceNumber - sequence, 0);
    });
    return (await Promise.all(lags)).reduce((sum, lag) => sum + lag, 0);
  }

  /** Batches that are on offer stay behind the checkpoint, for the next reader. */
  stop(): void {
    this.#stopping.abort();
    this.#wake?.();
  }

  async #offer(events: ReceivedEventData[], context: PartitionContext): Promise<void> {
    const { partitionId } = context;
    const ownership = this.#ownershipOf(context);
    this.#outages.delete(partitionId);
    guardLink(this.#client, partitionId, () => {
      ownership.revoke();
    });
    const last = events.at(-1);
    if (last) this.#reached.set(partitionId, { ownership, sequence: last.sequenceNumber });
    await ownership.room();
    if (events.length > 0) {
      await new Promise<void>((taken) => {
        this.#waiting.push({ partitionId, events, ownership, taken });
        this.#wake?.();
      });
    }
    // This makes the SDK let go of the partition, where it would have taken it back.
    if (ownership.isRevoked)
      throw Object.assign(new Error('The partition is lost.'), { code: STOLEN });
  }

  /** The SDK tries again by itself once this resolves, so this only paces it and counts. */
  async #onError(error: Error, context: PartitionContext): Promise<void> {
    const { partitionId } = context;
    if (isStolen(error)) {
      this.#ownershipOf(context).revoke();
      return;
    }
    const at = steadyTime();
    const last = this.#outages.get(partitionId);
    const failures = last && at - last.at < OUTAGE_GAP_MS ? last.failures + 1 : 1;
    this.#outages.set(partitionId, { failures, at });
    const delay = retryDelay(this.#settings.retry, error, failures);
    if (delay === undefined) {
      const action = partitionId ? `read partition ${partitionId}` : 'claim partitions';
      this.#failure ??= failure(this.#settings.name, action, error);
      this.#wake?.();
    }
    await sleep(delay ?? OUTAGE_GAP_MS, this.stopped).catch(() => undefined);
  }

  #ownershipOf(context: PartitionContext): Ownership {
    const { name, retry, mostBehind } = this.#settings;
    const save = async (position: EventMark, revoked: AbortSignal): Promise<void> => {
      try {
        // The SDK reads nothing else of an event, and holding whole ones would cost memory.
        await retrying(
          () => context.updateCheckpoint(position as ReceivedEventData),
          retry,
          revoked,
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
