import { isObservable, type Observable } from 'rxjs';
import { after, steadyTime, type Timer } from '../../base/clock.js';
import { AbortError, PartialWriteError, TimeoutError } from '../../base/errors.js';
import type { Outage } from '../../base/outage.js';
import { retryDelay, type RetryOptions } from '../../base/retry.js';
import { Inlet } from '../flow/inlet.js';
import { roomFor } from '../flow/room.js';
import type { Held, Item } from '../flow/item.js';
import type { Producer } from '../flow/producer.js';
import { isPromiseLike } from '../flow/reader.js';
import type { Meter } from '../meters/meter.js';
import type { AttemptSpan, Tracing } from '../runs/tracing.js';
import { Attempt } from './attempt.js';
import type { Gate, Pass } from './gate.js';
import { Continuation, type Handler } from './handler.js';
import type { StagePause } from './stage-pause.js';

/** Something that each attempt must wait for before its rate limit is charged and its clock starts. */
export interface Admission {
  /** If this says no, `retry` is called once it would say yes. To throw is to fail the attempt. */
  enter(retry: () => void): boolean;
  /** The attempt was let in, but has to wait for its rate limit. It will enter again. */
  standAside(): void;
}

/** How a stage calls its handler. */
export interface CallPolicy<T, R> {
  readonly name: string;
  readonly handler: Handler<T, R>;
  readonly admission?: Admission;
  readonly gate: Gate<T, R> | undefined;
  readonly pause: StagePause;
  /** This result came with no call of the service, and so ends no outage. */
  readonly madeNoCall?: (result: R) => boolean;
  readonly timeoutMs: number | undefined;
  readonly retry: RetryOptions | undefined;
}

/** What can come of a call. */
export interface Outcomes<R> {
  /** What the call is for. */
  readonly item: Held | undefined;
  returned(result: R): void;
  /** The handler returned an Observable, which gave a value. Free it from `inlet` once it is used. */
  emitted(item: Item<R>, inlet: Inlet<R>): void;
  completed(): void;
  gaveUp(error: unknown, attempts: number): void;
  /** An attempt that was timed has ended. */
  attempted?(ms: number, hasFailed: boolean): void;
}

interface Listeners {
  readonly onResult: (result: unknown) => void;
  readonly onError: (error: unknown) => void;
}

/** Calls a handler for one value at a time, under its rate limit, timeout and retries. */
export class Caller<T, R> {
  /** It waits for its rate limit, or for as long as its service has asked. */
  isLimited = false;
  readonly #policy: CallPolicy<T, R>;
  readonly #outcomes: Outcomes<R>;
  readonly #outlet: Producer<R>;
  readonly #meter: Meter;
  readonly #outage: Outage;
  /** An attempt has to wait for something, to be timed out, or to be traced. */
  readonly #isGuarded: boolean;
  /** Its result goes nowhere, so nobody else would subscribe to a promised Observable. */
  readonly #isWrite: boolean;
  #value: T | undefined = undefined;
  #mayRetry = true;
  #attempts = 0;
  /** If the attempt is timed, how many attempts it stands for. */
  #weight = 0;
  #beganAt = 0;
  /** The latest attempt. Unguarded calls share it until it is spent. */
  #attempt: Attempt;
  #isUnderWay = false;
  #settle: Pass<R>['settle'] = undefined;
  #span: AttemptSpan | undefined = undefined;
  #timer: Timer | undefined = undefined;
  #inner: Inlet<R> | undefined = undefined;
  /** Shared by all attempts, and replaced when one is cancelled so that its result is ignored. */
  #listeners: Listeners = this.#listen();

  constructor(policy: CallPolicy<T, R>, outcomes: Outcomes<R>, outlet: Producer<R>, lane: number) {
    this.#policy = policy;
    this.#outcomes = outcomes;
    this.#outlet = outlet;
    this.#meter = outlet.member.meter;
    this.#outage = outlet.member.outage;
    const { tracing } = outlet.member.run;
    this.#isGuarded =
      (policy.admission ?? policy.gate ?? policy.timeoutMs ?? tracing) !== undefined;
    this.#isWrite = outlet.member.watched.kind === 'sink';
    this.#attempt = new Attempt(1, lane);
  }

