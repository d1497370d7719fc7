// The client's own `fetch` cannot limit a pull by both count and bytes, and gives it up when one
// message takes a second to arrive.
import { randomUUID } from 'node:crypto';
import type { ConsumerConfig, ConsumerInfo } from '@nats-io/jetstream';
import type { Msg, Subscription } from '@nats-io/transport-node';
import { every, type Timer } from '../../base/clock.js';
import { TimeoutError } from '../../base/errors.js';
import { PullRefusal } from './client.js';
import type { Link } from './link.js';

export const NANOS_PER_MS = 1e6;

/** The server gives 0, -1 or nothing for a limit that is off. */
export const limit = (setting = 0): number => (setting > 0 ? setting : Infinity);

export const ackWaitMs = ({ ack_wait = 30e9 }: ConsumerConfig): number => ack_wait / NANOS_PER_MS;

/** A pull is left to expire, since closing it strands the messages that are on their way. */
const PULL_MS = 1000;
/** After so many times that with no message, it should have ended. */
const OVERDUE_BEATS = 3;

export interface PullSize {
  readonly count: number;
  readonly bytes?: number;
}

/** `'tooLarge'` says that the next message does not fit in what was left of the bytes. */
type PullEnd = 'over' | 'tooLarge';

/** Asks a consumer for its messages. */
export class Pulls {
  readonly #link: Link;
  readonly #subject: string;
  readonly #config: ConsumerConfig;

  constructor(link: Link, { stream_name, name, config }: ConsumerInfo) {
    this.#link = link;
    this.#subject = `${link.prefix}.CONSUMER.MSG.NEXT.${stream_name}.${name}`;
    this.#config = config;
  }

  /** A pull that no message fits in. It shows the server that the consumer is in use. */
  async touch(): Promise<void> {
    const request = JSON.stringify({ batch: 1, max_bytes: 1, expires: NANOS_PER_MS });
    await this.#link.connection.request(this.#subject, request, { timeout: this.#link.patienceMs });
  }

  /** Resolves when the pull is over. Once `stopped` has fired, it puts up with less silence. */
  async pull(size: PullSize, take: (message: Msg) => void, stopped: AbortSignal): Promise<PullEnd> {
    const { connection } = this.#link;
    const { inboxPrefix = '_INBOX' } =
      (connection as { options?: { inboxPrefix?: string } }).options ?? {};
    const reply = `${inboxPrefix}.${randomUUID()}.pull`;
    const batch = Math.min(size.count, limit(this.#config.max_batch));
    const max_bytes = size.bytes && Math.min(size.bytes, limit(this.#config.max_bytes));
    let [count, quietBeats] = [0, 0];
    let inbox: Subscription | undefined;
    let beat: Timer | undefined;
    const ended = new Promise<PullEnd>((resolve, reject) => {
      const callback = (error: Error | null, message: Msg): void => {
        quietBeats = 0;
        if (error) reject(error);
        else if (message.reply) {
          take(message);
          if (++count === batch) resolve('over');
        } else {
          const { code, description = '' } = message.headers ?? {};
          const status = description.toLowerCase() || 'no responders';
          if (status.includes('exceeds maxbytes')) resolve('tooLarge');
          else if (code === 408 || status.includes('batch completed')) resolve('over');
          else reject(new PullRefusal(status));
        }
      };
      const giveUp = (): void => {
        if (quietBeats >= OVERDUE_BEATS) reject(new TimeoutError('a pull got no answer'));
      };
      beat = every(PULL_MS, () => {
        // The answer to this comes after all that is still on its way.
        if (++quietBeats === OVERDUE_BEATS) this.touch().then(giveUp, onTouchFailure);
        if (stopped.aborted && this.#link.silentMs >= 2 * PULL_MS) giveUp();
      });
      const onTouchFailure = (error: Error): void => {
        if (error.name !== 'TimeoutError') reject(error);
        // Only the connection's own answer tells a lost pull from a slow link.
        else connection.flush().then(giveUp, reject);
      };
      inbox = connection.subscribe(reply, { callback });
      const request = { batch, max_bytes, expires: PULL_MS * NANOS_PER_MS };
      connection.publish(this.#subject, JSON.stringify(request), { reply });
    });
    try {
      return await this.#link.wait(ended);
    } finally {
      beat?.unsubscribe();
      inbox?.unsubscribe();
    }
  }
}
