import type { Msg } from '@nats-io/transport-node';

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

/** All that is kept of a message until it is acknowledged. */
export interface Ticket {
  /** The subject that takes its acknowledgement. */
  readonly reply: string;
  readonly sequence: number;
  /** When it was stored, as the server writes that. */
  readonly nanos: string;
  /** The server delivers it for the first time. */
  readonly isNew: boolean;
}

/** How far a consumer had come with one of its deliveries. */
export interface Mark {
  readonly sequence: number;
  /** Counts the deliveries to all of its readers, repeated ones too. */
  readonly delivery: number;
  /** How many messages it had yet to deliver. */
  readonly pending: number;
}

export interface Arrival {
  readonly mark: Mark;
  readonly ticket: Ticket;
  readonly message: JetStreamMessage;
}

/** The words of `$JS.ACK.stream.consumer.deliveries.sequence.delivery.nanoseconds.pending`. */
const SHORT_REPLY = 9;

export function arrivalOf({ reply = '', subject, data, headers }: Msg): Arrival {
  const words = reply.split('.');
  // A longer one has a domain and an account before the stream.
  const [stream = '', , deliveries, place, delivery, nanos = '', pending] = words.slice(
    words.length > SHORT_REPLY ? 4 : 2,
  );
  const sequence = Number(place);
  const message = {
    stream,
    sequence,
    subject,
    data: Buffer.from(data.buffer, data.byteOffset, data.byteLength),
    headers: headers ? Object.fromEntries(headers) : {},
    // Rounded as the client does it, since jobs have stored ids that are made of this.
    storedAt: new Date(Math.floor(Number(nanos) / 1e6)),
    deliveryCount: Number(deliveries),
  };
  const mark = { sequence, delivery: Number(delivery), pending: Number(pending) };
  return { mark, ticket: { reply, sequence, nanos, isNew: deliveries === '1' }, message };
}

/** The end of its time tells it from the message in that place of a stream that was made again. */
export const idOf = ({ sequence, nanos }: Ticket): string => `${sequence}:${nanos.slice(-12)}`;

export const nameOf = ({ sequence, stream }: JetStreamMessage): string =>
  `message ${sequence} of the stream ${stream}`;
