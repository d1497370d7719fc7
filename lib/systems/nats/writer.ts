import type { JetStreamClient } from '@nats-io/jetstream';
import { PartialWriteError, SluiceError } from '../../base/errors.js';
import { checkArgument, text, type Rule } from '../../base/options.js';
import { recordsOf, type RecordOf } from '../../io/connector/sink.js';
import { toJson } from '../../io/json/to-json.js';
import { isMessageAtFault, isNamed, isUnanswered } from './client.js';
import { subjectRule, type ToJetStreamOptions } from './options.js';

/** Publishes that await their acknowledgement at once. */
const WINDOW = 250;
/** Each publish times out from when it is made, so few bytes may queue before it. */
const WINDOW_BYTES = 4 * 2 ** 20;

// The client trims an id, and leaves an empty one out.
const idRule: Rule = {
  takes: 'a number, or a non-empty string with no space at its ends',
  accepts: (value) =>
    typeof value === 'bigint' ||
    Number.isFinite(value) ||
    (text.accepts(value) && value === String(value).trim()),
};

const dataRule: Rule = {
  takes: 'a string or a Uint8Array',
  accepts: (value) => typeof value === 'string' || value instanceof Uint8Array,
};

/** Gives what publishes a batch. Its `PartialWriteError` names every record that is at fault. */
export function batchPublisher<Batch>(
  js: JetStreamClient,
  options: ToJetStreamOptions<Batch>,
): (batch: Batch, context: { readonly signal: AbortSignal }) => Promise<void> {
  const { name = 'toJetStream', subject, messageId, encode = toJson, headers } = options;

  function publicationOf(record: RecordOf<Batch>) {
    const to = typeof subject === 'string' ? subject : subject(record);
    const [data, id] = [encode(record), messageId?.(record)];
    checkArgument(name, "a record's subject", to, subjectRule);
    checkArgument(name, "a record's data", data, dataRule);
    if (messageId) checkArgument(name, "a record's messageId", id, idRule);
    return { to, data, settings: { msgID: id?.toString(), headers: headers?.(record) } };
  }

  /** Gives the reason if the record is at fault, and throws if it is not. */
  async function publish(record: RecordOf<Batch>, count: (bytes: number) => void) {
    let message;
    try {
      message = publicationOf(record);
      count(message.data.length);
      await js.publish(message.to, message.data, message.settings);
      return undefined;
    } catch (reason) {
      if (!message || isMessageAtFault(reason)) return { reason };
      if (!isUnanswered(reason) || (await hasStream(js, message.to))) throw reason;
      const unbound = new SluiceError(`${name}: no stream takes the subject ${message.to}.`);
      if (typeof subject === 'string') throw unbound;
      return { reason: unbound };
    }
  }

  /** They are sent in one go on one connection, which keeps their order. */
  function publishWindow(records: readonly RecordOf<Batch>[]) {
    const window = [];
    let bytes = 0;
    for (const record of records) {
      window.push(publish(record, (more) => (bytes += more)));
      if (bytes >= WINDOW_BYTES) break;
    }
    return Promise.all(window);
  }

  return async (batch, { signal }) => {
    const records = recordsOf(batch);
    const rejected = new Map<number, unknown>();
    for (let from = 0; from < records.length;) {
      signal.throwIfAborted();
      const refusals = await publishWindow(records.slice(from, from + WINDOW));
      refusals.forEach((refusal, at) => refusal && rejected.set(from + at, refusal.reason));
      from += refusals.length;
    }
    if (rejected.size > 0) throw new PartialWriteError(rejected);
  };
}

/** Nobody answers on a subject without a stream, nor on one whose stream is away for now. */
async function hasStream(js: JetStreamClient, subject: string): Promise<boolean> {
  try {
    await (await js.jetstreamManager(false)).streams.find(subject);
    return true;
  } catch (error) {
    return !isNamed(error, 'StreamNotFoundError');
  }
}
