import { Subscription, type Subscriber } from 'rxjs';
import { soon } from '../../base/clock.js';
import type { Counters, StageStats } from '../meters/stats.js';
import type { WatchHooks } from '../meters/watched.js';
import {
  current,
  isolated,
  Link,
  within,
  type Holdup,
  type Origin,
  type Receiver,
  type Sender,
} from '../runs/link.js';
import type { Receipt } from '../runs/receipt.js';
import { Member, type MemberHooks, type Run } from '../runs/run.js';
import { afterStage, NO_CARGO, type StageEffect } from '../stock/cargo.js';
import { Holder } from '../stock/holder.js';
import { Keeper } from '../stock/keeper.js';
import { carry, stretchFrom, type Outlet, type Port } from '../stock/port.js';
import { Unknown } from '../stock/unknown.js';
import { downstreamOf, type Downstream } from './downstream.js';
import type { Inlet } from './inlet.js';

/** Groups may be many, and a source may be made for each record. */
const MOST_PORTS_ASKED = 100;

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
  /** It emits no receipts. */
  readonly endsReceipts?: boolean;
}

/** The output of a source or stage. It emits while there is room, and settles each receipt. */
export class Producer<T> implements Sender, Origin, Outlet {
  readonly member: Member;
  readonly #counters: Counters;
  readonly isSource: boolean;
  readonly port: Port;
  effect: StageEffect;
  readonly links = new Map<Receiver<never>, Link>();
  readonly #subscriber: Subscriber<T>;
  readonly #owner: ProducerOwner;
  readonly #downstream: Downstream<T>;
  readonly #nearest: Link | undefined;
  readonly #adjacent: Inlet<T> | undefined;
  #stepsToLook: number;
  /** As far as can be seen, neither a stage nor a run handle follows. */
  readonly #isLast: boolean;
  /** The stock operators that have paused it. */
  readonly #holdups = new Set<Holdup>();
  #pauses = 0;
  #isStopped = false;
  /** How often a value has reached an inlet through stock operators. */
  #arrivals = 0;

