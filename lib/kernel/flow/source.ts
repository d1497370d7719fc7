import type { Subscriber } from 'rxjs';
import { soon, wallTime } from '../../base/clock.js';
import { OptionError } from '../../base/errors.js';
import { lagGauge, type Lag } from '../meters/lag.js';
import type { Observation } from '../meters/meter.js';
import { Acks } from './acks.js';
import { attemptHook } from './attempt-hook.js';
import { Producer, type ProducerOwner } from './producer.js';
import { ReadTimer } from './read-timer.js';
import { isPromiseLike, Reader } from './reader.js';
import type { Account, Admitted, Enlisted } from '../runs/commits.js';
import { Receipt, Stake } from '../runs/receipt.js';
import type { Member } from '../runs/run.js';
import type { Tracing } from '../runs/tracing.js';
import { Inner } from '../stock/flattening.js';
import { chainFrom } from '../stock/port.js';
import { SourceDrain } from './source-drain.js';
import type { Opening, SourceHooks } from './source-hooks.js';
import { isolated } from '../runs/link.js';
import { StarvationWatch } from './starvation.js';

export type { SourceHooks };

/** A read that has waited this long has found nothing to read. */
const CAUGHT_UP_MS = 100;

/** One subscription of a source: it reads while there is room, and closes after the last `ack`. */
export class Source<T, R = T> implements ProducerOwner, Enlisted<Member> {
  readonly outlet: Producer<R>;
  readonly name: string;
  hooks: Enlisted<Member>['hooks'] = {};
  isAtEnd = false;
  protected account: Account<T> | undefined = undefined;
  readonly #acks: Acks<T>;
  readonly #timer: ReadTimer;
  #open!: () => Opening<T>;
  #opening!: Opening<T>;
  #hasBegun = false;
  #waitingSince = 0;
  #reader = new Reader<T>();
  /**
   * While it is finishing, it takes only the item of the read under way. While it is flushing, it takes
   * no more but has yet to pass on what it holds.
   */
  #state: 'open' | 'finishing' | 'flushing' | 'reopening' | 'ended' | 'closed' = 'open';
  #isLooping = false;
  #isReading = false;
  #isReopening = false;
  #drain: SourceDrain | undefined = undefined;
  #isPaused: boolean;
  #lag: (() => Lag | undefined) | undefined;
  #starvation: StarvationWatch | undefined;

  constructor(subscriber: Subscriber<R>, name: string) {
    this.name = name;
    this.outlet = new Producer(subscriber, this, { name, kind: 'source' });
    this.#acks = new Acks(this.member, this.#fail, this.#onAcked);
    this.#timer = new ReadTimer(this.member);
    this.#isPaused = this.outlet.member.isPaused;
  }

  get member(): Member {
    return this.outlet.member;
  }

  get isCaughtUp(): boolean {
    const isWaiting = this.#isReading && wallTime() - this.#waitingSince >= CAUGHT_UP_MS;
    return isWaiting && !this.member.outage.isOn;
  }

  get isReading(): boolean {
    return this.#isReading;
  }

  get isInner(): boolean {
    return this.#outerReceipts.length > 0;
  }

