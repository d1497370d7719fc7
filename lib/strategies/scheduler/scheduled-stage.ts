import type { Subscriber } from 'rxjs';
import { Item } from '../../kernel/flow/item.js';
import { Receipt } from '../../kernel/runs/receipt.js';
import { LaneStage } from '../../kernel/lanes/lane-stage.js';
import { Lane } from '../../kernel/lanes/lane.js';
import type { LaneStageSettings } from '../../kernel/lanes/settings.js';
import { BatchWork, type WorkSettings } from './batch-work.js';

/** A stage of one lane, where an attempt waits for slots and then runs the parts of its batch. */
export class ScheduledStage<T, R> extends LaneStage<readonly T[], R[]> {
  readonly #work: BatchWork<T, R>;

  constructor(
    subscriber: Subscriber<R[]>,
    settings: LaneStageSettings<readonly T[], R[]>,
    work: WorkSettings<T, R>,
  ) {
    super(subscriber, settings);
    this.#work = new BatchWork(work, this.outlet);
  }

  override nature(): 'scheduled' {
    return 'scheduled';
  }

  protected override makeLane(index: number): Lane<readonly T[], R[]> {
    const work = this.#work;
    const policy: typeof this.policy = {
      ...this.policy,
      admission: work,
      handler: (_batch, context) => work.attempt(context),
    };
    return new BatchLane(work, policy, this, index);
  }
}

class BatchLane<T, R> extends Lane<readonly T[], R[]> {
  readonly #work: BatchWork<T, R>;

  constructor(
    work: BatchWork<T, R>,
    ...lane: ConstructorParameters<typeof Lane<readonly T[], R[]>>
  ) {
    super(...lane);
    this.#work = work;
  }

  override start(item: Item<readonly T[]>): void {
    this.item = item;
    try {
      this.#work.begin(item.value);
    } catch (error) {
      this.gaveUp(error, 0);
      return;
    }
    if (item.value.length === 0) this.completed();
    else super.start(item);
  }

  override completed(): void {
    const parts = this.#work.end();
    const receipts = parts.flatMap((part) => part.receipts);
    const { item } = this;
    if (item?.receipt) receipts.push(item.receipt);
    if (item) this.item = new Item(item.value, Receipt.gather(receipts), item.weight);
    this.returned(parts.flatMap((part) => part.results));
  }

  override gaveUp(error: unknown, attempts: number): void {
    this.#discard();
    super.gaveUp(error, attempts);
  }

  override cancel(): void {
    super.cancel();
    this.#discard();
  }

  #discard(): void {
    for (const part of this.#work.end()) part.discardResults();
  }
}
