import type { Observable, Observer, Subscriber, Unsubscribable } from 'rxjs';
import { soon } from '../../base/clock.js';
import { OverflowError } from '../../base/errors.js';
import { Fifo } from '../../base/fifo.js';
import { MOST_ITEMS } from '../../base/options.js';
import { Counters } from '../meters/stats.js';
import { Item } from './item.js';
import { current, isolated, within, type Link, type Receiver, type Sender } from '../runs/link.js';
import { Receipt } from '../runs/receipt.js';
import type { BranchScope, Member } from '../runs/run.js';
import { asFlow, watch } from '../stock/flow.js';
import { hook } from '../stock/hooks.js';
import type { Outlet } from '../stock/port.js';
import { plainSubscriber } from '../stock/rxjs-internals.js';
import { InletPort } from './inlet-port.js';
import { Allowance, type Room } from './room.js';

const MOST_PUSHED_ITEMS = 10_000;

/** The owner of an inlet. It calls `free` as each item leaves its queue. */
export interface Consumer<T> {
  accept(item: Item<T>): void;
  /** Asked first while the queue is empty. A value that it takes needs no `admit`, and no `free` unless it has to wait. */
  takeAtOnce?(value: T, receipt: Receipt | undefined): boolean;
  error(error: unknown): void;
  complete(): void;
  /** Why it cannot take records that a source waits to acknowledge. */
  objection?(): string | undefined;
}

export interface InletSettings {
  readonly member: Member;
  readonly room: Room;
  readonly outlet?: Sender & Outlet;
  /** It takes a stage's input, what a handler returned, a branch's results, or a run's. */
  readonly role: 'stage' | 'inner' | 'branch' | 'end';
  readonly branch?: BranchScope;
}

const canPause = (link: Link | undefined): link is Link => link !== undefined && !link.isFeedback;

/** A stage's subscription to what is upstream. It claims receipts, and pauses producers when full. */
export class Inlet<T> implements Observer<T>, Receiver<T> {
  readonly member: Member;
  readonly outlets = new Set<Sender & Outlet>();
  readonly branch: BranchScope | undefined;
  /** The producers that have had this as their nearest inlet, and how many of them were sinks. */
  readonly feeders = { all: 0, sinks: 0 };
  readonly isInner: boolean;
  readonly isEnd: boolean;
  readonly counters: Counters;
  readonly #consumer: Consumer<T>;
  readonly #allowance: Allowance;
  readonly #mayRunLow: boolean;
  readonly #subscriber: Subscriber<T> = plainSubscriber(this);
  readonly #paused = new Fifo<Link>();
  #size = 0;
  #load = 0;
  /** The load at which a paused sender may go on. */
  #resumeAt = -1;
  #isSubscribing = false;
  #isClosed = false;
  /** How many values wait for the end of a cut. */
  #deferred = 0;
  /** What is left of the items that came during `subscribe`. They do not count as pushed. */
  #backlog = 0;

  constructor(consumer: Consumer<T>, { member, room, outlet, role, branch }: InletSettings) {
    this.#consumer = consumer;
    this.#allowance = new Allowance(room);
    this.#mayRunLow = room.mayRunLow === true;
    this.member = member;
    if (outlet) this.outlets.add(outlet);
    this.branch = branch;
    this.isInner = role === 'inner';
    this.isEnd = role === 'end';
    this.counters = this.isInner || branch ? new Counters() : member.counters;
  }

  get fill(): number {
    return this.#load / this.#allowance.open;
  }

