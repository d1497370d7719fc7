import type { Observable, Subscriber } from 'rxjs';
import { after, type Timer } from '../../base/clock.js';
import { OverflowError, TimeoutError } from '../../base/errors.js';
import { Fifo } from '../../base/fifo.js';
import { checkArgument, type Rule } from '../../base/options.js';
import { MOST_BYTES, Scale } from '../../base/size.js';
import { Allowance, roomFor } from '../../kernel/flow/room.js';
import type { Held, Item } from '../../kernel/flow/item.js';
import { sentBy, type OnError } from '../../kernel/flow/on-error.js';
import { Stage, type StageOptions } from '../../kernel/flow/stage.js';
import type { Knobs, WaitingItems } from '../../kernel/meters/watched.js';
import { RankedItems } from './ranked-items.js';

export interface QueueOptions<T> extends StageOptions {
  /** How many items the queue holds. 1,000 by default, or about 32 MiB if it waits. */
  readonly capacity?: number;
  /** What happens to an item that finds the queue full. `'wait'` by default. */
  readonly overflow?: 'wait' | 'drop-oldest' | 'drop-newest' | 'error';
  /** The highest leaves first. Equals leave in the order in which they came. */
  readonly priority?: (value: T) => number;
  /** With `'wait'`, an item that has waited this long for room fails with a `TimeoutError`. */
  readonly offerTimeoutMs?: number;
  /** Takes the items that time out, or that overflow with `'error'`. `'fail'` by default. */
  readonly onError?: OnError<T>;
  /** Called with each item that is dropped. */
  readonly onDrop?: (value: T) => void;
}

const MOST_QUEUED_BYTES = 8 * MOST_BYTES;

const priorityRule: Rule = {
  takes: 'a number',
  accepts: (value) => typeof value === 'number' && !Number.isNaN(value),
};

export class QueueStage<T> extends Stage<T, T> {
  readonly #name: string;
  readonly #options: QueueOptions<T>;
  readonly #items = new RankedItems<T>();
  /** Items that wait for room, in the inlet. */
  readonly #offered = new Fifo<Item<T>>();
  readonly #deadlines = new Map<Item<T>, Timer>();
  readonly #overdue = new WeakSet<Item<T>>();
  #capacity: number;
  /** Only while no user has chosen the capacity, and a full queue costs no record. */
  #scale: Scale | undefined;
  /** In an endless run, such a queue also holds only seconds of work, so that a drain ends soon. */
  #pace: Allowance | undefined;
  #deadLettering: Item<T> | undefined;

  constructor(subscriber: Subscriber<T>, options: QueueOptions<T>) {
    const { name = 'queue', prefetch = 1 } = options;
    super(subscriber, { name, room: roomFor(prefetch) });
    this.#name = name;
    this.#options = options;
    this.#capacity = options.capacity ?? 1000;
    const { capacity, offerTimeoutMs, overflow = 'wait' } = options;
    if ((capacity ?? offerTimeoutMs) === undefined && overflow === 'wait')
      this.#scale = new Scale();
  }

