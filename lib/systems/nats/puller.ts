import type { Consumer, ConsumerInfo } from '@nats-io/jetstream';
import type { Msg } from '@nats-io/transport-node';
import { every, sleep, steadyTime, type Timer } from '../../base/clock.js';
import { Fifo } from '../../base/fifo.js';
import { LONGEST_DELAY_MS } from '../../base/options.js';
import type { LeaseKeeper } from '../../io/leases.js';
import { CatchUp } from './catch-up.js';
import { markOf, type Gaps } from './gaps.js';
import { Allowance, type Link } from './link.js';
import { arrivalOf, type Arrival, type Ticket } from './message.js';
import { limit, NANOS_PER_MS, Pulls, type PullSize } from './pulls.js';

/** Makes a call that needs the consumer, riding out an outage until `signal` fires. */
export type Call = <R>(action: () => Promise<R>, signal: AbortSignal) => Promise<R>;

interface Surroundings {
  readonly link: Link;
  readonly call: Call;
  readonly gaps: Gaps;
  readonly leases: LeaseKeeper<Ticket>;
  /** How many messages to ask for now. */
  readonly wanted: () => number;
  /** Fires when no more pulls are to be opened. */
  readonly stopped: AbortSignal;
  /** Nothing more is read, though the source has yet to close. */
  readonly hasStopped: () => boolean;
  readonly keepsOrder: boolean;
}

const REVIEW_MS = 200;
/** Pulls for what comes again go by count alone: the server puts back last what does not fit. */
const MOST_CAUGHT_UP = 32;

const lastPulls = new WeakMap<Consumer, Promise<void>>();

/** After `retry()`, the last subscription's pull may still take messages, which it then hands back. */
export const lastPullOf = (consumer: Consumer): Promise<void> | undefined =>
  lastPulls.get(consumer);

/** Keeps at most one pull open, and opens the next only when all of the last has been taken. */
export class Puller {
  readonly #consumer: Consumer;
  readonly #around: Surroundings;
  readonly #pulls: Pulls;
  readonly #allowance = new Allowance();
  readonly #arrived = new Fifo<Arrival>();
  readonly #keepingAlive: Timer | undefined;
  #catchUp: CatchUp | undefined;
  /** A pull has broken, so messages may have been lost on their way here. */
  #mayHaveGap = false;
  #isStarved = false;
  /** Whether messages have come since a pull was last empty. */
  #wasBusy = false;
  #messageBytes = Infinity;
  /** Set while a pull is open or being retried. It never rejects. */
  #pulling: Promise<void> | undefined;
  #failure: { readonly error: unknown } | undefined;
  #wake: (() => void) | undefined;

