import type { Observable, OperatorFunction, Subscriber } from 'rxjs';
import { text, whole, type Rules } from '../../base/options.js';
import type { Observation } from '../meters/meter.js';
import { making } from '../meters/place.js';
import type { Counters } from '../meters/stats.js';
import type { Detail, WaitingItems } from '../meters/watched.js';
import type { Splitter } from '../runs/run.js';
import { Flow } from '../stock/flow.js';
import { applyTuning } from './controls.js';
import { Inlet, type Consumer } from './inlet.js';
import { type Room } from './room.js';
import type { Held, Item } from './item.js';
import { Producer, type ProducerOwner, type ProducerSettings } from './producer.js';

/** What every stage takes. */
export interface StageOptions {
  /** Its name in `stats()` and in errors. */
  readonly name?: string;
  /** How many items may wait in the stage before its source is paused. */
  readonly prefetch?: number;
}

export const stageRules: Rules<StageOptions> = { name: text, prefetch: whole(1) };

export interface StageSettings extends ProducerSettings {
  readonly room: Room;
}

/** Waiting items that a run's handle may look at and take out. */
export interface OpenLine<T> extends Iterable<Item<T>> {
  remove(unwanted: ReadonlySet<unknown>): void;
}

/** One subscription of an operator: an inlet, an outlet, and a loop that moves items between them. */
export abstract class Stage<T, R> implements Consumer<T>, ProducerOwner {
  readonly outlet: Producer<R>;
  readonly inlet: Inlet<T>;
  readonly counters: Counters;
  protected hasInputEnded = false;
  #isWorking = false;
  #isWanted = false;
  #isFinished = false;

  constructor(subscriber: Subscriber<R>, settings: StageSettings) {
    this.outlet = new Producer(subscriber, this, settings);
    const { member } = this.outlet;
    const { room } = settings;
    this.inlet = new Inlet(this, { member, room, outlet: this.outlet, role: 'stage' });
    this.counters = member.counters;
  }

  /** Stores an item. It must be among `held()` even if this throws. */
  protected abstract enqueue(item: Item<T>): void;

  /** Moves items on as far as there is room. It is never re-entered, and may throw. */
  protected abstract work(): void;

  protected abstract isEmpty(): boolean;

  /** Everything that the stage still has a claim on. */
  protected abstract held(): Iterable<Held>;

  /** Cancels timers and handlers. */
  protected cancel?(): void;

  /** Has sources fit their batches to its pace, for as long as it takes any. */
  protected addSplitter(splitter: Splitter | undefined): void {
    if (!splitter) return;
    const { splitters } = this.outlet.member.run;
    splitters.add(splitter);
    this.inlet.whenClosed({ unsubscribe: () => splitters.delete(splitter) });
  }

  connect(upstream: Observable<T>): void {
    if (!this.outlet.isStopped) this.inlet.open(upstream);
  }

  accept(item: Item<T>): void {
    try {
      this.enqueue(item);
    } catch (error) {
      this.error(error);
    }
    this.wake();
  }

  /** A call from within `work` only asks for another round, which keeps the stack flat. */
  wake(): void {
    this.#isWanted = true;
    if (this.beginWork()) this.endWork();
  }

  /** For a shortcut past `work`. If this says yes, call `endWork` after it. */
  protected beginWork(): boolean {
    if (this.#isWorking) return false;
    this.#isWorking = true;
    return true;
  }

  protected endWork(): void {
    if (this.#isWanted) this.#workWhileWanted();
    this.#isWorking = false;
    if (this.hasInputEnded) this.#finishIfEmpty();
  }

  #workWhileWanted(): void {
    try {
      while (this.#isWanted && !this.outlet.isStopped) {
        this.#isWanted = false;
        this.work();
      }
    } catch (error) {
      this.error(error);
    }
  }

  #finishIfEmpty(): void {
    if (this.#isFinished || this.outlet.isStopped || !this.isEmpty()) return;
    this.#isFinished = true;
    this.finish();
  }

  /** The input has ended and all of it has been passed on. */
  protected finish(): void {
    this.outlet.complete();
  }

  complete(): void {
    this.hasInputEnded = true;
    this.wake();
  }

  error(error: unknown): void {
    this.outlet.error(error);
  }

  stop(): void {
    this.inlet.close();
    this.cancel?.();
    for (const { receipt } of this.held()) receipt?.abandon();
    this.outlet.member.leave();
  }

  observe(): Observation {
    return { slots: 1, blocked: Number(this.outlet.isBlocked) };
  }

  detail(): Detail {
    return { fill: this.inlet.fill };
  }

  protected waitingIn(line: OpenLine<T>): WaitingItems {
    const drop = (items: ReadonlySet<unknown>): void => {
      const dropped = [...line].filter((item) => items.has(item));
      line.remove(items);
      this.counters.dropped += dropped.length;
      for (const item of dropped) {
        item.receipt?.release();
        this.vacate(item);
      }
      this.wake();
    };
    return { items: [...line], drop };
  }

  /** Frees the room of a waiting item that was dropped. */
  protected vacate(item: Item<T>): void {
    this.inlet.free(item);
  }

  unfinished(): number {
    let records = 0;
    for (const { value } of this.held()) records += Array.isArray(value) ? value.length : 1;
    return records;
  }
}

/** The operator that makes a stage for each subscription. */
export function stageOperator<T, R>(
  makeStage: (subscriber: Subscriber<R>) => Stage<T, R>,
): OperatorFunction<T, R> {
  return (upstream) => {
    const operator = making.count++;
    return new Flow<R>((subscriber) => {
      if (subscriber.closed) return;
      let stage;
      try {
        making.operator = operator;
        stage = makeStage(subscriber);
      } finally {
        making.operator = Infinity;
      }
      subscriber.add(stage.outlet.stop);
      const { member } = stage.outlet;
      applyTuning(member.watched, member.tuned);
      stage.connect(upstream);
    });
  };
}
