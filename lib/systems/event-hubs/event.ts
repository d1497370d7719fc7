import type { ReceivedEventData } from '@azure/event-hubs';

/** An event of a hub, as plain data. */
export interface HubEvent {
  readonly partitionId: string;
  /** Its place in the partition. */
  readonly sequenceNumber: number;
  readonly offset: string;
  readonly enqueuedAt: Date;
  readonly partitionKey: string | undefined;
  readonly messageId: string | number | Buffer | undefined;
  readonly contentType: string | undefined;
  /** What the sender set. */
  readonly properties: Readonly<Record<string, unknown>>;
  /** What the service set, such as the device of an IoT hub. */
  readonly systemProperties: Readonly<Record<string, unknown>>;
  /** Parsed by the SDK if it is JSON, and a Buffer if not. */
  readonly body: unknown;
}

export function plainEvent(partitionId: string, event: ReceivedEventData): HubEvent {
  return {
    partitionId,
    sequenceNumber: event.sequenceNumber,
    offset: event.offset,
    enqueuedAt: event.enqueuedTimeUtc,
    partitionKey: event.partitionKey ?? undefined,
    messageId: event.messageId,
    contentType: event.contentType,
    properties: event.properties ?? {},
    systemProperties: event.systemProperties ?? {},
    body: event.body,
  };
}

export const nameOf = ({ sequenceNumber, partitionId }: HubEvent): string =>
  `event ${sequenceNumber} of partition ${partitionId}`;
