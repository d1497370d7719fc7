import type { Channel, Message } from 'amqplib';
import { steadyTime } from '../../base/clock.js';
import { SluiceError } from '../../base/errors.js';
import { MOST_BYTES, Scale } from '../../base/size.js';
import { UnbrokenRun } from '../../io/connector/checkpoint.js';
import { BrokerAway, Inbox, MESSAGE_BYTES } from '../../io/connector/inbox.js';
import type { Arrival, PushLink } from '../../io/connector/pushed.js';
import type { SourceContext } from '../../io/connector/source.js';
import { closeChannel, failureOf } from './client.js';
import { keepHeadersExact } from './exact-headers.js';
import { messageFrom, type AmqpMessage } from './message.js';
import type { ReadSettings } from './options.js';
import { FIRST_PREFETCH, nextPrefetch } from './prefetch.js';

/** Only messages that are far larger than those before them can fill it. The rest is then handed back. */
const MOST_WAITING_BYTES = 8 * MOST_BYTES;

interface TimedArrival extends Arrival<AmqpMessage> {
  readonly at: number;
}

/** The client wants a message, and reads only its tag. */
const withTag = (deliveryTag: number) => ({ fields: { deliveryTag } }) as Message;

/**
 * One channel's consuming of a queue. A consumer's prefetch cannot be changed, so it is replaced by
 * another. That is done while the old one may have no more, which keeps the order, and before the
 * old one is cancelled, which keeps a queue with `autoDelete`.
 */
export class Consumer implements PushLink<AmqpMessage> {
  readonly inbox = new Inbox<TimedArrival>();
  /** The tag of the last message that has come, and of the last that was read and is no repeat. */
  lastTag = 0;
  lastFreshTag = 0;
  readonly #channel: Channel;
  readonly #settings: ReadSettings;
  readonly #context: SourceContext;
  readonly #settled = new UnbrokenRun();
  readonly #scale = new Scale();
  #consumerTag: string | undefined;
  #prefetch: number;
  #ceiling = Infinity;
  #averageBytes = 0;
  /** The present consumer's messages come after this tag, and so many are unacknowledged. */
  #since = 0;
  #unacknowledged = 0;
  /** While a consumer is replaced, acknowledgements wait here. */
  #change: { readonly done: Promise<void>; readonly tags: number[] } | undefined;
  /** The tags of the messages that found the inbox full. */
  #overflow: number[] | undefined;
  #closed: Promise<void> | undefined;

  constructor(channel: Channel, settings: ReadSettings, context: SourceContext) {
    this.#channel = channel;
    this.#settings = settings;
    this.#context = context;
    this.#prefetch = settings.prefetch ?? FIRST_PREFETCH;
    keepHeadersExact(channel);
    // Even after the server's `consumer_timeout`, a new channel is the cure.
    channel.on('close', () => {
      this.inbox.end(new BrokerAway('the channel was closed'));
    });
  }

  get hasUnsettled(): boolean {
    return this.#settled.length < this.lastTag;
  }

  async start(): Promise<void> {
    await this.#consume(this.#prefetch);
  }

  /** How many other readers the queue has, and how many messages that nobody has been sent. */
  async survey(): Promise<{ others: number; ready: number }> {
    await this.#change?.done;
    const own = this.#consumerTag === undefined ? 0 : 1;
    const { consumerCount, messageCount } = await this.#channel.checkQueue(this.#settings.queue);
    return { others: Math.max(0, consumerCount - own), ready: messageCount };
  }

