import type { MonoTypeOperatorFunction } from 'rxjs';
import { Fifo } from '../lib/base/fifo.js';
import { checkOptions } from '../lib/base/options.js';
import { roomFor } from '../lib/kernel/flow/room.js';
import type { Held, Item } from '../lib/kernel/flow/item.js';
import { Stage, stageOperator, stageRules, type StageOptions } from '../lib/kernel/flow/stage.js';

/**
 * Declares each value finished as it passes. Any stock operator may follow, since nothing after
 * this point can delay or prevent an acknowledgement.
 *
 * It holds `prefetch` values (16) while downstream is full.
 */
export function acknowledge<T>(options: StageOptions = {}): MonoTypeOperatorFunction<T> {
  checkOptions('acknowledge', options, stageRules);
  const { name = 'acknowledge', prefetch } = options;
  return stageOperator(
    (subscriber) =>
      new AcknowledgeStage(subscriber, { name, room: roomFor(prefetch), endsReceipts: true }),
  );
}

class AcknowledgeStage<T> extends Stage<T, T> {
  readonly #items = new Fifo<Item<T>>();

  protected enqueue(item: Item<T>): void {
    this.#items.push(item);
  }

  protected work(): void {
    while (this.outlet.hasRoom) {
      const item = this.#items.shift();
      if (item === undefined) return;
      this.outlet.emit(item.value, undefined);
      item.receipt?.release();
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
