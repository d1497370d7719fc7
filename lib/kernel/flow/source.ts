import type { Observable, Subscriber } from 'rxjs';
import { after, soon, steadyTime, wallTime, type Timer } from '../../base/clock.js';
import { OptionError } from '../../base/errors.js';
import { lagGauge, type Lag } from '../meters/lag.js';
import type { Observation } from '../meters/meter.js';
import { Flow } from '../stock/flow.js';
import { Producer, type ProducerOwner } from './producer.js';
import { isPromiseLike, Reader, type SourceInput } from './reader.js';
import type { Account, Admitted, Enlisted } from '../runs/commits.js';
import { Receipt, Stake } from '../runs/receipt.js';
import type { Member } from '../runs/run.js';
import type { Tracing } from '../runs/tracing.js';
import { Inner } from '../stock/flattening.js';
import { chainFrom } from '../stock/port.js';
import type { Opening, SourceHooks } from './source-hooks.js';
import { isolated } from '../runs/link.js';
import { StarvationWatch } from './starvation.js';

export type { SourceHooks };

/** A read that has waited this long has found nothing to read. */
const CAUGHT_UP_MS = 100;
/** How long a drain waits for a read whose item would not come again. An idle one may never end. */
const LAST_READ_MS = 250;

// A literal has one shape for all sources, which keeps the loop fast. A spread has not.
function withDefaults<T>(hooks: SourceHooks<T>) {
  const { ack, nack, maxPendingAcks = 1000, onDrain, close, traceparent } = hooks;
  return { ack, nack, maxPendingAcks, onDrain, close, traceparent };
}

/** One subscription of a source: it reads while there is room, and closes after the last `ack`. */
export class Source<T, R = T> implements ProducerOwner, Enlisted<Member> {
  readonly outlet: Producer<R>;
  readonly name: string;
  hooks: Enlisted<Member>['hooks'] = {};
  isAtEnd = false;
  protected account: Account<T> | undefined = undefined;
  #open!: () => Opening<T>;
  #hasBegun = false;
  #waitingSince = 0;
  #options = withDefaults<T>({});
  #reader = new Reader<T>();
  /** While it is flushing, it reads no more but has yet to pass on what it holds. */
  #state: 'open' | 'flushing' | 'reopening' | 'ended' | 'closed' = 'open';
  #isLooping = false;
  #isReading = false;
  #isDraining = false;
  #isReopening = false;
  #mayConsume = false;
  /** Set while a drain waits for the read that is under way. */
  #lastRead: Timer | undefined = undefined;
  #isPaused: boolean;
  /** If the read under way is timed, how many reads it stands for. */
  #weight = 0;
  #readAt = 0;
  #lag: (() => Lag | undefined) | undefined;
  #starvation: StarvationWatch | undefined;
  #unsettled = 0;
  #pendingAcks = 0;

  constructor(subscriber: Subscriber<R>, name: string) {
    this.name = name;
    this.outlet = new Producer(subscriber, this, { name, kind: 'source' });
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
    const { ack, nack } = this.#options;
    if (ack === undefined) return;
    this.#unsettled--;
    this.#pendingAcks++;
    this.#attempt(() => (finished ? ack(item as T) : nack?.(item as T)), this.#onAcked);
  }

