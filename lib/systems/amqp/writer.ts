import type { ConfirmChannel, Message, RecoveringChannelModel } from 'amqplib';
import { every } from '../../base/clock.js';
import { withDeadline } from '../../base/deadline.js';
import { SluiceError } from '../../base/errors.js';
import { describe } from '../../base/options.js';
import { confirmedWrite, type Outgoing } from '../../io/connector/confirmed.js';
import { BrokerAway } from '../../io/connector/inbox.js';
import type { Destination, SinkContext } from '../../io/connector/sink.js';
import { sendingMs } from '../../io/connector/slow-link.js';
import { ChannelOpener, closeChannel, codeOf, conditionOf, failureOf } from './client.js';
import { PRECONDITION_FAILED } from './client.js';
import type { ToAmqpOptions } from './options.js';
import { publicationMaker, type Publication } from './publication.js';

/** Publishes that await their confirmation at once. */
const WINDOW = 1000;
const LOOK_MS = 1000;
/** A quorum queue that is starting may never answer a publish. Large ones get more time, for a slow link. */
const SILENCE_MS = 10_000;
const SLOWEST_BYTES_PER_MS = 16;

type Window = readonly Outgoing<Publication>[];

/** A channel for one write at a time, so that what closes it is known to be among that write's messages. */
class Publisher {
  isOpen = true;
  /** Why the server has closed it. */
  error: unknown;
  /** For how long no message has been answered, as the writer counts it. */
  silentMs = 0;
  readonly #awaited = new Set<Outgoing<Publication>>();
  readonly #returned = new Set<Outgoing<Publication>>();

  constructor(readonly channel: ConfirmChannel) {
    channel.on('error', (error) => (this.error = error));
    channel.on('close', () => (this.isOpen = false));
    // It comes before the message's confirmation, and has no tag.
    channel.on('return', ({ fields, properties, content }: Message) => {
      for (const one of this.#awaited) {
        const { routingKey, options, data } = one.message;
        const isIt = routingKey === fields.routingKey && options.messageId === properties.messageId;
        if (!isIt || this.#returned.has(one) || !data.equals(content)) continue;
        this.#returned.add(one);
        return;
      }
    });
  }

  /** Resolves once each has been answered, or the channel has closed. Gives those that no queue takes. */
  async publish(exchange: string, window: Window): Promise<Window> {
    const unroutable: Outgoing<Publication>[] = [];
    const answerTo = (one: Outgoing<Publication>) =>
      new Promise<void>((resolve) => {
        const { routingKey, data, options } = one.message;
        const answered = (error: unknown): void => {
          this.#awaited.delete(one);
          this.silentMs = 0;
          if (this.#returned.delete(one)) unroutable.push(one);
          else if (!error) one.outcome = 'confirmed';
          resolve();
        };
        try {
          this.channel.publish(exchange, routingKey, data, options, answered);
          this.#awaited.add(one);
        } catch (fault) {
          if ((fault as Error).name === 'IllegalOperationError') this.isOpen = false;
          else one.outcome = { fault };
          resolve();
        }
      });
    await Promise.all(window.map(answerTo));
    return unroutable;
  }
}

/** One subscription's publishing. */
export function openDestination<Batch>(
  connection: RecoveringChannelModel,
  options: ToAmqpOptions<Batch>,
  context: SinkContext,
): Destination<Batch> {
  const { name = 'toAmqp', queue, exchange = '', key } = options;
  const condition = conditionOf(connection);
  const opener = new ChannelOpener(name, connection, () => connection.createConfirmChannel());
  const isRoutedByRecord = typeof options.routingKey === 'function';
  const idle: Publisher[] = [];

  function unroutableError({ routingKey }: Publication): SluiceError {
    if (queue) return new SluiceError(`${name}: there is no queue ${describe(queue)}. Declare it.`);
    const route = `the routing key ${describe(routingKey)} of the exchange ${describe(exchange)}`;
    return new SluiceError(`${name}: no queue is bound to ${route}.`);
  }

  /** A blocked connection is waited for. To publish again would only queue the messages twice. */
  async function answers(publisher: Publisher, window: Window, signal: AbortSignal) {
    const bytes = window.reduce((sum, { message }) => sum + message.data.length, 0);
    const silence = new AbortController();
    const watch = every(LOOK_MS, () => {
      const { blockedBy } = condition;
      if (blockedBy) context.outage().goesOn(new Error(`RabbitMQ blocks publishers: ${blockedBy}`));
      publisher.silentMs = blockedBy ? 0 : publisher.silentMs + LOOK_MS;
      if (publisher.silentMs < SILENCE_MS + sendingMs(bytes, SLOWEST_BYTES_PER_MS)) return;
      silence.abort(new BrokerAway('RabbitMQ confirms nothing on this channel'));
    });
    try {
      const publish = () => publisher.publish(exchange, window);
      const unroutable = await withDeadline(publish, {
        timeoutMs: null,
        signals: [signal, silence.signal],
      });
      if (publisher.isOpen) idle.push(publisher);
      return unroutable;
    } catch (error) {
      void closeChannel(publisher.channel, { isBackground: true });
      throw error;
    } finally {
      watch.unsubscribe();
    }
  }

  async function send(window: Window, signal: AbortSignal): Promise<void> {
    let publisher = idle.pop();
    while (publisher && !publisher.isOpen) publisher = idle.pop();
    publisher ??= new Publisher(await opener.open(signal));
    for (const one of await answers(publisher, window, signal)) {
      if (!isRoutedByRecord) throw unroutableError(one.message);
      one.outcome = { fault: unroutableError(one.message) };
    }
    const left = window.filter(({ outcome }) => !outcome);
    const { isOpen, error = new Error('the connection was lost') } = publisher;
    if (!left[0]) context.outage().end();
    else if (isOpen) throw new BrokerAway('RabbitMQ has refused a message, as for a full queue');
    else if (codeOf(error) !== PRECONDITION_FAILED) throw failureOf(name, error);
    // One is too large, or has a bad property. The server does not say which.
    else if (left.length === 1) left[0].outcome = { fault: failureOf(name, error) };
    else for (const one of left) await send([one], signal);
  }

  const messageOf = publicationMaker(name, options);
  return {
    write: confirmedWrite<Batch, Publication>({ messageOf, send, key, window: () => WINDOW }),
    // `write` names every record that is at fault, so any other failure is none of theirs.
    isOutage: () => true,
    async close() {
      opener.close();
      await Promise.all(idle.splice(0).map(({ channel }) => closeChannel(channel)));
    },
  };
}
