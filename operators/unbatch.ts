import type { OperatorFunction } from 'rxjs';
import { Fifo } from '../lib/base/fifo.js';
import { checkArgument, checkOptions, type Rule } from '../lib/base/options.js';
import { roomFor } from '../lib/kernel/flow/inlet.js';
import type { Held, Item } from '../lib/kernel/flow/item.js';
import { Stage, stageOperator, stageRules, type StageOptions } from '../lib/kernel/flow/stage.js';

const batchRule: Rule = { takes: 'arrays', accepts: Array.isArray };

/**
 * Emits a batch's records one by one, pausing within the batch when downstream is full.
 * The batch is finished when all its records are.
 *
 * It holds `prefetch` batches (2), counting the one that it is in the middle of.
 */
export function unbatch<T>(options: StageOptions = {}): OperatorFunction<readonly T[], T> {
  checkOptions('unbatch', options, stageRules);
  const { name = 'unbatch', prefetch = 2 } = options;
  return stageOperator(
    (subscriber) => new UnbatchStage(subscriber, { name, room: roomFor(prefetch) }),
  );
}

class UnbatchStage<T> extends Stage<readonly T[], T> {
  readonly #batches = new Fifo<Item<readonly T[]>>();
  /** How many records of the first batch have left. */
  #sent = 0;

  protected enqueue(batch: Item<readonly T[]>): void {
    this.#batches.push(batch);
    checkArgument(this.outlet.member.name ?? 'unbatch', 'its input', batch.value, batchRule);
  }

  protected work(): void {
    for (let batch = this.#batches.first; batch; batch = this.#batches.first) {
      if (!this.outlet.hasRoom) return;
      const { value: records, receipt } = batch;
      if (this.#sent < records.length - 1) {
        this.outlet.emit(records[this.#sent++] as T, receipt?.claim());
        continue;
      }
      // The last record takes the stage's own claim, so a `take` that ends on it cuts nothing.
      this.#batches.shift();
      this.#sent = 0;
      if (records.length > 0) this.outlet.emit(records.at(-1) as T, receipt);
      else receipt?.release();
      this.inlet.free(batch);
      this.outlet.shareEventLoop();
    }
  }

  protected isEmpty(): boolean {
    return this.#batches.first === undefined;
  }

  protected held(): Iterable<Held> {
    return this.#batches;
  }

  override unfinished(): number {
    return super.unfinished() - this.#sent;
  }
}
