import type { EventHubConsumerClient, EventPosition, SubscribeOptions } from '@azure/event-hubs';
import {
  callable,
  either,
  flag,
  group,
  milliseconds,
  oneOf,
  whole,
  type Rules,
} from '../../lib/base/options.js';
import { retryRules, type RetryOptions } from '../../lib/base/retry.js';
import { streamSourceOptions, type StreamSourceOptions } from '../../lib/io/connector/options.js';
import { onErrorRule, type OnError } from '../../lib/kernel/flow/on-error.js';
import type { HubEvent } from './event.js';

export interface ReadEventHubOptions<T = HubEvent> extends StreamSourceOptions {
  /** Makes a record of an event. If it fails, the event goes to `onError`. */
  readonly decode?: (event: HubEvent) => T | PromiseLike<T>;
  /** What becomes of an event that `decode` fails on. `'fail'` by default. */
  readonly onError?: OnError<HubEvent>;
  /** Where a partition without a checkpoint starts. `'earliest'` by default. */
  readonly startPosition?: 'earliest' | 'latest' | Date;
  /** The most events that the SDK hands over at once. 100 by default. */
  readonly maxBatchSize?: number;
  /** The most events read ahead, over all partitions. 2,000 by default. */
  readonly prefetch?: number;
  /** How long a poll waits for events, and so how soon a lost link is noticed. 5,000 by default. */
  readonly pollMs?: number;
  /** Leaves each `body` a Buffer. */
  readonly skipParsingBodyAsJson?: boolean;
  /** How reads and checkpoints ride out an outage. 14 attempts by default. */
  readonly retry?: RetryOptions;
}

export const rules: Rules<ReadEventHubOptions<unknown>> = {
  ...streamSourceOptions,
  decode: callable,
  onError: onErrorRule,
  startPosition: either(oneOf('earliest', 'latest'), {
    takes: 'a valid Date',
    accepts: (value) => value instanceof Date && !Number.isNaN(value.getTime()),
  }),
  maxBatchSize: whole(1, 100_000),
  prefetch: whole(2),
  pollMs: milliseconds(),
  skipParsingBodyAsJson: flag,
  retry: group(retryRules),
};

const EARLIEST = { offset: '-1' };

/** A partition that is added later has only new events, but the SDK would start it at its end. */
const byPartition = (known: readonly (readonly [string, EventPosition])[]) =>
  new Proxy(Object.fromEntries(known), {
    get: (positions, id: string) => positions[id] ?? EARLIEST,
  });

/** Asks the hub for its partitions, and shares `prefetch` between them. */
export async function subscribeOptions(
  client: EventHubConsumerClient,
  options: ReadEventHubOptions<unknown>,
  abortSignal: AbortSignal,
): Promise<SubscribeOptions> {
  const { startPosition = 'earliest', prefetch = 2000, pollMs = 5000 } = options;
  const ids = await client.getPartitionIds({ abortSignal });
  // A partition holds one batch that it has handed over, and the SDK's buffer.
  const share = Math.max(2, Math.floor(prefetch / ids.length));
  const maxBatchSize = Math.min(options.maxBatchSize ?? 100, Math.floor(share / 2));

  // The SDK's own "latest" moves on with each reconnection, and so would skip events.
  const endOf = async (id: string) => {
    const end = await client.getPartitionProperties(id, { abortSignal });
    const position = end.isEmpty ? EARLIEST : { sequenceNumber: end.lastEnqueuedSequenceNumber };
    return [id, position] as const;
  };
  const fixed = startPosition instanceof Date ? { enqueuedOn: startPosition } : EARLIEST;

  return {
    startPosition:
      startPosition === 'latest' ? byPartition(await Promise.all(ids.map(endOf))) : fixed,
    maxBatchSize,
    prefetchCount: share - maxBatchSize,
    maxWaitTimeInSeconds: pollMs / 1000,
    skipParsingBodyAsJson: options.skipParsingBodyAsJson,
  };
}
