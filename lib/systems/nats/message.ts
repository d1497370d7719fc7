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

export const nameOf = ({ sequence, stream }: JetStreamMessage): string =>
  `message ${sequence} of the stream ${stream}`;

/** One connection keeps its order, so the server's answer to the last covers those before it. */
export async function acknowledge(messages: readonly JsMsg[], attempt: number): Promise<void> {
  // The only use of a private part of the client. That answers a message once, even if the answer
  // was lost with the connection, and shows neither the subject nor the connection to do it by hand.
  if (attempt > 1) for (const message of messages) Object.assign(message, { didAck: false });
  for (const message of messages.slice(0, -1)) message.ack();
  if (!(await messages.at(-1)?.ackAck())) throw new Error('an acknowledgement was not sent');
}
