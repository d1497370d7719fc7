import type { Consumer, ConsumerConfig } from '@nats-io/jetstream';
import { optionName } from '../../base/description.js';
import { messageOf, OptionError, SluiceError } from '../../base/errors.js';
import { outageRetry, retrying, type RetryOptions } from '../../base/retry.js';
import type { Delivery } from '../../io/connector/batch-source.js';
import { decoder } from '../../io/connector/decode.js';
import type { Feed, SourceContext } from '../../io/connector/source.js';
import { LeaseKeeper } from '../../io/leases.js';
import { isMissing, isTransient } from './client.js';
import { Gaps } from './gaps.js';
import { Link, namesOf } from './link.js';
import { idOf, nameOf, type Ticket } from './message.js';
import type { ReadSettings } from './options.js';
import { lastPullOf, Puller, type Call } from './puller.js';
import { ackWaitMs, limit, NANOS_PER_MS } from './pulls.js';

const MOST_PULLED = 1000;
/** A rollback closes the source within this time of giving its messages up. */
const ROLLBACK_MS = 3000;

/** One message each, so that an open batch holds back no more of `max_ack_pending` than its own. */
interface MessageDelivery extends Delivery<unknown> {
  readonly ticket: Ticket;
  /** Set once its acknowledgement is under way. */
  confirmed?: Promise<void>;
}

/** One subscription's reading and acknowledging. */
export function openFeed(
  consumer: Consumer,
  settings: ReadSettings,
  context: SourceContext,
  { keepsOrder = true } = {},
): Feed<MessageDelivery> {
  const { batchSize, fetchSize } = settings;
  const { name, hasStopped } = context;
  const recordsOf = decoder(
    context,
    settings,
    nameOf,
    ({ headers }) => (headers.traceparent ?? headers.Traceparent)?.[0],
  );
  const link = new Link(name, consumer);
  const call = callsTo(consumer, link, context, settings.retry);
  const answering = (word: string) => (ticket: Ticket) => {
    link.connection.publish(ticket.reply, word);
  };
  const leases = new LeaseKeeper<Ticket>({
    renew: answering('+WPI'),
    handBack: answering('-NAK'),
    maxMs: settings.maxExtendMs,
  });
  const [draining, closing] = [new AbortController(), new AbortController()];
  let puller: Puller | undefined;
  /** The messages that came again, and have been handed over. */
  const passed = new WeakSet<Ticket>();
  let mostPending = Infinity;
  let unfinished = 0;
  let finished: { readonly tickets: Ticket[]; readonly confirmed: Promise<void> } | undefined;

  /** One connection keeps its order, so the server's answer to the last covers those before it. */
  async function confirm(tickets: readonly Ticket[]): Promise<void> {
    tickets.slice(0, -1).forEach(answering('+ACK'));
    const { reply } = tickets.at(-1) as Ticket;
    await link.wait(link.connection.request(reply, '+ACK', { timeout: 2 * link.patienceMs }));
  }

  /** The messages of a batch finish in one go, and share one round trip. */
  function acknowledge(ticket: Ticket): Promise<void> {
    unfinished--;
    leases.release(ticket);
    if (!finished) {
      const tickets: Ticket[] = [];
      const confirmed = Promise.resolve().then(() => {
        finished = undefined;
        return call(() => confirm(tickets), closing.signal);
      });
      finished = { tickets, confirmed };
    }
    finished.tickets.push(ticket);
    return finished.confirmed;
  }
  const ack = (delivery: MessageDelivery) => (delivery.confirmed ??= acknowledge(delivery.ticket));

  return {
    async *read() {
      const stopped = draining.signal;
      await lastPullOf(consumer);
      const callUnlessStopped = <R>(action: () => Promise<R>) =>
        call(action, stopped).catch((error: unknown) => {
          if (!stopped.aborted) throw error;
          return undefined;
        });
      const info = await callUnlessStopped(() => consumer.info());
      if (!info || stopped.aborted) return;
      const { config } = info;
      const problem = ackPolicyProblem(config) ?? maxDeliverProblem(config, settings);
      if (problem) throw new OptionError(`${name}: the consumer's ${problem}`);
      const gaps = new Gaps(link, callUnlessStopped, settings, context);
      await gaps.begin(info.stream_name, () => consumer.info());
      // Three times in the shortest deadline, so that one late timer does no harm.
      const backoffMs = (config.backoff ?? []).map((nanos) => nanos / NANOS_PER_MS);
      leases.renewEvery(Math.min(ackWaitMs(config), ...backoffMs) / 3);
      mostPending = limit(config.max_ack_pending);
      const endsBatch = () => mostPending < batchSize && unfinished >= mostPending;
      const wanted = () => fetchSize ?? Math.min(context.wanted(), MOST_PULLED);
      puller = new Puller(consumer, info, {
        link,
        call,
        gaps,
        leases,
        wanted,
        stopped,
        hasStopped,
        keepsOrder,
      });
      for (let arrival; (arrival = await puller.next());) {
        leases.check();
        const records = await recordsOf([arrival.message]);
        unfinished++;
        yield { records, endsBatch, ticket: arrival.ticket };
        if (!arrival.ticket.isNew) passed.add(arrival.ticket);
      }
    },
    ack,
    ackPart: ack,
    nack({ ticket, confirmed }) {
      if (confirmed) return;
      unfinished--;
      // It is not handed back yet: a pull of ours that is still open would only get it again.
      leases.abandon(ticket, context.hasStore() ? ROLLBACK_MS : 0);
    },
    tracking: {
      scope: `jetstream:v1:${namesOf(consumer)}`,
      idsOf: ({ records, ticket }) => records.map(() => idOf(ticket)),
      isNew: ({ ticket }) => ticket.isNew,
    },
    async hasStragglers() {
      const { num_ack_pending } = await link.wait(consumer.info());
      const held = [...leases];
      if (held.some((ticket) => !ticket.isNew && !passed.has(ticket))) return true;
      return num_ack_pending > new Set(held.map(({ sequence }) => sequence)).size;
    },
    isStraggler: ({ ticket }) => !ticket.isNew,
    isEndless: true,
    isStarved: () => unfinished >= mostPending || puller?.takeStarvation() === true,
    maxPendingAcks: 2 * Math.max(batchSize, fetchSize ?? 0),
    lag: async () => (await consumer.info()).num_pending,
    onDrain() {
      draining.abort();
    },
    async close() {
      closing.abort();
      draining.abort();
      leases.stopRenewing();
      await puller?.close();
      await leases.close();
    },
  };
}

