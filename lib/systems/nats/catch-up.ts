import type { ConsumerInfo } from '@nats-io/jetstream';
import { steadyTime } from '../../base/clock.js';
import { MOST_BYTES } from '../../base/size.js';
import type { Arrival } from './message.js';
import { ackWaitMs } from './pulls.js';

/** The server looks for overdue messages on a timer. */
const SLACK_MS = 500;
/** A reader holds less than this, so what it left can be sorted whole. */
const MOST_SORTED_BYTES = 8 * MOST_BYTES;

/**
 * Holds messages back while older ones are out with a reader that may be dead. The server cannot
 * tell, and delivers those again only after `ack_wait`, but then before any new one.
 */
export class CatchUp {
  /** The last message that had been delivered when this began. */
  readonly #last: number;
  readonly #dueAt: number;
  /** In the order of the stream. */
  readonly #held: Arrival[] = [];
  #bytes = 0;
  /** No message before this one is missing. */
  #next: number;
  #isOver = false;
  #probeAt = 0;
  readonly #beganAt = steadyTime();

  constructor({ delivered, ack_floor, config }: ConsumerInfo) {
    this.#last = delivered.stream_seq;
    this.#next = ack_floor.stream_seq + 1;
    this.#dueAt = steadyTime() + ackWaitMs(config) + SLACK_MS;
  }

  get isOver(): boolean {
    return this.#isOver;
  }

  /** Whatever a dead reader left is now first in the server's line. */
  get isDue(): boolean {
    return steadyTime() >= this.#dueAt;
  }

  /** Whether another pull would most likely only add to what is held. */
  get mustWait(): boolean {
    return !this.isDue && (steadyTime() < this.#probeAt || this.#bytes > MOST_SORTED_BYTES);
  }

  /** The last message was a new one, so only one that is handed back can come early. */
  get isProbing(): boolean {
    return this.#probeAt > 0 && !this.isDue;
  }

  isNew({ ticket }: Arrival): boolean {
    return ticket.sequence > this.#last;
  }

  hold(arrival: Arrival): void {
    const { sequence } = arrival.ticket;
    // Each probe may bring one more to hold, so the waits between them double.
    this.#probeAt = this.isNew(arrival) ? 2 * steadyTime() - this.#beganAt : 0;
    const before = this.#held.findLastIndex(({ ticket }) => ticket.sequence <= sequence);
    this.#held.splice(before + 1, 0, arrival);
    this.#bytes += arrival.message.data.length;
  }

  /** `ours` is how many of the consumer's unacknowledged messages this reader has. */
  review({ ack_floor, num_ack_pending }: ConsumerInfo, ours: number): void {
    this.#next = Math.max(this.#next, ack_floor.stream_seq + 1);
    if (num_ack_pending <= ours) this.end();
  }

  end(): void {
    this.#isOver = true;
  }

  takeAll(): Arrival[] {
    this.end();
    return this.release();
  }

  /** Gives up the messages that need wait no longer. */
  release(): Arrival[] {
    let count = 0;
    for (const { ticket, message } of this.#held) {
      const isOverfull = this.#bytes > MOST_SORTED_BYTES && this.isDue;
      const isNext = ticket.sequence <= this.#next || this.#next > this.#last;
      if (!this.#isOver && !isNext && !isOverfull) break;
      if (ticket.sequence === this.#next) this.#next++;
      this.#bytes -= message.data.length;
      count++;
    }
    if (this.#next > this.#last) this.end();
    return this.#held.splice(0, count);
  }
}
