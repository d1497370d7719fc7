import { Subscription, type Subscriber } from 'rxjs';
import type { Counters, StageStats } from '../meters/stats.js';
import type { WatchHooks } from '../meters/watched.js';
import { unclaimedRecord, warnOfPileUp } from './diagnostics.js';
import { downstreamOf, type Downstream } from './downstream.js';
import type { Inlet } from './inlet.js';
import {
  current,
  isolated,
  Link,
  within,
  type DroppingEvent,
  type Receiver,
  type Sender,
} from '../runs/link.js';
import type { Receipt } from '../runs/receipt.js';
import { Member, type MemberHooks } from '../runs/run.js';

const PILE_UP = 10_000;

/** The source or stage that a producer emits for. */
export interface ProducerOwner extends Omit<MemberHooks, 'report'>, WatchHooks {
  /** There is room downstream again. */
  wake(): void;
  /** Nothing more will be emitted. Called once. */
  stop(): void;
}

export interface ProducerSettings {
  /** Without one, the source or stage does not show in `stats()`. */
  readonly name: string | undefined;
  /** What a sink emits is stored already, so it is finished unless another stage follows. */
  readonly kind?: StageStats['kind'];
}

/** The output of a source or stage. It emits while there is room, and settles each receipt. */
export class Producer<T> implements Sender {
  readonly member: Member;
  readonly #counters: Counters;
  readonly isSource: boolean;
  readonly links = new Map<Receiver<never>, Link>();
  readonly #subscriber: Subscriber<T>;
  readonly #owner: ProducerOwner;
  readonly #downstream: Downstream<T>;
  readonly #nearest: Link | undefined;
  readonly #adjacent: Inlet<T> | undefined;
  #stepsToLook: number;
  #isLastSink = false;
  #pauses = 0;
  #isStopped = false;
  #hasWarned = false;
  /** How often a value has reached an inlet through stock operators. */
  #arrivals = 0;
  /** These three are about the value being sent. */
  #receipt: Receipt | undefined = undefined;
  #dropping: DroppingEvent | undefined = undefined;
  /** A part of it came out of `dropping`, and no later `dropping` answered for that part. */
  #hasEscaped = false;

  constructor(subscriber: Subscriber<T>, owner: ProducerOwner, settings: ProducerSettings) {
    const downstream = downstreamOf(subscriber);
    this.#subscriber = subscriber;
    this.#owner = owner;
    this.#downstream = downstream;
    const { name, kind = 'stage' } = settings;
    this.isSource = kind === 'source';
    if (downstream.inlet) downstream.inlet.feeders.all++;
    if (kind === 'sink') this.markAsSink();
    const hooks: MemberHooks = {
      drain: () => owner.drain?.(),
      abort: () => owner.abort?.(),
      onPauseChanged: () => owner.onPauseChanged?.(),
      unfinished: () => owner.unfinished?.() ?? 0,
      report: (error) => {
        if (!downstream.inlet) downstream.last.error(error);
      },
    };
    this.member = new Member(name, downstream.anchor, hooks, { kind, hooks: owner });
    this.#counters = this.member.counters;
    this.#stepsToLook = this.member.run.turn.stride;
    this.#adjacent = downstream.isDirect ? downstream.inlet : undefined;
    this.#nearest = downstream.inlet && this.#linkTo(downstream.inlet);
  }

  get hasRoom(): boolean {
    return this.#pauses === 0;
  }

  /** It waits for room downstream, and not merely for its turn on the event loop. */
  get isBlocked(): boolean {
    for (const link of this.links.values()) if (link.isPaused) return true;
    return this.member.isPaused;
  }

  get isStopped(): boolean {
    return this.#isStopped;
  }

  markAsSink(): void {
    const { inlet } = this.#downstream;
    this.#isLastSink = inlet?.isEnd ?? true;
    if (inlet) inlet.feeders.sinks++;
  }

