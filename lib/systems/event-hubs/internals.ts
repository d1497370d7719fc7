// All that is used of the SDK's private fields. Its public API offers no way round these faults:
// - Each poll grants the hub more credit, though the last grant is unused. After a quiet spell a
//   burst is buffered without bound, whatever `prefetchCount` says. And it counts no bytes.
// - If another consumer takes a partition while `processEvents` waits, nobody is told, and the next
//   poll takes it back.
// - A silent connection is given up only after two minutes.
// - A checkpoint can be saved only for an event that has been received.
// - A checkpoint outranks any position that it is given, and nobody is told where a partition starts.
import type { Socket } from 'node:net';
import type { CheckpointStore, EventHubConsumerClient, EventPosition } from '@azure/event-hubs';
import { every, type Timer } from '../../base/clock.js';
import type { EventMark } from './ownership.js';

/** A receiver of rhea, the SDK's AMQP library. */
interface AmqpLink {
  readonly name: string;
  readonly credit: number;
  readonly error?: { readonly condition?: string };
  add_credit: (credit: number) => void;
  on: (event: 'receiver_error' | 'message', listener: (context: Transfer) => void) => void;
}

interface Transfer {
  readonly message?: { readonly body?: unknown };
}

interface Processor {
  readonly _checkpointStore?: CheckpointStore;
  _getStartingPosition?: (partitionId: string) => Promise<EventPosition>;
}

interface Internals {
  _createEventProcessor?: (...parts: unknown[]) => Processor;
  readonly _consumerGroup?: string;
  readonly _checkpointStore?: CheckpointStore;
  readonly _clientOptions?: { readonly retryOptions?: { readonly timeoutInMs?: number } };
  readonly _userChoseCheckpointStore?: boolean;
  readonly _context?: {
    receivers?: object;
    readonly connection?: {
      readonly _connection?: {
        readonly socket?: Partial<Socket>;
        each_receiver?: (visit: (link: AmqpLink) => void) => void;
      };
    };
  };
}

const internalsOf = (client: EventHubConsumerClient) => client as unknown as Internals;

/** A stream over a WebSocket has none of a socket's methods. */
export const socketOf = (client: EventHubConsumerClient): Partial<Socket> | undefined =>
  internalsOf(client)._context?.connection?._connection?.socket;

/** With a checkpoint store it reads with an epoch, which shuts out readers that have none. */
export const hasEpoch = (client: EventHubConsumerClient): boolean =>
  internalsOf(client)._userChoseCheckpointStore === true;

/** Names the hub and the consumer group. A port is left out, since it is only a way there. */
export function placeOf(client: EventHubConsumerClient): string {
  const namespace = client.fullyQualifiedNamespace.replace(/:\d+$/, '');
  return [namespace, client.eventHubName, internalsOf(client)._consumerGroup]
    .join('/')
    .toLowerCase();
}

export const EARLIEST = { offset: '-1' };

const UNSUPPORTED = 'this version of @azure/event-hubs is not supported. Install version 6.0.';

/** Saves a checkpoint for each of these partitions that has none. */
export async function saveFirstCheckpoints(
  client: EventHubConsumerClient,
  marks: ReadonlyMap<string, EventMark>,
): Promise<void> {
  const { _checkpointStore: store, _consumerGroup: consumerGroup = '' } = internalsOf(client);
  if (!store) throw new TypeError(UNSUPPORTED);
  const { fullyQualifiedNamespace, eventHubName } = client;
  const saved = await store.listCheckpoints(fullyQualifiedNamespace, eventHubName, consumerGroup);
  const place = { fullyQualifiedNamespace, eventHubName, consumerGroup };
  await Promise.all(
    [...marks]
      .filter(([id]) => !saved.some(({ partitionId }) => partitionId === id))
      .map(([partitionId, mark]) => store.updateCheckpoint({ ...place, partitionId, ...mark })),
  );
}

/**
 * The subscription that `subscribe` makes asks `startOf` first, each time that it gets a partition.
 * It notes in `starts` the sequence number after which it then begins.
 */