  taken({ tag, message }: Arrival<AmqpMessage>): void {
    if (!message.redelivered) {
      this.lastFreshTag = tag;
      if (!this.#overflow) this.#ceiling = Infinity;
    }
    this.#review();
  }

  isStarved(): boolean {
    this.#review();
    return !this.#change && this.#unacknowledged >= this.#prefetch;
  }

  acknowledge(tags: readonly number[]): void {
    if (this.#change) for (const tag of tags) this.#change.tags.push(tag);
    else this.#send(tags);
  }

  close(): Promise<void> {
    this.inbox.end(new BrokerAway('the channel was closed'));
    this.#send(this.#change?.tags.splice(0) ?? []);
    return (this.#closed ??= closeChannel(this.#channel));
  }

  #send(tags: readonly number[]): void {
    this.#settled.add(tags.map((tag) => tag - 1));
    let last = 0;
    try {
      for (const tag of tags) {
        if (tag > this.#since) this.#unacknowledged--;
        if (tag > this.#settled.length) this.#channel.ack(withTag(tag));
        else last = Math.max(last, tag);
      }
      if (last > 0) this.#channel.ack(withTag(last), true);
    } catch {
      // The channel is closing, and its messages will come again.
    }
  }

  async #consume(prefetch: number): Promise<void> {
    await this.#channel.prefetch(prefetch);
    [this.#prefetch, this.#since, this.#unacknowledged] = [prefetch, this.lastTag, 0];
    const { consumerTag } = await this.#channel.consume(this.#settings.queue, this.#onMessage);
    this.#consumerTag = consumerTag;
  }

  readonly #onMessage = (raw: Message | null): void => {
    if (!raw) {
      this.inbox.end(new BrokerAway('the server has cancelled the consumer'));
      return;
    }
    const tag = (this.lastTag = raw.fields.deliveryTag);
    const { headers } = raw.properties;
    if (headers?.['x-stream-offset'] !== undefined && tag === 1) {
      this.inbox.end(this.#refusalOfStream());
    }
    const bytes = raw.content.length + MESSAGE_BYTES + this.#scale.weigh(headers);
    this.#averageBytes += (bytes - this.#averageBytes) / Math.min(tag, 16);
    this.#unacknowledged++;
    if (this.inbox.bytes >= MOST_WAITING_BYTES) this.#overflow ??= [];
    if (this.#overflow) this.#overflow.push(tag);
    else this.inbox.push({ message: messageFrom(raw), bytes, tag, at: steadyTime() });
    this.#review();
  };

  #refusalOfStream(): SluiceError {
    return new SluiceError(
      `${this.#context.name}: ${this.#settings.queue} is a stream, which does not deliver again ` +
        'what is unacknowledged. Read a classic or a quorum queue.',
    );
  }

  #review(): void {
    if (this.#change || this.inbox.ending) return;
    const old = this.#consumerTag;
    if (this.#overflow) {
      if (old !== undefined) this.#holdingAcks(() => this.#cancel(old));
      else if (this.inbox.size === 0) this.#holdingAcks(() => this.#resume());
      return;
    }
    if (old === undefined || this.#unacknowledged < this.#prefetch) return;
    const fixed = this.#settings.prefetch;
    const prefetch = fixed
      ? this.#ceiling < fixed
        ? this.#prefetch
        : fixed
      : nextPrefetch({
          prefetch: this.#prefetch,
          averageBytes: this.#averageBytes,
          waitedMs: this.inbox.first && steadyTime() - this.inbox.first.at,
          wanted: this.#context.wanted(),
          ceiling: this.#ceiling,
        });
    if (prefetch === this.#prefetch) return;
    this.#holdingAcks(async () => {
      await this.#consume(prefetch);
      await this.#channel.cancel(old);
    });
  }

  async #cancel(consumerTag: string): Promise<void> {
    // Until the messages that are handed back have passed, so that none is handed back twice.
    this.#ceiling = Math.max(1, Math.min(FIRST_PREFETCH, this.inbox.size >> 1));
    this.#consumerTag = undefined;
    await this.#channel.cancel(consumerTag);
  }

  /** Handed back only now, since another reader would take them before those that waited here. */
  async #resume(): Promise<void> {
    const tags = this.#overflow ?? [];
    for (const tag of tags) this.#channel.nack(withTag(tag));
    this.#settled.add(tags.map((tag) => tag - 1));
    this.#overflow = undefined;
    await this.#consume(Math.min(this.#ceiling, this.#settings.prefetch ?? Infinity));
  }

  #holdingAcks(change: () => Promise<void>): void {
    const tags: number[] = [];
    const done = change()
      .catch((error: unknown) => {
        this.inbox.end(failureOf(this.#context.name, error));
      })
      .then(() => {
        this.#change = undefined;
        this.#send(tags.splice(0));
        if (this.#overflow) this.#review();
      });
    this.#change = { done, tags };
  }
}
