import type { ConsumerConfig, JsMsg } from '@nats-io/jetstream';
import { steadyTime } from '../../base/clock.js';
import { LONGEST_DELAY_MS } from '../../base/options.js';

const NANOS_PER_MS = 1e6;

/** The messages that the server awaits an answer for, wherever they are in the pipeline. */
export class HeldMessages {
  /** Until when each one's deadline is extended, by `steadyTime()`. */
  readonly #until = new Map<JsMsg, number>();
  readonly #maxExtendMs: number;
  #timer: NodeJS.Timeout | undefined;

  constructor(maxExtendMs: number) {
    this.#maxExtendMs = maxExtendMs;
  }

  /** Extends three times in the shortest deadline, so that one late timer does no harm. */
  startExtending({ ack_wait = 30e9, backoff }: ConsumerConfig): void {
    const everyMs = Math.min(ack_wait, ...(backoff ?? [])) / NANOS_PER_MS / 3;
    this.#timer = setInterval(this.#extend, Math.min(everyMs, LONGEST_DELAY_MS));
  }

  stopExtending(): void {
    clearInterval(this.#timer);
  }

  add(message: JsMsg): void {
    this.#until.set(message, steadyTime() + this.#maxExtendMs);
  }

  finish(message: JsMsg): void {
    this.#until.delete(message);
  }

  /** It is not handed back yet: a pull of ours that is still open would only get it again. */
  giveUp(message: JsMsg): void {
    if (this.#until.has(message)) this.#until.set(message, 0);
  }

  handBack(): void {
    for (const message of this.#until.keys()) message.nak();
    this.#until.clear();
  }

  readonly #extend = (): void => {
    const now = steadyTime();
    for (const [message, until] of this.#until) {
      if (now < until) message.working();
      else this.#until.delete(message);
    }
  };
}

/** One connection keeps its order, so the server's answer to the last covers those before it. */
export async function acknowledge(messages: readonly JsMsg[]): Promise<void> {
  // The client answers a message only once, even if that answer was lost with the connection.
  for (const message of messages) Object.assign(message, { didAck: false });
  for (const message of messages.slice(0, -1)) message.ack();
  if (!(await messages.at(-1)?.ackAck())) throw new Error('an acknowledgement was not sent');
}