  call(value: T, mayRetry = true): void {
    this.#value = value;
    this.#mayRetry = mayRetry;
    const isHeld = this.#isGuarded || this.#policy.pause.until !== 0;
    if (isHeld || this.#attempt.isSpent || this.#outlet.isStopped) {
      this.#attempts = 0;
      this.#begin();
    } else {
      this.#attempts = 1;
      this.#invoke(this.#policy.handler);
    }
  }

  cancel(): void {
    this.#policy.gate?.withdraw(this.#beginLater);
    this.#timer?.unsubscribe();
    if (this.#isUnderWay) this.#interrupt(new AbortError(`${this.#policy.name} was stopped.`));
  }

  /** A limit or a scheduler may call it in the context of another run. */
  readonly #beginLater = (): void => {
    this.#outlet.member.run.inOwnContext(this.#begin.bind(this));
  };

  #begin(): void {
    const { admission, gate, timeoutMs } = this.#policy;
    if (this.#outlet.isStopped) return;
    if ((admission && !this.#enters(admission)) || this.#isPaused()) {
      gate?.withdraw(this.#beginLater);
      return;
    }
    if (gate && !this.#passes(gate)) return;
    this.#countAttempt();
    const { tracing } = this.#outlet.member.run;
    this.#invoke(tracing ? this.#traced(tracing) : this.#policy.handler);
    if (timeoutMs !== undefined) this.#watchClock(timeoutMs);
  }

  /** Only the handler runs within its span, since what follows its result may be the next record. */
  #traced(tracing: Tracing): Handler<T, R> {
    const { label: name, watched } = this.#outlet.member;
    const traces = this.#outcomes.item?.receipt?.traces ?? [];
    return (value, attempt) =>
      tracing.attempt({ name, kind: watched.kind }, attempt.attempt, traces, (span) => {
        this.#span = span;
        this.#attempt.traceparent = span.traceparent;
        return this.#policy.handler(value, attempt);
      });
  }

  #invoke(handler: Handler<T, R>): void {
    const listeners = this.#listeners;
    this.#isUnderWay = true;
    let result: unknown;
    try {
      const weight = this.#meter.sample();
      result = weight > 0 ? this.#timed(handler, weight) : handler(this.#value as T, this.#attempt);
    } catch (error) {
      listeners.onError(error);
      return;
    }
    if (result instanceof Promise) {
      result.then(listeners.onResult, listeners.onError);
    } else if (isPromiseLike(result)) {
      Promise.resolve(result).then(listeners.onResult, listeners.onError);
    } else {
      listeners.onResult(isObservable(result) ? new Continuation(result) : result);
    }
  }

  #timed(handler: Handler<T, R>, weight: number): unknown {
    this.#weight = weight;
    this.#meter.charge('cpuBefore');
    this.#beganAt = steadyTime();
    try {
      return handler(this.#value as T, this.#attempt);
    } finally {
      this.#meter.noteCall(this.#beganAt, weight);
    }
  }

  #noteTime(hasFailed: boolean): void {
    const ms = steadyTime() - this.#beganAt;
    this.#outlet.member.run.watch.sampler.wake();
    this.#meter.charge('cpu');
    this.#meter.current.latency.add(ms, this.#weight);
    this.#weight = 0;
    this.#outcomes.attempted?.(ms, hasFailed);
  }

