// Reading a broker that pushes messages over a link, and takes back what is unacknowledged when that ends.
import { after, sleep, type Timer } from '../../base/clock.js';
import { outageRetry, retrying, type RetryOptions } from '../../base/retry.js';
import type { Delivery } from './batch-source.js';
import { BrokerAway, type Inbox } from './inbox.js';
import type { Feed, SourceContext } from './source.js';

/** A rollback or a failure closes the source well within this time of giving a message up. */
const GIVEN_UP_MS = 1000;
/** So that a broker which hangs up at once is not called in a hot loop. */
const REOPEN_MS = 100;

export interface Arrival<Message> {
  readonly message: Message;
  readonly bytes: number;
  /** Counts the messages of its link, from 1. */
  readonly tag: number;
}

/** A channel or a connection. Its tags mean nothing on another. */
export interface PushLink<Message> {
  readonly inbox: Inbox<Arrival<Message>>;
  /** The reader has taken this from the inbox. */
  taken(arrival: Arrival<Message>): void;
  /** Takes tags in any order. It is not called once the inbox has ended. */
  acknowledge(tags: readonly number[]): void;
  /** The broker sends no more until something is acknowledged. */
  isStarved(): boolean;
  /** Sees the acknowledgements off. It never fails, and may be called again. */
  close(): Promise<void>;
}

/** One message each, so that an open batch holds back no more of the broker's window than its own. */
export interface PushedDelivery<Message> extends Delivery<unknown> {
  readonly link: PushLink<Message>;
  readonly tag: number;
  readonly id: string | undefined;
  isAcknowledged?: boolean;
}

interface Pushing<Message> {
  /** A `BrokerAway` is an outage, here and as the ending of an inbox. Any other error fails the run. */
  readonly open: (signal: AbortSignal) => Promise<PushLink<Message>>;
  readonly recordsOf: (messages: readonly Message[]) => Promise<readonly unknown[]>;
  readonly idOf?: (message: Message) => string | undefined;
  readonly retry: RetryOptions | undefined;
}

const isAway = (error: unknown): boolean => error instanceof BrokerAway;

/** A lost link is replaced only when the pipeline asks for more, so a paused run uses up no deliveries. */
export function pushedFeed<Message>(
  context: SourceContext,
  { open, recordsOf, idOf, retry }: Pushing<Message>,
): Feed<PushedDelivery<Message>> {
  let current: PushLink<Message> | undefined;
  let opening: Promise<unknown> | undefined;
  let finished: number[] = [];
  let givenUp: Timer | undefined;

  function flush(): void {
    const tags = finished;
    finished = [];
    if (tags.length > 0 && current && !current.inbox.ending) current.acknowledge(tags);
  }

  function ack(delivery: PushedDelivery<Message>): void {
    if (delivery.isAcknowledged || delivery.link !== current || current.inbox.ending) return;
    delivery.isAcknowledged = true;
    // The messages of a batch finish in one go, and leave in one write.
    if (finished.push(delivery.tag) === 1) queueMicrotask(flush);
  }

  async function* deliveriesOf(link: PushLink<Message>): AsyncGenerator<PushedDelivery<Message>> {
    const { inbox } = link;
    const endsBatch = () => inbox.size === 0 && link.isStarved();
    for (;;) {
      const arrival = inbox.shift();
      if (arrival) {
        link.taken(arrival);
        const { message, tag } = arrival;
        // Before `decode`, which may change the message.
        const id = idOf?.(message);
        yield { records: await recordsOf([message]), endsBatch, link, tag, id };
      } else if (inbox.ending instanceof BrokerAway) return;
      else if (inbox.ending) throw inbox.ending;
      else await inbox.changed();
    }
  }

  return {
    async *read(signal) {
      const stop = (): void => current?.inbox.end(new BrokerAway('the reader has closed'));
      signal.addEventListener('abort', () => {
        flush();
        stop();
      });
      const connect = async () => (current = await open(signal));
      try {
        while (!signal.aborted) {
          const opened = retrying(connect, outageRetry(retry, isAway), signal, context.outage);
          opening = opened.catch(() => undefined);
          const link = await opened;
          if (signal.aborted as boolean) return;
          yield* deliveriesOf(link);
          await link.close();
          await sleep(REOPEN_MS, signal);
        }
      } catch (error) {
        if (!signal.aborted) throw error;
      }
    },
    ack,
    ackPart: ack,
    nack({ link, isAcknowledged }) {
      if (isAcknowledged || link !== current || givenUp?.closed === false) return;
      // If the source goes on all the same, only a new link brings the message again.
      givenUp = after(GIVEN_UP_MS, () => {
        givenUp = undefined;
        if (context.hasStopped()) return;
        link.inbox.end(new BrokerAway('a message was given up'));
        void link.close();
      });
    },
    isEndless: true,
    isStarved: () => current?.isStarved() === true,
    async close() {
      givenUp?.unsubscribe();
      await opening;
      await current?.close();
    },
  };
}
