import type { JetStreamClient } from '@nats-io/jetstream';
import { steadyTime } from '../../base/clock.js';
import { PartialWriteError, SluiceError } from '../../base/errors.js';
import { checkArgument, text, type Rule } from '../../base/options.js';
import { dataRule } from '../../io/connector/confirmed.js';
import { recordsOf, type RecordOf } from '../../io/connector/sink.js';
import { sendingMs } from '../../io/connector/slow-link.js';
import { toJson } from '../../io/json/to-json.js';
import type { HandlerContext } from '../../kernel/lanes/handler.js';
import {
  isMessageAtFault,
  isNamed,
  isUnanswered,
  stampOf,
  storeFailureIn,
  type Stamp,
} from './client.js';
import { Allowance, Link } from './link.js';
import { subjectRule, type ToJetStreamOptions } from './options.js';

/** Publishes that await their acknowledgement at once. */
const WINDOW = 250;
const SLOWEST_BYTES_PER_MS = 32;
/** What a stream counts for a message beside its subject, headers and data. */
const STORED_OVERHEAD = 30;

/** How far the attempts at a batch have got. */
interface Progress {
  next: number;
  readonly rejected: Map<number, unknown>;
}

// The client trims an id, and leaves an empty one out.
const idRule: Rule = {
  takes: 'a number, or a non-empty string with no space at its ends',
  accepts: (value) =>
    typeof value === 'bigint' ||
    Number.isFinite(value) ||
    (text.accepts(value) && value === String(value).trim()),
};

/** Gives what publishes a batch. Its `PartialWriteError` names every record that is at fault. */
export function batchPublisher<Batch>(
  js: JetStreamClient,
  options: ToJetStreamOptions<Batch>,
): (batch: Batch, context: HandlerContext) => Promise<void> {
  const { name = 'toJetStream', subject, messageId, encode = toJson, headers } = options;
  const allowance = new Allowance();
  const interrupted = new WeakMap<object, Progress>();

  function publicationOf(record: RecordOf<Batch>, stamp: Stamp | undefined) {
    const to = typeof subject === 'string' ? subject : subject(record);
    const [data, id] = [encode(record), messageId?.(record)];
    checkArgument(name, "a record's subject", to, subjectRule);
    checkArgument(name, "a record's data", data, dataRule);
    if (messageId) checkArgument(name, "a record's messageId", id, idRule);
    const given = headers?.(record);
    return { to, data, settings: { msgID: id?.toString(), headers: stamp ? stamp(given) : given } };
  }

  /** Gives the reason if the record is at fault, and throws if it is not. */
  async function publish(
    record: RecordOf<Batch>,
    timeoutFor: (bytes: number) => number,
    stamp?: Stamp,
  ) {
    let message;
    try {
      message = publicationOf(record, stamp);
      const timeout = timeoutFor(message.data.length);
      await js.publish(message.to, message.data, { ...message.settings, timeout });
      return undefined;
    } catch (reason) {
      if (!message || isMessageAtFault(reason)) return { reason };
      const failure = storeFailureIn(reason);
      // With a fixed subject, a full one is a full stream.
      if (failure.includes('per subject') && typeof subject !== 'string') return { reason };
      if (/message too? large/.test(failure)) return { reason };
      if (failure.includes('maximum bytes') && (await neverFits(js, message))) return { reason };
      if (!isUnanswered(reason) || (await hasStream(js, message.to))) throw reason;
      const unbound = new SluiceError(`${name}: no stream takes the subject ${message.to}.`);
      if (typeof subject === 'string') throw unbound;
      return { reason: unbound };
    }
  }

  /** They are sent in one go on one connection, which keeps their order. */
  async function publishWindow(
    records: readonly RecordOf<Batch>[],
    progress: Progress,
    attempt: number,
    stamp: Stamp | undefined,
  ): Promise<void> {
    const [link, began] = [new Link(name, js), steadyTime()];
    const timeFor = (bytes: number) => sendingMs(bytes, SLOWEST_BYTES_PER_MS, attempt);
    let [bytes, largest, isOver] = [0, 0, false];
    const timeoutFor = (more: number): number => {
      bytes += more;
      largest = Math.max(largest, more);
      // Silence is for the link to find. This is for an answer that is lost while others come.
      return Math.ceil(2 * link.patienceMs + timeFor(bytes));
    };
    const window: ReturnType<typeof publish>[] = [];
    for (const record of records.slice(progress.next, progress.next + WINDOW)) {
      window.push(publish(record, timeoutFor, stamp));
      if (bytes >= allowance.bytes) break;
    }
    const settled = Promise.allSettled(window);
    async function follow(): Promise<void> {
      try {
        for (const answer of window) {
          const refusal = await answer;
          if (isOver) return;
          if (refusal) progress.rejected.set(progress.next, refusal.reason);
          progress.next++;
        }
      } finally {
        await settled;
      }
    }
    try {
      await link.wait(follow(), timeFor(largest));
      allowance.note(bytes, steadyTime() - began);
    } finally {
      isOver = true;
    }
  }

  return async (batch, { signal, attempt, traceparent }) => {
    const stamp = traceparent === undefined ? undefined : await stampOf(traceparent);
    const records = recordsOf(batch);
    const earlier = attempt > 1 ? interrupted.get(records) : undefined;
    const progress = earlier ?? { next: 0, rejected: new Map<number, unknown>() };
    interrupted.delete(records);
    try {
      while (progress.next < records.length) {
        signal.throwIfAborted();
        await publishWindow(records, progress, attempt, stamp);
      }
    } catch (error) {
      allowance.noteFailure();
      interrupted.set(records, progress);
      throw error;
    }
    if (progress.rejected.size > 0) throw new PartialWriteError(progress.rejected);
  };
}

/** A full stream and a message that is larger than the whole stream get the same answer. */
async function neverFits(
  js: JetStreamClient,
  { to, data }: { readonly to: string; readonly data: string | Uint8Array },
): Promise<boolean> {
  const { streams } = await js.jetstreamManager(false);
  const { config } = await streams.info(await streams.find(to));
  return Buffer.byteLength(data) + to.length + STORED_OVERHEAD >= config.max_bytes;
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