  /** Those of the values that it reads for, within operators such as `concatMap`. */
  get #outerReceipts(): Receipt[] {
    const ports = [...chainFrom(this.outlet.port)];
    return ports.flatMap((port) => (port instanceof Inner && port.parcel.receipt) || []);
  }

  open(open: () => Opening<T>): void {
    this.#open = open;
    if (!this.#openInput(open())) return;
    // Not within `subscribe`, so that every branch of a `share` is there for the first item.
    this.outlet.pause();
    // A drained source under `repeat()` emits nothing, and would otherwise spin on microtasks.
    if (this.outlet.member.isDraining) this.outlet.yieldIfDue();
    soon(() => {
      if (this.hooks.ack && !this.outlet.isStopped) this.outlet.announceReceipts();
      this.#enlist();
      this.#hasBegun = true;
      this.outlet.waitForRoom();
      this.outlet.resume();
    });
  }

  wake(): void {
    if (this.#isLooping) return;
    if (this.outlet.member.isDraining && this.outlet.hasRoom) this.drain();
    this.#isLooping = true;
    let isOver = false;
    try {
      this.#passOnAdmitted();
      while (this.#mayRead()) {
        this.#read();
        this.#passOnAdmitted();
      }
      if (this.#drain !== undefined && this.#state === 'finishing') {
        if (this.#isReading) this.#drain.awaitRead();
        else this.#state = 'flushing';
      }
      isOver = this.#state === 'flushing' && this.#hasPassedOnAll();
    } catch (error) {
      this.outlet.error(error);
    }
    this.#isLooping = false;
    if (!isOver || this.#state !== 'flushing') return;
    this.stop();
    this.outlet.complete();
  }

  onCommits(): void {
    if (this.#hasBegun) this.#enlist();
  }

  hasBegunToAcknowledge(): boolean {
    return this.#hasBegun && this.hooks.ack !== undefined;
  }

  acknowledge(item: unknown, finished: boolean): void {
    this.#acks.call(item as T, finished);
  }

  settle(item: unknown, finished: boolean): void {
    this.#acks.settle(item as T, finished);
  }

  readAgain(): void {
    if (!this.#takesItems && this.#state !== 'flushing') return;
    this.#starvation?.stop();
    this.isAtEnd = false;
    // What a drain has yet to read would come after a gap.
    this.#state = this.#drain ? 'flushing' : 'reopening';
    if (!this.#drain) this.#reopenIfSettled();
  }

  /** Emits what it holds, since no more will come for now. */
  flushOwn(): void {
    // Only a subclass holds anything.
  }

  /** Whether `take` may be given another item. */
  protected get canTake(): boolean {
    return this.outlet.hasRoom;
  }

  protected take(item: T, receipt: Receipt | undefined, admitted?: Admitted<T>): void;
  protected take(item: T, receipt: Receipt | undefined): void {
    const { counters, run } = this.outlet.member;
    counters.received++;
    if (Array.isArray(item)) counters.moreIn += item.length - 1;
    const { tracing } = run;
    this.outlet.emit(
      item as T & R,
      tracing === undefined ? receipt : this.#traced(tracing, item, receipt),
    );
  }

  #traced(tracing: Tracing, item: T, receipt: Receipt | undefined): Receipt {
    const trace = tracing.traceOf(this.#opening.hooks.traceparent?.(item));
    return Receipt.traced(receipt, [trace ?? tracing.newTrace(this.member.label)]);
  }

  /** For a source that holds what it takes. Emits what is due, or all, and says if nothing is left. */
  protected passOn?(all: boolean): boolean;

  /** For a source whose every opening has its own `close`. */
  protected closeToReopen?(): unknown;

  drain(): void {
    if (this.#state !== 'open' || this.#drain) return;
    const { name, member } = this;
    const finishRead = (): void => {
      this.#state = 'finishing';
      this.wake();
    };
    const cancelRead = (): void => {
      this.#reader.cancel();
    };
    const [endInput, fail] = [this.#endInput.bind(this), this.#fail];
    const drained = { name, member, finishRead, cancelRead, endInput, fail };
    this.#drain = new SourceDrain(drained, this.#opening);
    this.#drain.begin();
  }

  stop(): void {
    this.#starvation?.stop();
    this.#drain?.stop();
    if (this.#state !== 'ended' && this.#state !== 'closed') {
      this.#state = 'ended';
      this.outlet.member.run.awaitClosing(this.outlet.member);
      this.account?.stop();
    }
    this.#closeIfSettled();
  }

  abort(): void {
    this.#closeIfSettled();
  }

  unfinished(): number {
    return this.#acks.pending;
  }

  onPauseChanged(): void {
    this.#isPaused = this.outlet.member.isPaused;
    this.wake();
  }

  observe(): Observation {
    if (this.outlet.isStopped) return { slots: 1 };
    if (this.outlet.isBlocked) return { slots: 1, blocked: 1 };
    const isHeld = this.#acks.pending >= this.#acks.mostPending || this.#starvation?.isStarved;
    return { slots: 1, busy: 1, limited: isHeld ? 1 : 0 };
  }

  detail(): { lag: Lag | undefined } {
    return { lag: this.#state === 'open' ? this.#lag?.() : undefined };
  }

  get #takesItems(): boolean {
    return this.#state === 'open' || this.#state === 'finishing';
  }

  #mayRead(): boolean {
    if (this.#isPaused || this.#isReading || this.#state !== 'open') return false;
    if (this.#acks.pending >= this.#acks.mostPending) return false;
    return this.account === undefined ? this.canTake : this.account.wantsMore(this.canTake);
  }

  #openInput(opening: Opening<T>): boolean {
    const { input, hooks } = (this.#opening = opening);
    const { isEndless, isStarved, lag } = hooks;
    const { run } = this.member;
    this.hooks = hooks as typeof this.hooks;
    this.#acks.use(hooks);
    this.#lag = lag && lagGauge(lag);
    if (isEndless) run.isEndless = true;
    if (hooks.ack) run.acknowledges = true;
    this.#starvation =
      isStarved &&
      new StarvationWatch(() => this.#acks.unsettled > 0 && isStarved(), this.#relieve);
    try {
      this.#reader.open(this.name, input);
      return true;
    } catch (error) {
      // `retry()` would repeat a mistake in the program for ever.
      if (error instanceof OptionError) this.#fail(error);
      this.outlet.error(error);
      return false;
    }
  }

  #enlist(): void {
    const { run, drains } = this.member;
    if (!run.commits || !drains || this.outlet.isStopped) return;
    // Then it is a part of that record's work, which a cut has to wait for.
    if (run.commits.stats && this.#outerReceipts.some(({ stake }) => stake > Stake.none)) return;
    try {
      this.account = run.commits.enlist(this, this.#hasBegun) as Account<T> | undefined;
    } catch (error) {
      this.#fail(error);
    }
  }

  #passOnAdmitted(): void {
    this.passOn?.(false);
    while (this.account !== undefined && this.canTake && !this.#isPaused) {
      const admitted = this.account.next();
      if (!admitted) return;
      this.take(admitted.item, this.#timer.receiptFor(admitted.receipt), admitted);
      this.passOn?.(false);
    }
  }

  #hasPassedOnAll(): boolean {
    if (this.account?.isEmpty === false || this.passOn?.(true) === false) return false;
    return this.account?.mayEnd() ?? true;
  }

  #reopenIfSettled(): void {
    if (this.#acks.pending > 0 || this.#isReopening) return;
    this.#isReopening = true;
    const reader = this.#reader;
    const reopen = (): void => {
      this.#isReopening = false;
      if (this.#state !== 'reopening') return;
      this.#state = 'open';
      if (this.#openInput(this.#open())) this.wake();
    };
    const isReading = this.#isReading;
    [this.#reader, this.#isReading] = [new Reader(), false];
    this.#attempt(async () => {
      await reader.close(isReading);
      await this.closeToReopen?.();
    }, reopen);
  }

  #read(): void {
    const result = this.#timer.read(this.#reader);
    if (isPromiseLike(result)) {
      this.#isReading = true;
      this.#starvation?.start();
      if (this.account === undefined) result.then(this.#onRead, this.#onReadError);
      else this.#awaitUnlessReopened(result);
    } else {
      this.#take(result);
    }
  }

  #awaitUnlessReopened(result: PromiseLike<IteratorResult<T>>): void {
    const reader = this.#reader;
    this.#waitingSince = wallTime();
    result.then(
      (read) => {
        if (reader === this.#reader) this.#onRead(read);
      },
      (error: unknown) => {
        if (reader === this.#reader) this.#onReadError(error);
      },
    );
  }

  readonly #relieve = (): void => {
    isolated(() => {
      this.flushOwn();
      if (this.member.run.flush()) this.member.run.commits?.hurry();
    });
  };

  readonly #onRead = (result: IteratorResult<T>): void => {
    this.#starvation?.stop();
    this.#isReading = false;
    if (!this.#takesItems) return;
    this.#isLooping = true;
    this.#take(result);
    this.#isLooping = false;
    this.wake();
  };

  readonly #onReadError = (error: unknown): void => {
    this.#isReading = false;
    if (!this.#takesItems) return;
    if (this.#drain?.hasCancelled) this.#endInput();
    else this.outlet.error(error);
  };

  #take(result: IteratorResult<T>): void {
    if (result.done) {
      this.isAtEnd = !this.#drain;
      this.#endInput();
    } else if (this.account !== undefined) {
      this.#offer(this.account, result.value);
    } else {
      const receipt = this.#acks.areWanted ? this.#acks.receiptFor(result.value) : undefined;
      this.take(result.value, this.#timer.receiptFor(receipt));
    }
  }

  #offer(account: Account<T>, item: T): void {
    if (this.#acks.areWanted) this.#acks.unsettled++;
    try {
      account.offer(item);
    } catch (error) {
      this.outlet.error(error);
    }
  }

  // Within the loop, as when a handler drains, the item being sent reaches every branch first.
  #endInput(): void {
    this.#drain?.stop();
    this.#state = 'flushing';
    this.wake();
  }

  readonly #onAcked = (): void => {
    if (this.#state === 'open') this.wake();
    else if (this.#state === 'reopening') this.#reopenIfSettled();
    else this.#closeIfSettled();
  };

  #closeIfSettled(): void {
    const { member } = this.outlet;
    if (this.#state !== 'ended' || this.#acks.unsettled > 0) return;
    if (this.#acks.pending > 0 && !member.run.isAborted) return;
    this.#state = 'closed';
    const leave = (): void => {
      member.leave();
    };
    const { close } = this.#opening.hooks;
    this.#attempt(
      () => this.#reader.close(this.#isReading),
      () => {
        this.#attempt(() => close?.(), leave);
      },
    );
  }

  #attempt(hook: () => unknown, then: () => void): void {
    attemptHook(hook, this.#fail, then);
  }

  readonly #fail = (error: unknown): void => {
    this.member.blame(error);
    this.member.run.fail(error);
  };
}