  open(upstream: Observable<T>): void {
    this.#isSubscribing = true;
    const port = hook(new InletPort(this.#subscriber, this));
    // To watch the operators in what each call of a handler returns would be slow.
    if (!this.isInner) {
      watch(port);
      asFlow(upstream);
    }
    within(this, () => upstream.subscribe(this.#subscriber));
    this.#isSubscribing = false;
    this.#backlog = this.#size;
    if (this.member.run.isEndless) this.#allowance.startLow();
  }

  close(): void {
    this.#isClosed = true;
    this.#subscriber.unsubscribe();
    if (this.#paused.size === 0) return;
    // Not at once: a teardown that is under way may be about to stop these senders too.
    soon(() => {
      this.#resumeSenders();
    });
  }

  objection(): string | undefined {
    return this.#consumer.objection?.();
  }

  whenClosed(teardown: Unsubscribable): void {
    this.#subscriber.add(teardown);
  }

  next(value: T): void {
    const { sender, receipt, anchor, isPushing } = current;
    current.sender = current.receipt = current.anchor = undefined;
    try {
      if (sender) {
        sender.handOver(this, value, receipt?.claim());
      } else {
        current.isPushing ||= !this.#isSubscribing;
        const accept = (): void => {
          this.accept(value, receipt?.claim() ?? this.#timingReceipt(), undefined);
        };
        if (this.#isSubscribing) accept();
        else this.member.run.inOwnContext(accept);
      }
    } finally {
      current.sender = sender;
      current.receipt = receipt;
      current.anchor = anchor;
      current.isPushing = isPushing;
    }
  }

  error(error: unknown): void {
    this.member.blame(error, !this.isInner);
    isolated(() => {
      this.close();
      this.#consumer.error(error);
    });
  }

  complete(): void {
    if (this.#deferred > 0) {
      this.member.run.commits?.admit((receipt) => {
        receipt.release();
        if (!this.#isClosed) this.complete();
      }, true);
      return;
    }
    isolated(() => {
      this.close();
      this.#consumer.complete();
    });
  }

  accept(value: T, receipt: Receipt | undefined, link: Link | undefined): void {
    if (receipt === undefined && this.member.run.commits !== undefined && this.#isCounted) {
      this.#acceptCounted(value, link);
      return;
    }
    if (this.isFull && this.#overflows(canPause(link))) {
      receipt?.abandon();
      return;
    }
    this.counters.received++;
    if (Array.isArray(value)) this.counters.moreIn += value.length - 1;
    if (this.#size > 0 || this.#consumer.takeAtOnce?.(value, receipt) !== true) {
      this.#consumer.accept(this.admit(value, receipt));
    }
    this.pauseIfFull(link);
  }

  /** A cut has to know of every value that is under way, and holds back those that come during it. */
  #acceptCounted(value: T, link: Link | undefined): void {
    if (this.#deferred > 0 && this.#overflows(canPause(link))) return;
    this.#deferred++;
    // Such as an empty buffer of `bufferTime`.
    const isEmpty = Array.isArray(value) && value.length === 0;
    this.member.run.commits?.admit((receipt) => {
      this.#deferred--;
      if (this.#isClosed) receipt.release();
      else this.accept(value, receipt, link);
    }, isEmpty);
  }

  get #isCounted(): boolean {
    return !this.isEnd && this.counters === this.member.counters && this.member.drains;
  }

  pauseIfFull(link: Link | undefined): void {
    if (this.isFull && canPause(link)) this.#pause(link);
  }

  /** Makes an item that takes up room until it is freed. */
  admit(value: T, receipt: Receipt | undefined): Item<T> {
    const item = new Item(value, receipt, 0);
    this.makeRoomFor(item);
    return item;
  }

  makeRoomFor(item: Item<T>): void {
    this.#load += item.weight = this.#allowance.weightOf(item.value);
    this.#size++;
    this.counters.queued++;
  }

  free(item: Item<T>): void {
    this.#load -= item.weight;
    this.#allowance.free(item.weight);
    this.counters.queued--;
    if (--this.#size < this.#backlog) this.#backlog--;
    if (this.#load <= this.#resumeAt && !this.#subscriber.closed) this.#resumeSenders();
  }

  get isFull(): boolean {
    return this.#load >= this.#allowance.open;
  }

  get hasPausedSenders(): boolean {
    return this.#paused.size > 0;
  }

  /** The stage could start other items than those that wait. */
  widen(): void {
    this.#allowance.widen();
    this.refill();
  }

  /** Takes what it has room for now, without waiting to run low. */
  refill(): void {
    if (!this.#subscriber.closed) this.#resumeSenders();
  }

  /** The values of a stock source are timed from the first stage that they reach. */
  #timingReceipt(): Receipt | undefined {
    const { member } = this;
    const isFirst = this.feeders.all === 0 && this.counters === member.counters && member.drains;
    if (!isFirst || member.run.commits) return undefined;
    const { watch, tracing } = member.run;
    const receipt = watch.follow(undefined);
    return tracing && !this.isEnd ? Receipt.traced(receipt, [tracing.newTrace('source')]) : receipt;
  }

  #pause(link: Link): void {
    if (link.isPaused || this.#subscriber.closed) return;
    const { open } = this.#allowance;
    const resumeAt = link.sender.isSource && this.#mayRunLow ? open >> 1 : open - 1;
    this.#allowance.wasFull = true;
    this.#resumeAt = Math.max(this.#resumeAt, resumeAt);
    link.isPaused = true;
    link.sender.pause();
    this.#paused.push(link);
  }

  // One at a time and in turn, so that many producers neither overfill the inlet nor starve.
  #resumeSenders(): void {
    while (!this.isFull || this.#subscriber.closed) {
      const link = this.#paused.shift();
      if (this.#paused.size === 0) this.#resumeAt = -1;
      if (link === undefined) return;
      link.isPaused = false;
      link.sender.resume();
    }
  }

  #overflows(isPausable: boolean): boolean {
    const isBurst = isPausable || this.#isSubscribing;
    const limit = isBurst ? MOST_ITEMS : MOST_PUSHED_ITEMS;
    if (this.#size + this.#deferred - (isBurst ? 0 : this.#backlog) < limit) return false;
    this.member.run.fail(
      new OverflowError(
        `${this.member.name ?? 'A stage'} holds ${limit.toLocaleString('en')} items from a source ` +
          'that cannot be paused. Read the source with pull(), or put a queue() first, with a ' +
          'larger capacity or an overflow that drops.',
      ),
    );
    return true;
  }
}
