import type { Observable, Subscriber } from 'rxjs';
import { soon, steadyTime } from '../../base/clock.js';
import { OptionError } from '../../base/errors.js';
import { lagGauge } from '../meters/lag.js';
import type { Observation } from '../meters/meter.js';
import { Flow } from '../stock/flow.js';
import { Producer, type ProducerOwner } from './producer.js';
import { isPromiseLike, Reader, type SourceInput } from './reader.js';
import { Receipt } from '../runs/receipt.js';
import { isolated } from '../runs/link.js';
import { StarvationWatch } from './starvation.js';

/** How a source deals with its system, beside reading. */
export interface SourceHooks<T> {
  /** Called once for each item whose work is done. The run awaits it, and fails if it fails. */
  readonly ack?: (item: T) => unknown;
  /** Called once for each item that will never be acknowledged, as after a failure. Needs `ack`. */
  readonly nack?: (item: T) => unknown;
  /** Reading pauses while this many calls of `ack` are under way. 1,000 by default. */
  readonly maxPendingAcks?: number;
  /**
   * For an input that must hand over what it has already fetched. A drain then calls this and reads
   * on until the input ends. Without it, a drain stops reading at once.
   */
  readonly onDrain?: () => unknown;
  /** The input never ends by itself, so the run's sinks wait out an outage of any length. */
  readonly isEndless?: boolean;
  /**
   * Whether the system sends no more until something is acknowledged. It is asked while a read waits,
   * often at first. If so, the run's partial batches, buffers and files are flushed.
   */
  readonly isStarved?: () => PromiseLike<boolean> | boolean;
  /** How many records the system has yet to deliver. Asked once a second while stats are read. */
  readonly lag?: () => PromiseLike<number | undefined> | number | undefined;
  /** Called once, after the last acknowledgement or on abort, and awaited. */
  readonly close?: () => unknown;
}

// A literal has one shape for all sources, which keeps the loop fast. A spread has not.
function withDefaults<T>({ ack, nack, maxPendingAcks = 1000, onDrain, close }: SourceHooks<T>) {
  return { ack, nack, maxPendingAcks, onDrain, close };
}

/** One subscription of a source: it reads while there is room, and closes after the last `ack`. */
export class Source<T, R = T> implements ProducerOwner {
  readonly outlet: Producer<R>;
  readonly #name: string;
  #options = withDefaults<T>({});
  readonly #reader = new Reader<T>();
  /** While it is flushing, it reads no more but has yet to pass on what it holds. */
  #state: 'open' | 'flushing' | 'ended' | 'closed' = 'open';
  #isLooping = false;
  #isReading = false;
  #isDraining = false;
  #isPaused: boolean;
  /** If the read under way is timed, how many reads it stands for. */
  #weight = 0;
  #readAt = 0;
  #lag: (() => number | undefined) | undefined;
  #starvation: StarvationWatch | undefined;
  #unsettled = 0;
  #pendingAcks = 0;

  constructor(subscriber: Subscriber<R>, name: string) {
    this.#name = name;
    this.outlet = new Producer(subscriber, this, { name, kind: 'source' });
    this.#isPaused = this.outlet.member.isPaused;
  }

