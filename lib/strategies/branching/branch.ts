import type { OperatorFunction, Subscriber } from 'rxjs';
import { soon } from '../../base/clock.js';
import { Fifo } from '../../base/fifo.js';
import { Inlet } from '../../kernel/flow/inlet.js';
import { roomFor } from '../../kernel/flow/room.js';
import type { Item } from '../../kernel/flow/item.js';
import { operate } from '../../kernel/flow/operate.js';
import { Producer } from '../../kernel/flow/producer.js';
import type { Member } from '../../kernel/runs/run.js';
import type { Stage } from '../../kernel/flow/stage.js';
import { Flow } from '../../kernel/stock/flow.js';

/** The stage that a branch belongs to. */
export interface Trunk<T, R> extends Stage<T, R> {
  collect(result: Item<R>, collector: Inlet<R>): void;
  /** The branch may have room again, or have ended. */
  attend(branch: Branch<T, R>): void;
}

/** An item on its way into branches. It keeps its room and its claim until the last has taken it. */
export interface Parcel<T> {
  readonly item: Item<T>;
  takers: number;
}

/** One sub-pipeline of a stage: producers feed it, and an inlet collects its results. */
export class Branch<T, R> {
  readonly waiting = new Fifo<Parcel<T>>();
  readonly collector: Inlet<R>;
  hasEnded = false;
  readonly #trunk: Trunk<T, R>;
  /** One for each subscription to the branch's input: `retry()` and `merge` make several. */
  readonly #producers = new Set<Producer<T>>();
  readonly #members = new Set<Member>();

  /** Branches with one `label` share their lines in `stats()`. */
  constructor(trunk: Trunk<T, R>, label: number) {
    this.#trunk = trunk;
    const { outlet } = trunk;
    this.collector = new Inlet(
      {
        accept: (result) => {
          trunk.collect(result, this.collector);
        },
        error: (error) => {
          trunk.error(error);
        },
        complete: () => {
          this.hasEnded = true;
          trunk.attend(this);
        },
      },
      {
        member: outlet.member,
        outlet,
        room: roomFor(1),
        role: 'branch',
        branch: { label, members: this.#members },
      },
    );
  }

  get hasRoom(): boolean {
    for (const producer of this.#producers) if (!producer.hasRoom) return false;
    return this.#producers.size > 0;
  }

  /** How many items wait or run in the branch's stages. */
  get load(): number {
    let load = 0;
    for (const { counters } of this.#members) load += counters.queued + counters.active;
    return load;
  }

  get endsInSink(): boolean {
    const { all, sinks } = this.collector.feeders;
    return sinks > 0 && sinks === all;
  }

  open(place: string, operator: OperatorFunction<T, R>): void {
    this.collector.open(operate(place, operator, new Flow(this.#feed)));
  }

  send({ value, receipt }: Item<T>): void {
    // A copy, since `retry()` may subscribe again meanwhile, and must not get the same value.
    for (const producer of [...this.#producers]) producer.emit(value, receipt?.claim());
  }

  endInput(): void {
    for (const producer of [...this.#producers]) if (producer.hasRoom) producer.complete();
  }

  readonly #feed = (subscriber: Subscriber<T>): void => {
    const { outlets } = this.#trunk.inlet;
    const owner = {
      wake: (): void => {
        this.#trunk.attend(this);
      },
      stop: (): void => {
        this.#producers.delete(producer);
        outlets.delete(producer);
        producer.member.leave();
        this.#wakeSoon();
      },
    };
    const producer: Producer<T> = new Producer(subscriber, owner, { name: undefined });
    this.#producers.add(producer);
    outlets.add(producer);
    subscriber.add(producer.stop);
    this.#wakeSoon();
  };

  // Not at once: the branch is in the middle of subscribing or unsubscribing.
  #wakeSoon(): void {
    soon(() => {
      this.#trunk.attend(this);
    });
  }
}
