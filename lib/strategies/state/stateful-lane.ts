import type { Key } from '../../base/key.js';
import { outageRetry, retrying } from '../../base/retry.js';
import type { Item } from '../../kernel/flow/item.js';
import type { Handler, HandlerContext } from '../../kernel/lanes/handler.js';
import { Lane, type LaneHost, type LanePolicy } from '../../kernel/lanes/lane.js';
import { Unkeyed } from '../../kernel/lanes/lines.js';
import { decodeState, encodeKey, encodeState } from './format.js';
import type { StateAccess, Stored } from './store.js';

/** The second argument of `shard`'s handler, when it has `state`. */
export interface StateContext<S> extends HandlerContext {
  /** The key's state: a copy, to change or replace. It is `undefined` at first, and to forget it. */
  readonly state: { value: S | undefined };
}

/** A handler that also gets its key's state. */
export type StatefulHandler<T, R, S> = (
  value: T,
  context: StateContext<S>,
) => ReturnType<Handler<T, R>>;

export interface StateSettings<T, R, S> {
  readonly handler: StatefulHandler<T, R, S>;
  readonly keyOf: (value: T) => Key;
  readonly access: StateAccess;
}

/**
 * A lane that loads its key's state before the first attempt, and saves it after the one that
 * succeeds. Neither is part of an attempt: a save that timed out might land, and the retry repeat it.
 */
export class StatefulLane<T, R, S> extends Lane<T, R> {
  readonly #settings: StateSettings<T, R, S>;
  #key = '';
  #stored: Stored;
  #state: StateContext<S>['state'] = { value: undefined };
  #attempts = 0;
  readonly #cancelling = new AbortController();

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
    const { name } = this.policy;
    try {
      if (item.key instanceof Unkeyed) throw item.key.error;
      this.#key = encodeKey(name, this.#settings.keyOf(item.value));
    } catch (error) {
      this.gaveUp(error, 0);
      return;
    }
    this.#ask(
      () => this.#settings.access.load(this.#key),
      (stored) => {
        this.#stored = stored;
        this.#renewState();
        super.start(item);
      },
    );
  }

  override returned(result: R): void {
    this.#save(() => {
      super.returned(result);
    });
  }

  override completed(): void {
    this.#save(() => {
      super.completed();
    });
  }

  override cancel(): void {
    this.#cancelling.abort();
    super.cancel();
  }

  #attempt(value: T, context: HandlerContext): ReturnType<Handler<T, R>> {
    const { attempt, lane } = context;
    this.#attempts = attempt;
    if (attempt > 1) this.#renewState();
    return this.#settings.handler(value, {
      get signal() {
        return context.signal;
      },
      attempt,
      lane,
      state: this.#state,
    });
  }

  #renewState(): void {
    this.#state = { value: decodeState(this.policy.name, this.#stored) as S | undefined };
  }

  #save(then: () => void): void {
    const { access } = this.#settings;
    let text: Stored;
    try {
      text = encodeState(this.policy.name, this.#state.value);
    } catch (error) {
      this.gaveUp(error, this.#attempts);
      return;
    }
    if (text === this.#stored && (text === undefined || !access.expires)) then();
    else this.#ask(() => access.save(this.#key, text), then);
  }

  /** The store's failure is no record's fault: after retries it fails the run, past `onError`. */
  #ask<V>(question: () => Promise<V> | V, then: (answer: V) => void): void {
    const { outlet } = this.host;
    const onAnswer = (answer: V): void => {
      try {
        if (!outlet.isStopped) then(answer);
      } catch (error) {
        outlet.error(error);
      }
    };
    const onError = (error: unknown): void => {
      if (!outlet.isStopped) outlet.error(error);
    };
    // A store in memory answers at once, and its records must not wait for a promise.
    const first = question();
    if (first instanceof Promise) {
      const retry = outageRetry(undefined, this.#settings.access.isTransient ?? (() => false));
      const ask = async (attempt: number): Promise<V> => (attempt === 1 ? first : question());
      retrying(ask, retry, this.#cancelling.signal, outlet.member.outage).then(onAnswer, onError);
    } else {
      onAnswer(first);
    }
  }
}