  open(input: SourceInput<T>, options: SourceHooks<T>): void {
    this.#options = withDefaults(options);
    this.#lag = options.lag && lagGauge(options.lag);
    const { isEndless, isStarved } = options;
    if (isEndless) this.outlet.member.run.isEndless = true;
    if (options.ack) this.outlet.member.run.acknowledges = true;
    this.#starvation =
      isStarved && new StarvationWatch(() => this.#unsettled > 0 && isStarved(), this.#relieve);
    try {
      this.#reader.open(this.#name, input);
    } catch (error) {
      // `retry()` would repeat a mistake in the program for ever.
      if (error instanceof OptionError) this.#fail(error);
      this.outlet.error(error);
      return;
    }
    // Not within `subscribe`, so that every branch of a `share` is there for the first item.
    this.outlet.pause();
    // A drained source under `repeat()` emits nothing, and would otherwise spin on microtasks.
    if (this.outlet.member.isDraining) this.outlet.yieldIfDue();
    soon(() => {
      if (options.ack && !this.outlet.isStopped) this.outlet.announceReceipts();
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
      for (this.passOn?.(false); this.#mayRead(); this.passOn?.(false)) this.#read();
      isOver = this.#state === 'flushing' && (this.passOn?.(true) ?? true);
    } catch (error) {
      this.outlet.error(error);
    }
    this.#isLooping = false;
    if (!isOver || this.#state !== 'flushing') return;
    this.stop();
    this.outlet.complete();
  }

  /** Whether `take` may be given another item. */
  protected get canTake(): boolean {
    return this.outlet.hasRoom;
  }

  protected take(item: T, receipt: Receipt | undefined): void {
    this.outlet.member.counters.received++;
    this.outlet.emit(item as T & R, receipt);
  }

  /** For a source that holds what it takes. Emits what is due, or all, and says if nothing is left. */
  protected passOn?(all: boolean): boolean;

  drain(): void {
    if (this.#state !== 'open' || this.#isDraining) return;
    this.#isDraining = true;
    const { onDrain } = this.#options;
    if (onDrain) this.#attempt(onDrain, () => undefined);
    else this.#endInput();
  }

  /** Emits what it holds, since no more will come for now. */
  protected flushOwn?(): void;

  stop(): void {
    this.#starvation?.stop();
    if (this.#state === 'open' || this.#state === 'flushing') {
      this.#state = 'ended';
      this.outlet.member.run.awaitClosing(this.outlet.member);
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
    return this.outlet.isBlocked ? { slots: 1, blocked: 1 } : { slots: 1, busy: 1 };
  }

  detail(): { lag: number | undefined } {
    return { lag: this.#state === 'open' ? this.#lag?.() : undefined };
  }

  #mayRead(): boolean {
    if (this.#isPaused || this.#isReading || this.#state !== 'open') return false;
    return this.canTake && this.#pendingAcks < this.#options.maxPendingAcks;
  }

  #read(): void {
    this.#weight = this.outlet.member.meter.sample();
    const result = this.#weight > 0 ? this.#readTimed() : this.#reader.read();
    if (isPromiseLike(result)) {
      this.#isReading = true;
      this.#starvation?.start();
      result.then(this.#onRead, this.#onReadError);
    } else {
      this.#take(result);
    }
  }

  #readTimed(): ReturnType<Reader<T>['read']> {
    this.#readAt = steadyTime();
    const result = this.#reader.read();
    this.outlet.member.meter.noteCall(this.#readAt, this.#weight);
    return result;
  }

  #timed(receipt: Receipt | undefined): Receipt | undefined {
    const { meter, drains, run } = this.outlet.member;
    meter.charge('cpu');
    meter.current.latency.add(steadyTime() - this.#readAt, this.#weight);
    return drains ? run.watch.follow(receipt, this.#weight) : receipt;
  }

  readonly #relieve = (): void => {
    isolated(() => {
      this.flushOwn?.();
      this.outlet.member.run.flush();
    });
  };

  readonly #onRead = (result: IteratorResult<T>): void => {
    this.#starvation?.stop();
    this.#isReading = false;
    if (this.#state !== 'open') return;
    this.#isLooping = true;
    this.#take(result);
    this.#isLooping = false;
    this.wake();
  };

  readonly #onReadError = (error: unknown): void => {
    this.#isReading = false;
    if (this.#state === 'open') this.outlet.error(error);
  };

  #take(result: IteratorResult<T>): void {
    if (result.done) {
      this.#endInput();
    } else {
      const receipt = this.#options.ack === undefined ? undefined : this.#receiptFor(result.value);
      this.take(result.value, this.#weight > 0 ? this.#timed(receipt) : receipt);
    }
  }

  // Within the loop, as when a handler drains, the item being sent reaches every branch first.
  #endInput(): void {
    this.#state = 'flushing';
    this.wake();
  }

  #receiptFor(item: T): Receipt {
    const { ack, nack } = this.#options;
    this.#unsettled++;
    return new Receipt((finished) => {
      this.#unsettled--;
      this.#pendingAcks++;
      this.#attempt(() => (finished ? ack?.(item) : nack?.(item)), this.#onAcked);
    });
  }

  readonly #onAcked = (): void => {
    this.#pendingAcks--;
    if (this.#state === 'open') this.wake();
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
    this.outlet.member.run.fail(error);
  };
}

/** A source without option checks. */
export function createSource<T>(
  name: string,
  input: SourceInput<T>,
  hooks: SourceHooks<T> = {},
): Observable<T> {
  return new Flow<T>((subscriber) => {
    if (subscriber.closed) return;
    const source = new Source<T>(subscriber, name);
    subscriber.add(source.outlet.stop);
    source.open(input, hooks);
  });
}
