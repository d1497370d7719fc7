import type { OperatorFunction, Subscriber } from 'rxjs';
import { soon } from '../lib/base/clock.js';
import { Fifo } from '../lib/base/fifo.js';
import { checkArgument, checkOptions, type Rule } from '../lib/base/options.js';
import { atAnyPace, roomFor } from '../lib/kernel/flow/room.js';
import type { Held, Item } from '../lib/kernel/flow/item.js';
import {
  Stage,
  stageOperator,
  stageRules,
  type StageOptions,
  type StageSettings,
} from '../lib/kernel/flow/stage.js';
import type { Receipt } from '../lib/kernel/runs/receipt.js';

const batchRule: Rule = { takes: 'arrays', accepts: Array.isArray };

/**
 * Emits a batch's records one by one, pausing within the batch when downstream is full.
 * The batch is finished when all its records are.
 *
 * It holds `prefetch` batches (2), counting the one that it is in the middle of.
 */
export function unbatch<T>(options: StageOptions = {}): OperatorFunction<readonly T[], T> {
  checkOptions('unbatch', options, stageRules);
  const { name = 'unbatch', prefetch } = options;
  return stageOperator(
    (subscriber) => new UnbatchStage(subscriber, { name, room: atAnyPace(roomFor(prefetch, 2)) }),
  );
}

class UnbatchStage<T> extends Stage<readonly T[], T> {
  readonly #batches = new Fifo<Item<readonly T[]>>();
  /** How many records of the first batch have left. */
  #sent = 0;
  #wasBlocked = false;
  /** Set if the source of the first batch can acknowledge its records one by one. */
  #claimFor: ((record: unknown) => Receipt) | undefined;
  /** The first batch, while the stock operator that sent it, such as `tap`, may still claim it. */
  #arriving: Item<readonly T[]> | undefined;

  constructor(subscriber: Subscriber<T>, settings: StageSettings) {
    super(subscriber, settings);
    this.outlet.member.run.splitters.add(this);
  }

  /** A source asks just as it is given room, so the present alone would say too little. */
  get isBehind(): boolean {
    const wasBlocked = this.#wasBlocked;
    this.#wasBlocked = false;
    return wasBlocked || this.outlet.isBlocked;
  }

  protected override cancel(): void {
    this.outlet.member.run.splitters.delete(this);
  }

  protected enqueue(batch: Item<readonly T[]>): void {
    this.#batches.push(batch);
    checkArgument(this.outlet.member.name ?? 'unbatch', 'its input', batch.value, batchRule);
    if (batch !== this.#batches.first || !batch.receipt?.split || batch.receipt.isSole) return;
    this.#arriving = batch;
    soon(() => {
      this.#arriving = undefined;
      this.wake();
    });
  }

  protected work(): void {
    for (let batch = this.#batches.first; batch; batch = this.#batches.first) {
      if (!this.outlet.hasRoom || batch === this.#arriving) {
        this.#wasBlocked ||= this.outlet.isBlocked;
        return;
      }
      const { value: records, receipt } = batch;
      if (this.#sent === 0) this.#claimFor = receipt?.split?.(records);
      if (this.#sent < records.length - 1) {
        const record = records[this.#sent++] as T;
        this.outlet.emit(record, this.#claimFor?.(record) ?? receipt?.claim());
        continue;
      }
      // The stage gives up its own claim first, so a `take` that ends on the last record cuts nothing.
      this.#batches.shift();
      this.#sent = 0;
      const last =
        records.length > 0 ? (this.#claimFor?.(records.at(-1)) ?? receipt?.claim()) : undefined;
      receipt?.release();
      if (records.length > 0) this.outlet.emit(records.at(-1) as T, last);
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
