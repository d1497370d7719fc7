// All that is read of the SDK's private fields. Its public API offers no way round two faults:
// - Each poll grants the hub more credit, though the last grant is unused. After a quiet spell a
//   burst is buffered without bound, whatever `prefetchCount` says.
// - If another consumer takes a partition while `processEvents` waits, nobody is told, and the next
//   poll takes it back.
import type { EventHubConsumerClient } from '@azure/event-hubs';

/** A receiver of rhea, the SDK's AMQP library. */
interface AmqpLink {
  readonly name: string;
  readonly credit: number;
  readonly error?: { readonly condition?: string };
  add_credit: (credit: number) => void;
  on: (event: 'receiver_error', listener: () => void) => void;
}

interface Internals {
  readonly _context?: {
    readonly connection?: {
      readonly _connection?: { each_receiver?: (visit: (link: AmqpLink) => void) => void };
    };
  };
}

const guarded = new WeakSet<AmqpLink>();

/** Mends the partition's link, which is new after each reconnection. */
export function guardLink(
  client: EventHubConsumerClient,
  partitionId: string,
  onStolen: () => void,
): void {
  const connection = (client as unknown as Internals)._context?.connection?._connection;
  if (!connection?.each_receiver) {
    throw new TypeError('this version of @azure/event-hubs is not supported. Install version 6.0.');
  }
  connection.each_receiver((link) => {
    if (guarded.has(link) || !link.name.includes(`/Partitions/${partitionId}-`)) return;
    guarded.add(link);
    const grant = link.add_credit.bind(link);
    link.add_credit = (wanted) => {
      if (wanted > link.credit) grant(wanted - link.credit);
    };
    const check = (): void => {
      if (link.error?.condition === 'amqp:link:stolen') onStolen();
    };
    link.on('receiver_error', check);
    check();
  });
}
