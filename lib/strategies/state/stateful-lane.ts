import { wallTime } from '../../base/clock.js';
import type { Key } from '../../base/key.js';
import type { Item } from '../../kernel/flow/item.js';
import type { Handler, HandlerContext } from '../../kernel/lanes/handler.js';
import { Lane, type LaneHost, type LanePolicy } from '../../kernel/lanes/lane.js';
import { Unkeyed } from '../../kernel/lanes/lines.js';
import { decodeState, encodeKey, encodeState, StateError } from '../stores/format.js';
import type { Entry, Shelf } from '../stores/shelf.js';
import { Wake, type Timers } from './timers.js';

/** What `shard` remembers of one key. */
export interface KeyState<S> {
  /** A copy, to change or replace. It is `undefined` at first, and to forget it. */
  value: S | undefined;
  /**
   * Has `onWake` called for this key at a time of the wall clock, in place of any earlier wish. `null`
   * cancels. Like `value`, it counts only if the attempt succeeds.
   */
  wakeAt(time: number | Date | null): void;
}

/** The second argument of `shard`'s handler, when it has `state`. */
export interface StateContext<S> extends HandlerContext {
  /** The key's state. */
  readonly state: KeyState<S>;
}

/** A handler that also gets its key's state. */
export type StatefulHandler<T, R, S> = (
  value: T,
  context: StateContext<S>,
) => ReturnType<Handler<T, R>>;

export interface StateSettings<T, R, S> {
  readonly handler: StatefulHandler<T, R, S>;
  readonly onWake: StatefulHandler<Key, R, S> | undefined;
  readonly keyOf: (value: T) => Key;
  readonly ttlMs: number | undefined;
  readonly shelf: Shelf;
  readonly timers: Timers | undefined;
}

class AttemptState<S> implements KeyState<S> {
  /** The stage's name if it has no timers. */
  readonly #lacksTimers: string | undefined;
  #due: number | undefined;

  constructor(
    public value: S | undefined,
    due: number | undefined,
    lacksTimers: string | undefined,
  ) {
    this.#due = due;
    this.#lacksTimers = lacksTimers;
  }

  get due(): number | undefined {
    return this.#due;
  }

  wakeAt(time: number | Date | null): void {
    if (this.#lacksTimers)
      throw new StateError(`${this.#lacksTimers}: wakeAt needs the option onWake.`);
    const due = time === null ? undefined : Math.ceil(time instanceof Date ? time.getTime() : time);
    if (due !== undefined && !Number.isSafeInteger(due)) {
      throw new StateError('wakeAt takes milliseconds since 1970, a Date or null.');
    }
    this.#due = due;
  }
}

/** A lane that gives each attempt a copy of its key's state, and keeps that of the one that succeeds. */
export class StatefulLane<T, R, S> extends Lane<T, R> {
  readonly #settings: StateSettings<T, R, S>;
  #entry: Entry | undefined;
  #timer: Entry | undefined;
  #state: AttemptState<S> | undefined;
  #attempts = 0;

  constructor(
    policy: LanePolicy<T, R>,
    host: LaneHost<T, R>,
    index: number,
    settings: StateSettings<T, R, S>,
  ) {
    super({ ...policy, handler: (value, context) => this.#attempt(value, context) }, host, index);
    this.#settings = settings;
  }

  override start(item: Item<T>): void {
    this.item = item;
    this.#timer = undefined;
    let key: string;
    try {
      if (item.key instanceof Unkeyed) throw item.key.error;
      key = encodeKey(this.policy.name, this.#settings.keyOf(item.value));
    } catch (error) {
      this.gaveUp(error, 0);
      return;
    }
    this.#startWith(key, item);
  }

  override returned(result: R): void {
    if (this.#save()) super.returned(result);
  }

  override completed(): void {
    if (this.#save()) super.completed();
  }

  override gaveUp(error: unknown, attempts: number): void {
    // A timer that stayed would fire again at once, for ever.
    if (this.item?.value instanceof Wake && this.#timer)
      this.#settings.timers?.set(this.#timer, undefined);
    super.gaveUp(error, attempts);
  }

  #startWith(key: string, item: Item<T>): void {
    const { shelf, timers } = this.#settings;
    const { outlet } = this.host;
    if (outlet.isStopped) return;
    const missing = !shelf.isReady(key)
      ? shelf
      : timers?.shelf.isReady(key) === false && timers.shelf;
    if (missing) {
      missing.afterLoad(() => {
        this.#startWith(key, item);
      });
      return;
    }
    this.#entry = shelf.open(key);
    this.#timer = timers?.shelf.open(key);
    try {
      this.#renewState();
    } catch (error) {
      // Damage in the store is no record's fault.
      outlet.error(error);
      return;
    }
    // A record may have moved the timer while this waited behind it.
    const isVoid = item.value instanceof Wake && (this.#timer?.due ?? Infinity) > wallTime();
    if (isVoid) this.finishEmpty();
    else super.start(item);
  }

  #attempt(value: T, context: HandlerContext): ReturnType<Handler<T, R>> {
    const { attempt, lane } = context;
    const { handler, onWake } = this.#settings;
    this.#attempts = attempt;
    if (attempt > 1) this.#renewState();
    const own = new StateAttempt(context, attempt, lane, this.#state as KeyState<S>);
    return value instanceof Wake && onWake ? onWake(value.key, own) : handler(value, own);
  }

  #renewState(): void {
    const { name } = this.policy;
    const value = decodeState(name, this.#entry?.text) as S | undefined;
    const due = this.item?.value instanceof Wake ? undefined : this.#timer?.due;
    this.#state = new AttemptState(value, due, this.#timer ? undefined : name);
  }

  #save(): boolean {
    const { shelf, timers, ttlMs } = this.#settings;
    let text;
    try {
      text = encodeState(this.policy.name, this.#state?.value);
    } catch (error) {
      this.gaveUp(error, this.#attempts);
      return false;
    }
    if (this.item?.receipt && shelf.isStored) this.item.receipt.wasApplied = true;
    const expires = ttlMs === undefined || text === undefined ? undefined : wallTime() + ttlMs;
    shelf.put(this.#entry as Entry, text, undefined, expires);
    if (this.#timer) timers?.set(this.#timer, this.#state?.due);
    return true;
  }
}

/** Its `signal` is made only for a handler that asks. */
class StateAttempt<S> implements StateContext<S> {
  readonly #context: HandlerContext;

  constructor(
    context: HandlerContext,
    readonly attempt: number,
    readonly lane: number,
    readonly state: KeyState<S>,
  ) {
    this.#context = context;
  }

  get signal(): AbortSignal {
    return this.#context.signal;
  }

  get traceparent(): string | undefined {
    return this.#context.traceparent;
  }
}
