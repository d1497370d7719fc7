// A quorum queue drops a message that has been delivered too often, even if only restarts or outages
// have used its deliveries up. Nothing resets that count, so the message is replaced by a copy.
import type { ConfirmChannel, Options, RecoveringChannelModel } from 'amqplib';
import { withDeadline } from '../../base/deadline.js';
import { messageOf } from '../../base/errors.js';
import type { SourceContext } from '../../io/connector/source.js';
import { ChannelOpener, closeChannel } from './client.js';
import { ORIGIN, placeOf, type AmqpMessage } from './message.js';
import type { ReadSettings } from './options.js';
import { headerOf } from './publication.js';

const COUNT = 'x-delivery-count';
const CONFIRMING_MS = 10_000;

export class Renewal {
  readonly #opener: ChannelOpener<ConfirmChannel>;
  readonly #closing = new AbortController();
  #channel: ConfirmChannel | undefined;
  #told: string | undefined;

  constructor(
    connection: RecoveringChannelModel,
    private readonly settings: ReadSettings,
    private readonly context: SourceContext,
  ) {
    const create = () => connection.createConfirmChannel();
    this.#opener = new ChannelOpener(context.name, connection, create);
  }

  /** With one delivery to spare, in case this one ends before the copy is stored. */
  isDue({ redelivered, properties }: AmqpMessage): boolean {
    const { deliveryLimit } = this.settings;
    if (!redelivered || deliveryLimit === null) return false;
    return Number(properties.headers?.[COUNT]) >= deliveryLimit - 1;
  }

  /** Says whether the queue has a copy. If not, the message is still to be handled. */
  async renew(message: AmqpMessage): Promise<boolean> {
    const { signal } = this.#closing;
    try {
      const channel = (this.#channel ??= await this.#opener.open(signal));
      const publish = () => {
        channel.sendToQueue(this.settings.queue, message.data, optionsOf(message));
        return channel.waitForConfirms();
      };
      await withDeadline(publish, { timeoutMs: CONFIRMING_MS, signals: [signal] });
      this.#tell(message, 'Such messages are moved to the end of the queue, and so come late.');
      return true;
    } catch (error) {
      if (signal.aborted) throw error;
      void this.#closeChannel();
      this.#tell(message, `It cannot be published again, and may be lost: ${messageOf(error)}`);
      return false;
    }
  }

  close(): Promise<void> {
    this.#closing.abort();
    this.#opener.close();
    return this.#closeChannel();
  }

  async #closeChannel(): Promise<void> {
    const channel = this.#channel;
    this.#channel = undefined;
    if (channel) await closeChannel(channel, { isBackground: !this.#closing.signal.aborted });
  }

  #tell(message: AmqpMessage, outcome: string): void {
    if (outcome === this.#told) return;
    this.#told = outcome;
    const { name, log } = this.context;
    const place = placeOf(message, this.settings.queue);
    log.warn(`${name}: ${place} is close to the queue's delivery limit. ${outcome}`);
  }
}

/** The server would route by `CC` again, and refuse another user's `userId`. */
function optionsOf({ exchange, routingKey, properties }: AmqpMessage): Options.Publish {
  const left = { [COUNT]: undefined, CC: undefined, [ORIGIN]: [exchange, routingKey] };
  const headers = headerOf({ ...properties.headers, ...left }, 'headers');
  return { ...properties, headers, userId: undefined };
}
