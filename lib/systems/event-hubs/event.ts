import type { ReceivedEventData } from '@azure/event-hubs';
import { parseJsonWithoutBigints } from '../../io/json/parse-json.js';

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
  /** Parsed if it is JSON, with every digit of its numbers, and a Buffer if not. */
  readonly body: unknown;
}

const utf8 = new TextDecoder('utf-8', { fatal: true });

/** The SDK's own parser would round long numbers, and change bytes that are not UTF-8. */
function parsedBody(event: ReceivedEventData): unknown {
  const body: unknown = event.body;
  if (!Buffer.isBuffer(body) || event.getRawAmqpMessage().bodyType !== 'data') return body;
  try {
    return parseJsonWithoutBigints(utf8.decode(body));
  } catch {
    return body;
  }
}

export function plainEvent(
  partitionId: string,
  event: ReceivedEventData,
  isRaw: boolean,
): HubEvent {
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
    body: isRaw ? event.body : parsedBody(event),
  };
}

export const nameOf = ({ sequenceNumber, partitionId }: HubEvent): string =>
  `event ${sequenceNumber} of partition ${partitionId}`;
