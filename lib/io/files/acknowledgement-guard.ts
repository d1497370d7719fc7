import type { MonoTypeOperatorFunction, Subscriber } from 'rxjs';
import { Fifo } from '../../base/fifo.js';
import { roomFor } from '../../kernel/flow/room.js';
import type { Held, Item } from '../../kernel/flow/item.js';
import { Stage, stageOperator } from '../../kernel/flow/stage.js';

/** Fails the run at the first value that its source waits to acknowledge, and passes on all others. */
export function acknowledgementGuard<T>(refusal: () => Error): MonoTypeOperatorFunction<T> {
  return stageOperator((subscriber) => new GuardStage(subscriber, refusal));
}

class GuardStage<T> extends Stage<T, T> {
  readonly #items = new Fifo<Item<T>>();

  constructor(
    subscriber: Subscriber<T>,
    private readonly refusal: () => Error,
  ) {
    super(subscriber, { name: undefined, room: roomFor(1) });
  }

  protected enqueue(item: Item<T>): void {
    this.#items.push(item);
    // Not as an error of the stream, which `retry()` would repeat for ever.
    if (item.receipt?.isForTiming === false) this.outlet.member.run.fail(this.refusal());
  }

  protected work(): void {
    while (this.outlet.hasRoom) {
      const item = this.#items.shift();
      if (item === undefined) return;
      this.outlet.emit(item.value, item.receipt);
      this.inlet.free(item);
    }
  }

  protected isEmpty(): boolean {
    return this.#items.first === undefined;
  }

  protected held(): Iterable<Held> {
    return this.#items;
  }
}