  #countAttempt(): void {
    const isRetry = ++this.#attempts > 1;
    if (isRetry) this.#outlet.member.counters.retried++;
    this.#attempt = new Attempt(this.#attempts, this.#attempt.lane);
    this.#attempt.isSpent = isRetry;
  }

  #enters(admission: Admission): boolean {
    try {
      return admission.enter(this.#beginLater);
    } catch (error) {
      this.#countAttempt();
      this.#fail(error);
      return false;
    }
  }

  #isPaused(): boolean {
    const ms = this.#policy.pause.msLeft();
    this.isLimited = ms > 0;
    if (ms === 0) return false;
    this.#policy.admission?.standAside();
    this.#beginAfter(ms);
    return true;
  }

  #beginAfter(ms: number): void {
    this.#timer = after(ms, () => {
      this.#endAttempt();
      this.#begin();
    });
  }

  #passes(gate: Gate<T, R>): boolean {
    try {
      const pass = gate.pass(this.#value as T, this.#beginLater, this.#outage);
      this.isLimited = !pass;
      this.#settle = pass?.settle;
      if (pass) return true;
      this.#policy.admission?.standAside();
    } catch (error) {
      gate.withdraw(this.#beginLater);
      if (gate.isOutage(error)) this.#outlet.error(error);
      else this.#outcomes.gaveUp(error, this.#attempts);
    }
    return false;
  }

  #watchClock(timeoutMs: number): void {
    if (!this.#isUnderWay || this.#timer) return;
    this.#timer = after(timeoutMs, () => {
      const error = new TimeoutError(`${this.#policy.name}: an attempt took over ${timeoutMs} ms.`);
      this.#interrupt(error);
      this.#fail(error);
    });
  }

  #listen(): Listeners {
    const listeners: Listeners = {
      onResult: (result) => {
        if (this.#listeners !== listeners) return;
        if (typeof result === 'object' && result instanceof Continuation) {
          this.#follow(result.results as Observable<R>);
        } else if (this.#isWrite && isObservable(result)) {
          this.#follow(result as Observable<R>);
        } else {
          if (this.#weight > 0) this.#noteTime(false);
          if (this.#outage.isOn) this.#endOutage(result as R);
          this.#endAttempt();
          if (this.#settle === undefined || this.#settles(result as R)) {
            this.#outcomes.returned(result as R);
          }
        }
      },
      onError: (error) => {
        if (this.#listeners === listeners) this.#fail(error);
      },
    };
    return listeners;
  }

  #endOutage(result: R): void {
    if (!this.#policy.madeNoCall?.(result)) this.#outage.end();
  }

  /** The call has had its effect, so a mistake here is no reason to make it again. */
  #settles(result: R): boolean {
    try {
      this.#settle?.(result);
      return true;
    } catch (error) {
      this.#outlet.error(error);
      return false;
    }
  }

  #follow(results: Observable<R>): void {
    const outlet = this.#outlet;
    let last: Item<R> | undefined;
    const inner: Inlet<R> = new Inlet(
      {
        accept: (item) => {
          if (this.#settle) last = item;
          this.#outcomes.emitted(item, inner);
        },
        error: this.#listeners.onError,
        complete: () => {
          if (this.#weight > 0) this.#noteTime(false);
          this.#outage.end();
          this.#endAttempt();
          if (!last || this.#settles(last.value)) this.#outcomes.completed();
        },
      },
      { member: outlet.member, outlet, room: roomFor(1), role: 'inner' },
    );
    this.#inner = inner;
    inner.open(results);
  }

  #fail(error: unknown): void {
    if (this.#weight > 0) this.#noteTime(true);
    this.#failSpan(error);
    this.#endAttempt();
    const { retry, pause } = this.#policy;
    pause.heed(error);
    let delay: number | undefined;
    try {
      if (retry && this.#mayRetry) delay = retryDelay(retry, error, this.#attempts, this.#outage);
    } catch (errorOfWhen) {
      this.#outlet.error(errorOfWhen);
      return;
    }
    if (delay !== undefined) {
      this.#beginAfter(delay);
      return;
    }
    if (error instanceof PartialWriteError) this.#outage.end();
    else this.#outage.givesUp(error);
    this.#outcomes.gaveUp(error, this.#attempts);
  }

  #endSpan(): void {
    this.#span?.end();
    this.#span = undefined;
  }

  #failSpan(error: unknown): void {
    this.#span?.fail(error);
    this.#span = undefined;
  }

  #interrupt(reason: Error): void {
    this.#listeners = this.#listen();
    this.#attempt.cancel(reason);
    this.#failSpan(reason);
    this.#inner?.close();
    this.#endAttempt();
  }

  #endAttempt(): void {
    this.#isUnderWay = false;
    this.#inner = undefined;
    if (this.#span !== undefined) this.#endSpan();
    if (this.#timer === undefined) return;
    this.#timer.unsubscribe();
    this.#timer = undefined;
  }
}
