// Publishing to a broker that answers each message on its own, and cannot tell a repeat.
import { PartialWriteError, TimeoutError } from '../../base/errors.js';
import { checkArgument, type Rule } from '../../base/options.js';
import { MOST_BYTES } from '../../base/size.js';
import type { HandlerContext } from '../../kernel/lanes/handler.js';
import { BrokerAway } from './inbox.js';
import { recordsOf, type RecordOf } from './sink.js';

/** A message, through all the attempts at its batch. */
export interface Outgoing<Message> {
  readonly message: Message;
  /** Set it once the broker has the message, or has refused it for a fault of its own. */
  outcome?: 'confirmed' | { readonly fault: unknown };
}

interface Publisher<Record, Message> {
  /** What it throws is the record's fault. */
  readonly messageOf: (record: Record, traceparent: string | undefined) => Message;
  /** How many messages may await their answer at once. */
  readonly window: () => number;
  /** Sends them in order, and gives each its outcome or throws. */
  readonly send: (window: readonly Outgoing<Message>[], signal: AbortSignal) => Promise<void>;
  readonly key?: ((record: Record) => unknown) | undefined;
}

interface Entry<Message> extends Outgoing<Message> {
  readonly index: number;
  readonly key: string | undefined;
}

interface Progress<Message> {
  left: Entry<Message>[];
  readonly rejected: Map<number, unknown>;
}

export const isPublishOutage = (error: unknown): boolean =>
  error instanceof BrokerAway || error instanceof TimeoutError;

export const dataRule: Rule = {
  takes: 'a string or a Uint8Array',
  accepts: (value) => typeof value === 'string' || value instanceof Uint8Array,
};

/** What `encode` has given, as bytes. */
export function dataOf(name: string, data: string | Uint8Array): Buffer {
  checkArgument(name, "a record's data", data, dataRule);
  if (typeof data === 'string') return Buffer.from(data);
  return Buffer.from(data.buffer, data.byteOffset, data.byteLength);
}

/**
 * Gives a sink's `write`. Another attempt sends only what has no outcome, and the `PartialWriteError`
 * names every record that is at fault.
 */
export function confirmedWrite<Batch, Message extends { readonly data: Buffer }>({
  messageOf,
  window,
  send,
  key,
}: Publisher<RecordOf<Batch>, Message>): (batch: Batch, context: HandlerContext) => Promise<void> {
  const interrupted = new WeakMap<object, Progress<Message>>();
  /** After a failure it starts again from one, so that a full queue is not overtaken again and again. */
  let trusted = Infinity;

  function begin(batch: Batch, traceparent: string | undefined): Progress<Message> {
    const progress: Progress<Message> = { left: [], rejected: new Map() };
    recordsOf(batch).forEach((record, index) => {
      try {
        progress.left.push({
          message: messageOf(record, traceparent),
          index,
          key: key && String(key(record)),
        });
      } catch (fault) {
        progress.rejected.set(index, fault);
      }
    });
    return progress;
  }

  /** A broker may refuse one message and take the next, so a key has one under way at a time. */
  function nextWindow(left: readonly Entry<Message>[]): Entry<Message>[] {
    const [chosen, keys] = [[] as Entry<Message>[], new Set<string>()];
    const most = Math.min(window(), trusted);
    let bytes = 0;
    for (const entry of left) {
      if (entry.key !== undefined && keys.size === keys.add(entry.key).size) continue;
      bytes += entry.message.data.length;
      if (chosen.length > 0 && bytes > MOST_BYTES) break;
      if (chosen.push(entry) >= most) break;
    }
    return chosen;
  }

  return async (batch, { signal, attempt, traceparent }) => {
    // A single value that is no object cannot be remembered, and has no progress to lose.
    const handle = Object(batch) as object;
    const progress =
      (attempt > 1 ? interrupted.get(handle) : undefined) ?? begin(batch, traceparent);
    interrupted.set(handle, progress);
    for (;;) {
      for (const { outcome, index } of progress.left) {
        if (typeof outcome === 'object') progress.rejected.set(index, outcome.fault);
      }
      progress.left = progress.left.filter(({ outcome }) => !outcome);
      if (progress.left.length === 0) break;
      signal.throwIfAborted();
      try {
        await send(nextWindow(progress.left), signal);
        trusted *= 2;
      } catch (error) {
        trusted = 1;
        throw error;
      }
    }
    interrupted.delete(handle);
    if (progress.rejected.size > 0) throw new PartialWriteError(progress.rejected);
  };
}