  override connect(upstream: Observable<T>): void {
    super.connect(upstream);
    if (!this.#scale || this.#options.priority || !this.outlet.member.run.isEndless) return;
    this.#pace = new Allowance({ capacity: this.#capacity, heaviest: 1, openAtFirst: 1 });
    this.#pace.startLow();
  }

  override detail(): { fill: number } {
    const { size, bytes } = this.#items;
    return { fill: Math.max(size / this.#capacity, Math.min(bytes / MOST_QUEUED_BYTES, 1)) };
  }

  knobs(): Knobs {
    const set = (capacity: number): void => {
      this.#capacity = capacity;
      this.#scale = this.#pace = undefined;
      this.wake();
    };
    return { capacity: { value: this.#capacity, set } };
  }

  waiting(): WaitingItems {
    return { ...this.waitingIn(this.#items), sort: this.#items.putFirst.bind(this.#items) };
  }

  protected override vacate(): void {
    this.counters.queued--;
  }

  protected enqueue(item: Item<T>): void {
    this.#offered.push(item);
    const { offerTimeoutMs } = this.#options;
    if (offerTimeoutMs === undefined || this.counters.queued <= this.#capacity) return;
    const expire = (): void => {
      this.#overdue.add(item);
      this.wake();
    };
    this.#deadlines.set(item, after(offerTimeoutMs, expire));
  }

  protected work(): void {
    do {
      while (this.outlet.hasRoom) {
        const item = this.#items.takeHighest();
        if (item === undefined) break;
        this.counters.queued--;
        this.#pace?.free(1);
        this.outlet.emit(item.value, item.receipt);
      }
    } while (!this.outlet.isStopped && this.#offered.first && this.#place(this.#offered.first));
  }

  protected isEmpty(): boolean {
    return this.counters.queued === 0 && !this.#deadLettering;
  }

  protected *held(): Iterable<Held> {
    yield* this.#items;
    yield* this.#offered;
    if (this.#deadLettering) yield this.#deadLettering;
  }

  protected override cancel(): void {
    for (const deadline of this.#deadlines.values()) deadline.unsubscribe();
  }

  /** Deals with the first offered item, and says whether it could. */
  #place(item: Item<T>): boolean {
    const { overflow = 'wait', offerTimeoutMs } = this.#options;
    const capacity = this.#capacity;
    if (this.#overdue.has(item)) {
      const waited = `an item waited over ${String(offerTimeoutMs)} ms for room.`;
      return this.#refuse(item, () => new TimeoutError(`${this.#name}: ${waited}`));
    }
    if (this.#pace && this.#items.size >= this.#pace.open) {
      this.#pace.wasFull = true;
      return false;
    }
    if (this.#items.size < capacity && this.#items.bytes < MOST_QUEUED_BYTES) {
      this.#store(item);
    } else if (overflow === 'drop-oldest') {
      this.counters.queued--;
      this.#drop(this.#items.takeOldest() ?? item);
      // One for one, also while it holds more than a capacity that was lowered.
      if (!this.outlet.isStopped) this.#store(item);
    } else if (overflow === 'drop-newest') {
      this.#withdrawOffer(item);
      this.#drop(item);
      this.inlet.free(item);
    } else if (overflow === 'error') {
      return this.#refuse(item, () => new OverflowError(`${this.#name} is full, at ${capacity}.`));
    } else {
      return false;
    }
    return true;
  }

  #store(item: Item<T>): void {
    const priority = this.#options.priority ? this.#options.priority(item.value) : 0;
    checkArgument(this.#name, 'the priority of an item', priority, priorityRule);
    this.#withdrawOffer(item);
    this.#items.add(item, priority, this.#scale?.weigh(item.value));
    // It has left the inlet, but still counts as queued.
    this.counters.queued++;
    this.inlet.free(item);
  }

  #withdrawOffer(item: Item<T>): void {
    this.#offered.shift();
    this.#deadlines.get(item)?.unsubscribe();
    this.#deadlines.delete(item);
  }

  #drop({ value, receipt }: Item<T>): void {
    this.counters.dropped++;
    try {
      this.#options.onDrop?.(value);
    } catch (error) {
      receipt?.abandon();
      throw error;
    }
    receipt?.release();
    this.outlet.shareEventLoop();
  }

  #refuse(item: Item<T>, makeError: () => Error): boolean {
    const { onError = 'fail' } = this.#options;
    if (this.#deadLettering) return false;
    const error = makeError();
    this.outlet.member.noteFailure(error, item.value, onError);
    if (onError === 'fail') throw error;
    this.#withdrawOffer(item);
    if (onError === 'skip') {
      item.receipt?.release();
      this.outlet.shareEventLoop();
    } else {
      this.#deadLettering = item;
      const letter = { value: item.value, error, stage: this.#name, attempts: 0 };
      Promise.resolve(sentBy(this.outlet, letter))
        .then(onError)
        .then(this.#onDeadLettered, this.error.bind(this));
    }
    this.inlet.free(item);
    return true;
  }

  readonly #onDeadLettered = (): void => {
    if (this.outlet.isStopped) return;
    const receipt = this.#deadLettering?.receipt;
    this.#deadLettering = undefined;
    receipt?.release();
    this.wake();
  };
}
