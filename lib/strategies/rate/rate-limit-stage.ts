import type { Subscriber } from 'rxjs';
import { Fifo } from '../../base/fifo.js';
import type { Held, Item } from '../../kernel/flow/item.js';
import { Stage, type StageSettings } from '../../kernel/flow/stage.js';
import { KeyedLine, Unkeyed } from '../../kernel/lanes/lines.js';
import type { Observation } from '../../kernel/meters/meter.js';
import type { Knobs, WaitingItems } from '../../kernel/meters/watched.js';
import { RateGate } from './gate.js';

export class RateLimitStage<T> extends Stage<T, T> {
  readonly #gate: RateGate<T>;
  readonly #line: KeyedLine<T>;
  /** The first item of each key that is at its limit, by the function that the gate will call. */
  readonly #stalled = new Map<() => void, Item<T>>();
  /** Items that the gate has called. They go first, while the permits are still there. */
  readonly #called = new Fifo<Item<T>>();
  #retry = this.#makeRetry();

  constructor(subscriber: Subscriber<T>, settings: StageSettings, gate: RateGate<T>) {
    super(subscriber, settings);
    this.#gate = gate;
    this.addSplitter(gate.splitter());
    this.#line = new KeyedLine((value) => gate.keyOf(value));
  }

  override observe(): Observation {
    if (this.outlet.isBlocked || this.#stalled.size === 0) return super.observe();
    return { slots: 1, busy: 1, limited: 1 };
  }

  knobs(): Knobs {
    return this.#gate.knobs();
  }

  waiting(): WaitingItems {
    return this.waitingIn(this.#line);
  }

  protected enqueue(item: Item<T>): void {
    this.#line.push(item);
    if (item.key instanceof Unkeyed) throw item.key.error;
  }

  // A permit is taken only as its value leaves, or a stall downstream would end in a burst.
  protected work(): void {
    while (this.outlet.hasRoom) {
      const item = this.#called.shift() ?? this.#line.shift();
      if (item === undefined) return;
      this.outlet.member.run.watch.sampler.wake();
      this.#stalled.set(this.#retry, item);
      if (this.#gate.pass(item.value, this.#retry, this.outlet.member.outage)) {
        this.#stalled.delete(this.#retry);
        this.#line.finish(item);
        this.outlet.emit(item.value, item.receipt);
        this.inlet.free(item);
      } else {
        this.#retry = this.#makeRetry();
      }
    }
  }

  protected isEmpty(): boolean {
    return this.counters.queued === 0;
  }

  protected held(): Iterable<Held> {
    return [...this.#line, ...this.#called, ...this.#stalled.values()];
  }

  protected override cancel(): void {
    for (const retry of this.#stalled.keys()) this.#gate.withdraw(retry);
    this.#gate.giveBack();
  }

  #makeRetry(): () => void {
    const retry = (): void => {
      const item = this.#stalled.get(retry);
      this.#stalled.delete(retry);
      if (item) this.#called.push(item);
      this.wake();
    };
    return retry;
  }
}
