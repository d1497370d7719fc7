import { randomBytes } from 'node:crypto';
import type { JetStreamClient, JetStreamPublishOptions } from '@nats-io/jetstream';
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
/** What it counts for headers that hold only an id, beside that. */
const ID_OVERHEAD = 31;

interface Publication {
  readonly to: string;
  readonly data: string | Uint8Array;
  readonly settings: Partial<JetStreamPublishOptions>;
}

/** How far the attempts at a batch have got. */
interface Progress {
  readonly batch: unknown;
  next: number;
  /** With a record's index, the id of one that has no other. */
  idPrefix: string;
  readonly rejected: Map<number, unknown>;
}

const OURS = 'sluice.';
const newIdPrefix = (): string => OURS + randomBytes(12).toString('base64url');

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
  /** By lane, since a single value need not be an object. */
  const underWay = new Map<number, Progress>();

  function publicationOf(record: RecordOf<Batch>, ownId: string, stamp: Stamp): Publication {
    const to = typeof subject === 'string' ? subject : subject(record);
    const [data, id] = [encode(record), messageId?.(record)];
    checkArgument(name, "a record's subject", to, subjectRule);
    checkArgument(name, "a record's data", data, dataRule);
    if (messageId) checkArgument(name, "a record's messageId", id, idRule);
    const given = headers?.(record);
    // One of ours has come with the headers of a message that was read, and this is another message.
    const hasId = given?.has('Nats-Msg-Id') && !given.get('Nats-Msg-Id').startsWith(OURS);
    const msgID = id?.toString() ?? (hasId ? undefined : ownId);
    return { to, data, settings: { msgID, headers: stamp(given) } };
  }

  /** Gives the reason if the record is at fault, and throws if it is not. Otherwise, whether it was new. */
  async function publish(
    record: RecordOf<Batch>,
    ownId: string,
    timeoutFor: (bytes: number) => number,
    stamp: Stamp,
  ): Promise<boolean | { reason: unknown }> {
    let message;
    try {
      message = publicationOf(record, ownId, stamp);
      const timeout = timeoutFor(message.data.length);
      const ack = await js.publish(message.to, message.data, { ...message.settings, timeout });
      return !ack.duplicate;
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
    stamp: Stamp,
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
      const ownId = `${progress.idPrefix}.${progress.next + window.length}`;
      window.push(publish(record, ownId, timeoutFor, stamp));
      if (bytes >= allowance.bytes) break;
    }
    const settled = Promise.allSettled(window);
    async function follow(): Promise<void> {
      const first = progress.next;
      try {
        for (const answer of window) {
          const outcome = await answer;
          if (isOver) return;
          if (typeof outcome === 'object') progress.rejected.set(progress.next, outcome.reason);
          progress.next++;
        }
      } catch (error) {
        const later = (await settled).slice(progress.next - first);
        const isOvertaken = later.some((one) => one.status === 'fulfilled' && one.value === true);
        // What has overtaken a record must be stored again after it. And a full stream of a cluster
        // may remember the id of a message that it has refused.
        if (!isOver && (isOvertaken || storeFailureIn(error))) progress.idPrefix = newIdPrefix();
        throw error;
      }
    }
    try {
      await link.wait(follow(), timeFor(largest));
      allowance.note(bytes, steadyTime() - began);
    } finally {
      isOver = true;
    }
  }

  return async (batch, { signal, attempt, traceparent, lane }) => {
    const stamp = headers || traceparent ? await stampOf(traceparent) : () => undefined;
    const records = recordsOf(batch);
    const earlier = attempt > 1 ? underWay.get(lane) : undefined;
    // A copy, since an attempt that has timed out may still be at work.
    const progress =
      earlier && Object.is(earlier.batch, batch)
        ? { ...earlier, rejected: new Map(earlier.rejected) }
        : { batch, next: 0, idPrefix: newIdPrefix(), rejected: new Map<number, unknown>() };
    underWay.set(lane, progress);
    try {
      while (progress.next < records.length) {
        signal.throwIfAborted();
        await publishWindow(records, progress, attempt, stamp);
      }
    } catch (error) {
      allowance.noteFailure();
      throw error;
    }
    if (underWay.get(lane) === progress) underWay.delete(lane);
    if (progress.rejected.size > 0) throw new PartialWriteError(progress.rejected);
  };
}

/** A full stream and a message that is larger than the whole stream get the same answer. */
async function neverFits(
  js: JetStreamClient,
  { to, data, settings }: Publication,
): Promise<boolean> {
  const { streams } = await js.jetstreamManager(false);
  const { config } = await streams.info(await streams.find(to));
  const idBytes = ID_OVERHEAD + Buffer.byteLength(settings.msgID ?? '');
  return Buffer.byteLength(data) + to.length + idBytes + STORED_OVERHEAD >= config.max_bytes;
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
