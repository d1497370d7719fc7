import { randomUUID } from 'node:crypto';
import type { Options } from 'amqplib';
import { checkArgument, describe, isObject, type Rule } from '../../base/options.js';
import { dataOf } from '../../io/connector/confirmed.js';
import type { RecordOf } from '../../io/connector/sink.js';
import { toJson } from '../../io/json/to-json.js';
import { nameRule, shortText, type ToAmqpOptions } from './options.js';

export interface Publication {
  readonly routingKey: string;
  readonly data: Buffer;
  readonly options: Options.Publish;
}

const idRule: Rule = {
  takes: `a number, or ${nameRule.takes}`,
  accepts: (value) =>
    typeof value === 'bigint' || Number.isFinite(value) || nameRule.accepts(value),
};

/** The client would send a Date, a Map or a Uint8Array as a table of its fields, if it has any. */
export function headerOf(value: unknown, place: string): unknown {
  if (typeof value === 'bigint') return { '!': 'long', value };
  if (typeof value !== 'object' || value === null) return value;
  if (value instanceof Uint8Array) return Buffer.from(value);
  if (Array.isArray(value)) return value.map((item, at) => headerOf(item, `${place}[${at}]`));
  const prototype = Object.getPrototypeOf(value) as object | null;
  if (prototype && Object.getPrototypeOf(prototype)) {
    throw new TypeError(
      `${place} is an instance of ${value.constructor.name}, which AMQP cannot hold. Convert it.`,
    );
  }
  // This is how the client is told a value's type.
  if ('!' in value) return value;
  const fields = Object.entries(value);
  return Object.fromEntries(fields.map(([key, one]) => [key, headerOf(one, `${place}.${key}`)]));
}

/** Gives what makes a message of a record, or throws for the record's fault. */
export function publicationMaker<Batch>(
  name: string,
  { queue, routingKey = queue ?? '', messageId, encode, properties }: ToAmqpOptions<Batch>,
): (record: RecordOf<Batch>, traceparent?: string) => Publication {
  const prefix = randomUUID();
  let count = 0;

  function propertiesOf(record: RecordOf<Batch>): Options.Publish {
    const given: unknown = properties?.(record) ?? {};
    if (!isObject(given)) throw new TypeError(`${name}: properties gave ${describe(given)}.`);
    const set = Object.entries(given).filter(([, value]) => value !== undefined);
    for (const [key, value] of set) {
      if (typeof value === 'string') checkArgument(name, `a record's ${key}`, value, shortText);
    }
    return { ...Object.fromEntries(set), headers: headerOf(given.headers, `${name}: headers`) };
  }

  return (record, traceparent) => {
    const key = typeof routingKey === 'string' ? routingKey : routingKey(record);
    checkArgument(name, "a record's routingKey", key, shortText);
    const options: Options.Publish = {
      contentType: encode ? undefined : 'application/json',
      ...(properties && propertiesOf(record)),
      persistent: true,
      // Without it, the server confirms a message that no queue takes.
      mandatory: true,
    };
    const id = messageId ? messageId(record) : (options.messageId ?? `${prefix}:${++count}`);
    checkArgument(name, "a record's messageId", id, idRule);
    options.messageId = String(id);
    if (traceparent) options.headers = { traceparent, ...(options.headers as object | undefined) };
    return { routingKey: key, data: dataOf(name, (encode ?? toJson)(record)), options };
  };
}
