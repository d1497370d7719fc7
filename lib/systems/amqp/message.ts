import type { Message } from 'amqplib';
import { describe } from '../../base/options.js';

/** What a message has beside its data. Each is there only if the publisher has set it. */
export interface AmqpProperties {
  readonly messageId?: string;
  readonly headers?: Readonly<Record<string, unknown>>;
  readonly contentType?: string;
  readonly contentEncoding?: string;
  readonly correlationId?: string;
  readonly replyTo?: string;
  readonly type?: string;
  readonly appId?: string;
  readonly userId?: string;
  readonly priority?: number;
  /** After how many milliseconds in a queue it is dropped, as text. */
  readonly expiration?: string;
  /** Seconds since 1970. */
  readonly timestamp?: number;
}

/** A message of a queue, as plain data. */
export interface AmqpMessage {
  readonly exchange: string;
  readonly routingKey: string;
  readonly data: Buffer;
  readonly properties: AmqpProperties;
  /** It has been delivered before, here or to another reader. */
  readonly redelivered: boolean;
}

export const messageFrom = ({ fields, properties, content }: Message): AmqpMessage => ({
  exchange: fields.exchange,
  routingKey: fields.routingKey,
  data: content,
  properties,
  redelivered: fields.redelivered,
});

export function placeOf(
  { properties: { messageId }, routingKey }: AmqpMessage,
  queue: string,
): string {
  const which = messageId
    ? `the message ${describe(messageId)}`
    : `a message with the routing key ${describe(routingKey)}`;
  return `${which} of the queue ${queue}`;
}