  constructor(consumer: Consumer, info: ConsumerInfo, around: Surroundings) {
    this.#consumer = consumer;
    this.#around = around;
    this.#pulls = new Pulls(around.link, info);
    if (around.keepsOrder && info.num_ack_pending > 0) this.#catchUp = new CatchUp(info);
    // The server deletes a consumer that nobody has pulled from for so long.
    const idleMs = limit(info.config.inactive_threshold) / NANOS_PER_MS;
    if (idleMs === Infinity) return;
    this.#keepingAlive = every(Math.min(idleMs / 3, LONGEST_DELAY_MS), () => {
      if (!this.#pulling || this.#catchUp?.mustWait) this.#pulls.touch().catch(() => undefined);
    });
  }

  /** The next message, or `undefined` once it has stopped and has none left. */
  async next(): Promise<Arrival | undefined> {
    const { stopped, hasStopped, gaps } = this.#around;
    while (this.#arrived.size === 0 || gaps.isCheckDue) {
      if (gaps.isCheckDue) {
        await gaps.check();
        continue;
      }
      if (this.#failure) throw this.#failure.error;
      if ((stopped.aborted || hasStopped()) && !this.#pulling) return undefined;
      this.#pulling ??= this.#pullThroughOutages();
      await new Promise<void>((resolve) => (this.#wake = resolve));
    }
    return this.#arrived.shift();
  }

  /** Whether all readers together were found to hold `max_ack_pending`, since this was last asked. */
  takeStarvation(): boolean {
    const was = this.#isStarved;
    this.#isStarved = false;
    return was;
  }

  /** Resolves when the open pull is over. */
  async close(): Promise<void> {
    this.#keepingAlive?.unsubscribe();
    await this.#pulling;
  }

  async #pullThroughOutages(): Promise<void> {
    const { call, stopped } = this.#around;
    try {
      await call(() => this.#advance(), stopped);
    } catch (error) {
      if (!stopped.aborted) this.#failure = { error };
    }
    this.#pulling = undefined;
    this.#wake?.();
  }

  async #advance(): Promise<void> {
    const { stopped, wanted } = this.#around;
    if (this.#mayHaveGap && !stopped.aborted) await this.#lookForGap();
    // A pull that is tried again must not add to what its first attempt brought.
    if (stopped.aborted || this.#arrived.size > 0) return;
    if (this.#catchUp) await this.#catchUpOn(this.#catchUp);
    else if ((await this.#pull({ count: wanted(), bytes: this.#allowance.bytes })) === 0) {
      await this.#lookAround();
    }
  }

  async #lookForGap(): Promise<void> {
    const info = await this.#info();
    const held = this.#catchUp?.takeAll() ?? [];
    this.#catchUp = new CatchUp(info);
    for (const arrival of held) this.#catchUp.hold(arrival);
    this.#mayHaveGap = false;
    this.#review(this.#catchUp, info);
  }

  /** A pull has come back empty. The readers may hold all that they may, or the rest may be gone. */
  async #lookAround(): Promise<void> {
    const { leases, stopped, gaps } = this.#around;
    const [held] = leases;
    if (!(held ?? this.#wasBusy) || stopped.aborted) return;
    const info = await this.#info();
    const { num_pending, num_ack_pending, config } = info;
    this.#wasBusy = false;
    gaps.note(markOf(info));
    if (!held) return;
    this.#isStarved = num_pending > 0 && num_ack_pending >= limit(config.max_ack_pending);
  }

  async #catchUpOn(catchUp: CatchUp): Promise<void> {
    if (catchUp.mustWait) await sleep(REVIEW_MS, this.#around.stopped);
    else {
      const fitting = Math.max(1, Math.floor(this.#allowance.bytes / this.#messageBytes));
      const count = catchUp.isProbing
        ? 1
        : Math.min(this.#around.wanted(), fitting, MOST_CAUGHT_UP);
      const wasDue = catchUp.isDue;
      let old = 0;
      await this.#pull({ count }, (arrival) => {
        if (!catchUp.isNew(arrival)) old++;
        catchUp.hold(arrival);
      });
      // The rest is with readers that are alive.
      if (wasDue && old < count) catchUp.end();
    }
    this.#review(catchUp, await this.#info());
  }

  #review(catchUp: CatchUp, info: ConsumerInfo): void {
    catchUp.review(info, new Set(Array.from(this.#around.leases, ({ sequence }) => sequence)).size);
    for (const arrival of catchUp.release()) this.#arrived.push(arrival);
    if (catchUp.isOver) this.#catchUp = undefined;
  }

  #info(): Promise<ConsumerInfo> {
    return this.#around.link.wait(this.#consumer.info());
  }

  /** Gives how many messages came. */
  async #pull(size: PullSize, take = this.#pass): Promise<number> {
    const { leases, stopped, keepsOrder, gaps } = this.#around;
    const began = steadyTime();
    let [count, bytes] = [0, 0];
    const receive = (message: Msg): void => {
      const arrival = arrivalOf(message);
      bytes += message.data.length + message.subject.length + arrival.ticket.reply.length;
      this.#messageBytes = bytes / ++count;
      leases.hold(arrival.ticket);
      gaps.note(arrival.mark);
      this.#wasBusy = true;
      take(arrival);
    };
    try {
      const pulled = this.#pulls.pull(size, receive, stopped).then(async (end) => {
        if (end === 'tooLarge' && count === 0)
          await this.#pulls.pull({ count: 1 }, receive, stopped);
      });
      lastPulls.set(
        this.#consumer,
        pulled.catch(() => undefined),
      );
      await pulled;
    } catch (error) {
      this.#allowance.noteFailure();
      this.#mayHaveGap = keepsOrder;
      throw error;
    }
    if (count > 0) this.#allowance.note(bytes, steadyTime() - began);
    return count;
  }

  readonly #pass = (arrival: Arrival): void => {
    this.#arrived.push(arrival);
    this.#wake?.();
  };
}