  settle(item: unknown, finished: boolean): void {
    const { run, drains } = this.member;
    if (finished && drains && this.#options.ack) run.afterCommit(this.acknowledge.bind(this, item));
    else this.acknowledge(item, finished);
  }

  readAgain(): void {
    if (this.#state !== 'open' && this.#state !== 'flushing') return;
    this.#starvation?.stop();
    this.isAtEnd = false;
    // What a drain has yet to read would come after a gap.
    this.#state = this.#isDraining ? 'flushing' : 'reopening';
    if (!this.#isDraining) this.#reopenIfSettled();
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
    const trace = tracing.traceOf(this.#options.traceparent?.(item));
    return Receipt.traced(receipt, [trace ?? tracing.newTrace(this.member.label)]);
  }

  /** For a source that holds what it takes. Emits what is due, or all, and says if nothing is left. */
  protected passOn?(all: boolean): boolean;

  /** For a source whose every opening has its own `close`. */
  protected closeToReopen?(): unknown;

  drain(): void {
    if (this.#state !== 'open' || this.#isDraining) return;
    this.#isDraining = true;
    const { onDrain } = this.#options;
    if (onDrain) this.#attempt(onDrain, () => undefined);
    else if (!this.#mayConsume || !this.#isReading) this.#endInput();
    else this.#lastRead = after(LAST_READ_MS, this.#endInput.bind(this));
  }

  stop(): void {
    this.#starvation?.stop();
    this.#forgetLastRead();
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
    return this.#pendingAcks;
  }

  onPauseChanged(): void {
    this.#isPaused = this.outlet.member.isPaused;
    this.wake();
  }

  observe(): Observation {
    if (this.outlet.isStopped) return { slots: 1 };
    if (this.outlet.isBlocked) return { slots: 1, blocked: 1 };
    const isHeld = this.#pendingAcks >= this.#options.maxPendingAcks || this.#starvation?.isStarved;
    return { slots: 1, busy: 1, limited: isHeld ? 1 : 0 };
  }

  detail(): { lag: Lag | undefined } {
    return { lag: this.#state === 'open' ? this.#lag?.() : undefined };
  }

  #mayRead(): boolean {
    if (this.#isPaused || this.#isReading || this.#state !== 'open') return false;
    if (this.#pendingAcks >= this.#options.maxPendingAcks) return false;
    return this.account === undefined ? this.canTake : this.account.wantsMore(this.canTake);
  }

  #openInput({ input, hooks, mayConsume = false }: Opening<T>): boolean {
    const { isEndless, isStarved, lag } = hooks;
    const { run } = this.member;
    this.hooks = hooks as typeof this.hooks;
    this.#options = withDefaults(hooks);
    this.#mayConsume = mayConsume;
    this.#lag = lag && lagGauge(lag);
    if (isEndless) run.isEndless = true;
    if (hooks.ack) run.acknowledges = true;
    this.#starvation =
      isStarved && new StarvationWatch(() => this.#unsettled > 0 && isStarved(), this.#relieve);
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
      this.take(admitted.item, this.#timed(admitted.receipt), admitted);
      this.passOn?.(false);
    }
  }

  #hasPassedOnAll(): boolean {
    if (this.account?.isEmpty === false || this.passOn?.(true) === false) return false;
    return this.account?.mayEnd() ?? true;
  }

  #reopenIfSettled(): void {
    if (this.#pendingAcks > 0 || this.#isReopening) return;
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
    this.#weight = this.outlet.member.meter.sample();
    const result = this.#weight > 0 ? this.#readTimed() : this.#reader.read();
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

  #readTimed(): ReturnType<Reader<T>['read']> {
    this.#readAt = steadyTime();
    const result = this.#reader.read();
    this.outlet.member.meter.noteCall(this.#readAt, this.#weight);
    return result;
  }

  #timed(receipt: Receipt | undefined): Receipt | undefined {
    const { meter, drains, run } = this.outlet.member;
    const weight = this.#weight;
    if (weight === 0) return receipt;
    this.#weight = 0;
    meter.charge('cpu');
    meter.current.latency.add(steadyTime() - this.#readAt, weight);
    return drains ? run.watch.follow(receipt, weight) : receipt;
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
    if (this.#state !== 'open') {
      if (this.#mayConsume && this.#isDraining && !result.done) this.#tellOfLateRead();
      return;
    }
    this.#isLooping = true;
    this.#take(result);
    this.#isLooping = false;
    if (this.#lastRead === undefined) this.wake();
    else this.#endInput();
  };

  #tellOfLateRead(): void {
    this.member.run.log.warn(
      `${this.name} read an item after the drain had stopped waiting for it, and discarded it. ` +
        'To keep such an item, give the source an ack, or an onDrain that ends its input.',
    );
  }

  #forgetLastRead(): void {
    this.#lastRead?.unsubscribe();
    this.#lastRead = undefined;
  }

  readonly #onReadError = (error: unknown): void => {
    this.#isReading = false;
    if (this.#state === 'open') this.outlet.error(error);
  };

  #take(result: IteratorResult<T>): void {
    if (result.done) {
      this.isAtEnd = !this.#isDraining;
      this.#endInput();
    } else if (this.account !== undefined) {
      this.#offer(this.account, result.value);
    } else {
      const receipt = this.#options.ack === undefined ? undefined : this.#receiptFor(result.value);
      this.take(result.value, this.#weight > 0 ? this.#timed(receipt) : receipt);
    }
  }

  #offer(account: Account<T>, item: T): void {
    if (this.#options.ack !== undefined) this.#unsettled++;
    try {
      account.offer(item);
    } catch (error) {
      this.outlet.error(error);
    }
  }

  // Within the loop, as when a handler drains, the item being sent reaches every branch first.
  #endInput(): void {
    this.#forgetLastRead();
    this.#state = 'flushing';
    this.wake();
  }

  #receiptFor(item: T): Receipt {
    this.#unsettled++;
    return new Receipt((finished) => {
      this.settle(item, finished);
    });
  }

  readonly #onAcked = (): void => {
    this.#pendingAcks--;
    if (this.#state === 'open') this.wake();
    else if (this.#state === 'reopening') this.#reopenIfSettled();
    else this.#closeIfSettled();
  };

  #closeIfSettled(): void {
    const { member } = this.outlet;
    if (this.#state !== 'ended' || this.#unsettled > 0) return;
    if (this.#pendingAcks > 0 && !member.run.isAborted) return;
    this.#state = 'closed';
    const leave = (): void => {
      member.leave();
    };
    this.#attempt(
      () => this.#reader.close(this.#isReading),
      () => {
        this.#attempt(() => this.#options.close?.(), leave);
      },
    );
  }

  /** Calls `then` when `action` is over, at once unless it is asynchronous. A failure fails the run. */
  #attempt(action: () => unknown, then: () => void): void {
    try {
      const result = action();
      if (isPromiseLike(result)) {
        void Promise.resolve(result).catch(this.#fail).then(then);
        return;
      }
    } catch (error) {
      this.#fail(error);
    }
    then();
  }

  readonly #fail = (error: unknown): void => {
    this.member.blame(error);
    this.member.run.fail(error);
  };
}

/** A source without option checks. */
export function createSource<T>(
  name: string,
  input: SourceInput<T>,
  hooks: Opening<T>['hooks'] = {},
  { mayConsume }: Pick<Opening<T>, 'mayConsume'> = {},
): Observable<T> {
  return new Flow<T>((subscriber) => {
    if (subscriber.closed) return;
    const source = new Source<T>(subscriber, name);
    subscriber.add(source.outlet.stop);
    source.open(() => ({ input, hooks, mayConsume }));
  });
}
