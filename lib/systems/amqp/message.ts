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

/** The header in which the copy of a message has the exchange and routing key of its original. */
export const ORIGIN = 'x-sluice-origin';

const isOrigin = (value: unknown): value is [string, string] =>
  Array.isArray(value) && value.length === 2 && value.every((part) => typeof part === 'string');

export function messageFrom({ fields, properties, content: data }: Message): AmqpMessage {
  const { exchange, routingKey, redelivered } = fields;
  const origin: unknown = exchange === '' && properties.headers?.[ORIGIN];
  if (!isOrigin(origin)) return { exchange, routingKey, data, properties, redelivered };
  // A relay that keeps the headers must not pass this one on.
  const own = Object.entries(properties.headers ?? {}).filter(([key]) => key !== ORIGIN);
  return {
    ...{ exchange: origin[0], routingKey: origin[1], data, redelivered: true },
    properties: { ...(properties as AmqpProperties), headers: Object.fromEntries(own) },
  };
}

export function placeOf(
  { properties: { messageId }, routingKey }: AmqpMessage,
  queue: string,
): string {
  const which = messageId
    ? `the message ${describe(messageId)}`
    : `a message with the routing key ${describe(routingKey)}`;
  return `${which} of the queue ${queue}`;
}