export function startingAt<S>(
  client: EventHubConsumerClient,
  startOf: (partitionId: string) => Promise<EventPosition | undefined>,
  starts: Map<string, number | undefined>,
  subscribe: () => S,
): S {
  const internals = internalsOf(client);
  const create = internals._createEventProcessor;
  if (!create) throw new TypeError(UNSUPPORTED);
  internals._createEventProcessor = (...parts) => {
    const processor = create.apply(client, parts);
    const fallback = processor._getStartingPosition?.bind(processor);
    const store = processor._checkpointStore;
    if (!fallback || !store) throw new TypeError(UNSUPPORTED);
    const { fullyQualifiedNamespace: namespace, eventHubName } = client;
    processor._getStartingPosition = async (id) => {
      const position = (await startOf(id)) ?? (await fallback(id));
      const { offset, sequenceNumber } = position;
      const saved =
        offset === undefined || offset === EARLIEST.offset
          ? []
          : await store.listCheckpoints(namespace, eventHubName, internals._consumerGroup ?? '');
      const checkpoint = saved.find((one) => one.partitionId === id && one.offset === offset);
      starts.set(id, sequenceNumber ?? checkpoint?.sequenceNumber);
      return position;
    };
    return processor;
  };
  try {
    return subscribe();
  } finally {
    internals._createEventProcessor = create;
  }
}

interface LinkGuard {
  /** How many events may be asked for, of those that the SDK wants. */
  readonly allowed: (partitionId: string, wanted: number) => number;
  readonly onArrival: (partitionId: string, body: unknown) => void;
  readonly onStolen: (partitionId: string) => void;
}

const guarded = new WeakSet<AmqpLink>();

/** Mends each partition's link as it is opened, before it gets credit. Gives what stops that. */
export function guardLinks(client: EventHubConsumerClient, guard: LinkGuard): () => void {
  const context = internalsOf(client)._context;
  const receivers = context?.receivers;
  if (!receivers || !context.connection?._connection?.each_receiver) {
    throw new TypeError(UNSUPPORTED);
  }
  const watched = new Proxy(receivers, {
    set(target, name, receiver) {
      context.connection?._connection?.each_receiver?.((link) => {
        if (link.name === name && !guarded.has(link)) mend(link, guard);
      });
      return Reflect.set(target, name, receiver);
    },
  });
  context.receivers = watched;
  return () => {
    if (context.receivers === watched) context.receivers = receivers;
  };
}

function mend(link: AmqpLink, { allowed, onArrival, onStolen }: LinkGuard): void {
  const [, partitionId = ''] = /\/Partitions\/([^-]+)-/.exec(link.name) ?? [];
  guarded.add(link);
  const grant = link.add_credit.bind(link);
  link.add_credit = (wanted) => {
    const more = allowed(partitionId, wanted) - link.credit;
    if (more > 0) grant(more);
  };
  link.on('message', ({ message }) => {
    onArrival(partitionId, message?.body);
  });
  const check = (): void => {
    if (link.error?.condition === 'amqp:link:stolen') onStolen(partitionId);
  };
  link.on('receiver_error', check);
  check();
}

const MOST_SILENT_MS = 45_000;
const BEATS = 9;
const ASK_AT_BEAT = 3;

/** Closes a connection on which nothing comes. The SDK then opens another. */
export function watchSilence(client: EventHubConsumerClient): Timer {
  const timeoutMs = internalsOf(client)._clientOptions?.retryOptions?.timeoutInMs ?? 0;
  const silenceMs = timeoutMs > 0 ? Math.min(timeoutMs, MOST_SILENT_MS) : MOST_SILENT_MS;
  let [heard, silentBeats]: [number | undefined, number] = [undefined, 0];
  const beat = (): void => {
    const socket = socketOf(client);
    const isSilent = heard !== undefined && socket?.bytesRead === heard && !socket.isPaused?.();
    [heard, silentBeats] = [socket?.bytesRead, isSilent ? silentBeats + 1 : 0];
    // An idle hub is quiet too, but answers.
    if (silentBeats === ASK_AT_BEAT) client.getPartitionIds().catch(() => undefined);
    if (silentBeats < BEATS) return;
    silentBeats = 0;
    socket?.destroy?.(new Error('the hub is silent'));
  };
  return every(silenceMs / BEATS, beat, { isBackground: true });
}