function ackPolicyProblem({ ack_policy }: ConsumerConfig): string | undefined {
  if (ack_policy === 'explicit') return undefined;
  return (
    `ack_policy is '${ack_policy}', which counts unfinished messages as done and would lose ` +
    "them in a crash. Use a consumer with ack_policy 'explicit'."
  );
}

export function maxDeliverProblem(
  { max_deliver }: ConsumerConfig,
  settings: Pick<ReadSettings, 'allowMaxDeliver'>,
): string | undefined {
  if (settings.allowMaxDeliver || limit(max_deliver) === Infinity) return undefined;
  return (
    `max_deliver is ${limit(max_deliver)}, so that many aborts or crashes would lose its unfinished ` +
    `messages. Set max_deliver to -1, or set ${optionName(settings, 'allowMaxDeliver')}: true.`
  );
}

function callsTo(
  consumer: Consumer,
  link: Link,
  { name, outage }: SourceContext,
  given: RetryOptions | undefined,
): Call {
  const retry = outageRetry(given, isTransient);
  return async (action, signal) => {
    const attemptCall = async (attempt: number) => {
      // Pulls and acknowledgements get no answer from a deleted consumer, just as in an outage.
      if (attempt > 1) await link.wait(consumer.info());
      return action();
    };
    try {
      return await retrying(attemptCall, retry, signal, outage);
    } catch (cause) {
      const info = await consumer.info(true);
      const reason = isMissing(cause)
        ? 'no longer exists. It, or its stream, was deleted or has expired.'
        : `cannot be used: ${messageOf(cause)}`;
      const place = `the consumer ${info.name} of the stream ${info.stream_name}`;
      throw new SluiceError(`${name}: ${place} ${reason}`, { cause });
    }
  };
}
