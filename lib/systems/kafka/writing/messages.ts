import { SluiceError } from '../../../base/errors.js';
import { checkArgument, isObject, whole, type Rule } from '../../../base/options.js';
import type { RecordOf } from '../../../io/connector/sink.js';
import { toJson } from '../../../io/json/to-json.js';
import type { KafkaBytes } from '../message.js';
import { topicRule, type ToKafkaOptions } from '../options.js';
import { sizeOf, type Outgoing } from '../wire/pack.js';

export interface Addressed extends Outgoing {
  /** Of its record in the batch. */
  readonly index: number;
  readonly topic: string;
  /** If the user has chosen one. */
  readonly partition: number | undefined;
}

/** A broker hangs up on a request of 100 MiB, which would look like an outage. */
const LARGEST = 64 * 2 ** 20;
const NO_HEADERS: Outgoing['headers'] = [];

// Half of a surrogate pair has no UTF-8.
const bytesRule: Rule = {
  takes: 'well-formed text, a Uint8Array or null',
  accepts: (value) =>
    typeof value === 'string'
      ? value.isWellFormed()
      : value === null || value instanceof Uint8Array,
};
const keyRule: Rule = { ...bytesRule, takes: `a number, ${bytesRule.takes}` };
const headersRule: Rule = {
  takes: 'a plain object',
  accepts: (value) => isObject(value) && !(Symbol.iterator in value),
};
const timeRule: Rule = { ...whole(0, 8.64e15), takes: 'a Date or whole milliseconds from 1970 on' };
const partitionRule = whole(0, 2 ** 31 - 1);

const bytesOf = (field: KafkaBytes): Uint8Array | null =>
  typeof field === 'string' ? Buffer.from(field) : field;

/** A number goes as its text. */
export function keyBytes(name: string, given: unknown): Uint8Array | null {
  const isPlain = typeof given === 'bigint' || typeof given === 'boolean' || Number.isFinite(given);
  const key = isPlain ? String(given) : (given ?? null);
  checkArgument(name, "a record's key", key, keyRule);
  return bytesOf(key as KafkaBytes);
}

function headersOf(name: string, given: unknown, traceparent?: string): Outgoing['headers'] {
  if (given !== undefined) checkArgument(name, "a record's headers", given, headersRule);
  else if (!traceparent) return NO_HEADERS;
  return Object.entries<unknown>({ traceparent, ...(given as object | undefined) }).flatMap(
    ([header, values]) =>
      (values === undefined ? [] : [values].flat()).flatMap((value) => {
        checkArgument(name, `the header ${header}`, value, bytesRule);
        return [Buffer.from(header), bytesOf(value as KafkaBytes)];
      }),
  );
}

/** Gives what makes a message of a record, and throws if the record is at fault. */
export function messageMaker<Batch>(name: string, options: ToKafkaOptions<Batch>) {
  const { topic: to, key, encode = toJson, headers, timestamp, partition } = options;
  return (record: RecordOf<Batch>, index: number, now: number, traceparent?: string): Addressed => {
    const topic = typeof to === 'string' ? to : to(record);
    if (topic !== to) checkArgument(name, "a record's topic", topic, topicRule);
    const value = encode(record);
    checkArgument(name, "a record's value", value, bytesRule);
    const time = timestamp ? timestamp(record) : now;
    const message = {
      index,
      topic,
      partition: partition?.(record),
      key: key ? keyBytes(name, key(record)) : null,
      value,
      valueLength: typeof value === 'string' ? Buffer.byteLength(value) : (value?.length ?? -1),
      headers: headersOf(name, headers?.(record), traceparent),
      timestamp: time instanceof Date ? time.getTime() : time,
    };
    if (timestamp) checkArgument(name, "a record's timestamp", message.timestamp, timeRule);
    if (partition) checkArgument(name, "a record's partition", message.partition, partitionRule);
    if (sizeOf(message) > LARGEST) throw new SluiceError(`${name}: a message may take 64 MiB.`);
    return message;
  };
}