  /** Passes on a value, and with it one claim on its receipt. */
  emit(value: T, receipt: Receipt | undefined): void {
    if (this.#isStopped) {
      receipt?.abandon();
      return;
    }
    this.#counters.emitted++;
    // On the path of every record, V8 compares with `undefined` faster than it tests for truth.
    if (this.#adjacent === undefined) this.#send(value, receipt);
    else this.#adjacent.accept(value, receipt, this.#nearest);
    this.shareEventLoop();
  }

  /** Counts a step of work, and now and then lets timers and I/O have their turn. */
  shareEventLoop(): void {
    if (--this.#stepsToLook <= 0) this.yieldIfDue();
  }

  yieldIfDue(): void {
    if (this.#isStopped) return;
    const { turn } = this.member.run;
    const isOver = turn.isOver(this.isSource);
    const { meter } = this.member;
    // While the profiler is on, each value sent is a lap.
    this.#stepsToLook = meter.profiler.isOn ? 1 : turn.stride;
    const next = this.#downstream.inlet?.member;
    if (next?.name === undefined || this.#adjacent) meter.charge('cpu');
    else next.meter.charge('cpuBefore');
    if (!isOver || current.isPushing) return;
    this.pause();
    turn.onNext(() => {
      this.resume();
    });
  }

  complete(): void {
    const complete = (): void => {
      within(undefined, this.member.anchor, () => {
        this.#subscriber.complete();
      });
    };
    // With no run handle to wait for the last acknowledgements, the completion does.
    if (this.#downstream.isLast && this.#arrivals === 0) this.member.run.whenClosed(complete);
    else complete();
  }

  error(error: unknown): void {
    // Stop first: `retry` subscribes again at once, and must not meet the old handlers.
    this.stop();
    within(undefined, this.member.anchor, () => {
      this.#subscriber.error(error);
    });
  }

  /** The teardown of the subscription. */
  readonly stop = (): void => {
    if (this.#isStopped) return;
    this.#isStopped = true;
    this.pause();
    isolated(() => {
      this.#owner.stop();
    });
  };

  pause(): void {
    this.#pauses++;
  }

  resume(): void {
    if (--this.#pauses === 0) this.#owner.wake();
  }

  handOver<V>(inlet: Receiver<V>, value: V): void {
    // After an error or `take`, what `catchError` or `concat` sends next is not this value.
    const receipt = this.#subscriber.closed ? undefined : this.#receipt?.claim();
    if (!this.#subscriber.closed) this.#arrivals++;
    const { run } = this.member;
    if (run !== inlet.member.run && !run.onFailure && !this.#downstream.inlet) {
      inlet.member.run.adopt(run, inlet);
    }
    inlet.accept(value, receipt, this.links.get(inlet) ?? this.#linkTo(inlet));
  }

  noteDropping(event: DroppingEvent): void {
    if (event === 'returned') this.#hasEscaped ||= this.#dropping === 'passed';
    else this.#dropping = event;
  }

  #send(value: T, receipt: Receipt | undefined): void {
    const arrivals = this.#arrivals;
    const outerSender = current.sender;
    this.#receipt = receipt;
    this.#dropping = undefined;
    this.#hasEscaped = false;
    current.sender = this;
    try {
      this.#subscriber.next(value);
    } finally {
      current.sender = outerSender;
      this.#receipt = undefined;
    }
    this.#settle(receipt, this.#arrivals > arrivals);
  }

  #settle(receipt: Receipt | undefined, hasArrived: boolean): void {
    const { mayHold, maySplit, inlet } = this.#downstream;
    if (this.#isLastSink) {
      receipt?.release();
    } else if (this.#subscriber.closed) {
      // `take` may cut short an operator that sends a value in parts, as `mergeAll` does.
      const isWhole = !maySplit || (!mayHold && this.#dropping === 'completed');
      if (hasArrived && isWhole) receipt?.release();
      else receipt?.abandon();
    } else if (hasArrived || !mayHold || (this.#dropping === 'entered' && !this.#hasEscaped)) {
      receipt?.release();
    } else if (receipt && !receipt.isForTiming) {
      const next = inlet && (inlet.member.name ?? 'the end of the pipeline');
      this.member.run.fail(unclaimedRecord(this.member.name ?? 'the source', next));
      receipt.abandon();
    } else {
      receipt?.abandon();
      this.#watchForPileUp();
    }
  }

  #watchForPileUp(): void {
    const { inlet } = this.#downstream;
    if (this.#hasWarned || !inlet) return;
    const { received } = inlet.counters;
    const missing = this.member.counters.emitted - received;
    if (missing < PILE_UP || missing < received) return;
    // An operator that gathers or filters answers within `next`. One that queues answers later.
    const answersLate = received > this.#arrivals || (received === 0 && !inlet.isEnd);
    if (!answersLate) return;
    this.#hasWarned = true;
    warnOfPileUp(this.member.name ?? 'the source', inlet.member.name ?? 'the run', missing);
  }

  #linkTo(inlet: Receiver<never>): Link {
    const link = new Link(this, inlet);
    const unlink = new Subscription(() => this.links.delete(inlet));
    this.links.set(inlet, link);
    inlet.whenClosed(unlink);
    this.#subscriber.add(unlink);
    return link;
  }
}