  constructor(subscriber: Subscriber<T>, owner: ProducerOwner, settings: ProducerSettings) {
    const downstream = downstreamOf(subscriber);
    this.#subscriber = subscriber;
    this.#owner = owner;
    this.#downstream = downstream;
    const { name, kind = 'stage' } = settings;
    this.isSource = kind === 'source';
    this.port = downstream.port;
    this.effect = settings.endsReceipts ? 'ends' : 'passes';
    this.#isLast = !downstream.inlet && !current.anchor;
    if (downstream.inlet) downstream.inlet.feeders.all++;
    if (kind === 'sink') this.markAsSink();
    const hooks: MemberHooks = {
      drain: () => {
        owner.drain?.();
        for (const holdup of [...this.#holdups]) holdup.onDrain();
      },
      abort: () => owner.abort?.(),
      setsPace: () => owner.setsPace?.() ?? false,
      onCommits: () => owner.onCommits?.(),
      hasBegunToAcknowledge: () => owner.hasBegunToAcknowledge?.() ?? false,
      giveBack: () => owner.giveBack?.(),
      flush: () => owner.flush?.(),
      onPauseChanged: () => owner.onPauseChanged?.(),
      unfinished: () => owner.unfinished?.() ?? 0,
      report: (error) => {
        if (!downstream.inlet) downstream.last.subscriber.error(error);
      },
    };
    this.member = new Member(name, downstream.anchor, hooks, { kind, hooks: owner });
    this.#counters = this.member.counters;
    this.#stepsToLook = this.member.run.turn.stride;
    this.#adjacent = downstream.port === downstream.last ? downstream.inlet : undefined;
    this.#nearest = downstream.inlet && this.#linkTo(downstream.inlet);
    if (!this.#adjacent) this.port.expect({ ...NO_CARGO, hasSenders: true });
    if (!this.isSource) this.waitForRoom();
  }

  /**
   * Before the first value. What is full pauses only the senders of the values that reach it.
   * Behind an operator that delays them, those may have ended, as each does under `repeat`.
   */
  waitForRoom(): void {
    if (this.#adjacent || this.#isStopped) return;
    for (const port of stretchFrom(this.port, MOST_PORTS_ASKED)) port.admitSender?.(this);
  }

  get hasRoom(): boolean {
    return this.#pauses === 0;
  }

  /** It waits for room downstream, and not merely for its turn on the event loop. */
  get isBlocked(): boolean {
    for (const link of this.links.values()) if (link.isPaused) return true;
    return this.#holdups.size > 0 || this.member.isPaused;
  }

  get isStopped(): boolean {
    return this.#isStopped;
  }

  markAsSink(): void {
    const { inlet } = this.#downstream;
    this.effect = 'stores';
    this.port.expect(afterStage(NO_CARGO, 'stores'));
    if (inlet) inlet.feeders.sinks++;
  }

  /** Tells all that is downstream of receipts to come. An operator that cannot carry them fails the run. */
  announceReceipts(): void {
    this.port.expect({ ...NO_CARGO, hasReceipts: true, isUnstored: true });
  }

  /** Passes on a value, and with it one claim on its receipt. */
  emit(value: T, receipt: Receipt | undefined): void {
    if (this.#isStopped) {
      receipt?.abandon();
      return;
    }
    this.#counters.emitted++;
    if (Array.isArray(value)) this.#counters.moreOut += value.length - 1;
    // On the path of every record, V8 compares with `undefined` faster than it tests for truth.
    if (this.#adjacent === undefined) carry(this.port, 'receive', { value, sender: this, receipt });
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
      within(this.member.anchor, () => {
        this.#subscriber.complete();
      });
    };
    // With no run handle to wait for the last acknowledgements, the completion does.
    const { run } = this.member;
    const ports = this.#isLast && this.#arrivals === 0 ? [...stretchFrom(this.port)] : [];
    if (ports.length > 0 && !ports.some((port) => mayHoldReceipts(port, run))) {
      run.whenFinished(complete);
      return;
    }
    // An operator that holds receipts needs the completion to flush them, so the subscriber waits.
    for (const port of ports) if (port instanceof Unknown && !port.output) port.completeAfter(run);
    complete();
  }

  error(error: unknown): void {
    this.member.blame(error);
    // Stop first: `retry` subscribes again at once, and must not meet the old handlers.
    this.stop();
    within(this.member.anchor, () => {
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
    // An operator that is emitting can take no value: `bufferTime` has no buffer open just then.
    if (current.depth > 0 && this.#adjacent === undefined) soon(this.#goOn);
    else this.#goOn();
  }

  readonly #goOn = (): void => {
    if (--this.#pauses === 0) this.#owner.wake();
  };

  holdUp(by: Holdup): void {
    // What it feeds may need this producer's own stage to go on.
    if (this.#holdups.has(by) || this.#nearest?.isFeedback) return;
    this.#holdups.add(by);
    this.pause();
  }

  goOn(by: Holdup): void {
    if (!this.#holdups.delete(by)) return;
    isolated(() => {
      this.resume();
    });
  }

  handOver<V>(inlet: Receiver<V>, value: V, receipt: Receipt | undefined): void {
    this.#arrivals++;
    const { run } = this.member;
    if (run !== inlet.member.run && !run.onFailure && !this.#downstream.inlet) {
      inlet.member.run.adopt(run, inlet);
    }
    inlet.accept(value, receipt, this.links.get(inlet) ?? this.#linkTo(inlet));
  }

  waitFor(inlet: Receiver<never>): void {
    if (!this.#isStopped) inlet.pauseIfFull(this.links.get(inlet) ?? this.#linkTo(inlet));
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

function mayHoldReceipts(port: Port, { commits }: Run): boolean {
  const hasReceipts = port.cargo.hasReceipts || commits?.stats !== undefined;
  return port instanceof Keeper && hasReceipts && !(port instanceof Holder && port.isSpare);
}
