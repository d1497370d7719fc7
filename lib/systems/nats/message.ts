import type { JsMsg } from '@nats-io/jetstream';

/** A message of a stream, as plain data. */
export interface JetStreamMessage {
  readonly stream: string;
  /** Its place in the stream, from 1. */
  readonly sequence: number;
  readonly subject: string;
  readonly data: Buffer;
  readonly headers: Readonly<Record<string, readonly string[]>>;
  readonly storedAt: Date;
  /** 1, unless it is being delivered again. */
  readonly deliveryCount: number;
}

export function plainMessage({ info, subject, data, headers, time }: JsMsg): JetStreamMessage {
  return {
    stream: info.stream,
    sequence: info.streamSequence,
    subject,
    data: Buffer.from(data.buffer, data.byteOffset, data.byteLength),
    headers: headers ? Object.fromEntries(headers) : {},
    storedAt: time,
    deliveryCount: info.deliveryCount,
  };
}

export const placeOf = ({ sequence, stream }: JetStreamMessage): string =>
  `message ${sequence} of the stream ${stream}`;
