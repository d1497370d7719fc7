import { of, type OperatorFunction, type Subscriber } from 'rxjs';
import { run } from '../../../../sinks/run.js';
import { Fifo } from '../../../base/fifo.js';
import type { JobRecord } from '../../../config/records/record.js';
import type { Held, Item } from '../../../kernel/flow/item.js';
import { roomFor } from '../../../kernel/flow/room.js';
import { Stage, stageOperator } from '../../../kernel/flow/stage.js';
import { Receipt, Stake, type Settle } from '../../../kernel/runs/receipt.js';
import type { Batches } from './step-parts.js';
import type { Admitter } from './turns.js';

/**
 * Turns for a job with a store. A commit has to follow each record from the input to the last writer,
 * so the steps stay in the input's own line, and the admitter only says when a part may go on.
 */
export function turnByTurn(admitter: Admitter): Batches {
  let stage: TurnStage;
  const admit = admitter((records) => stage.submit(records as JobRecord[]));
  return stageOperator((subscriber) => (stage = new TurnStage(subscriber, admit)));
}

class TurnStage extends Stage<JobRecord[], JobRecord[]> {
  readonly #batches = new Fifo<Item<JobRecord[]>>();
  readonly #parts = new Fifo<Held<JobRecord[]>>();
  readonly #admit: OperatorFunction<JobRecord[], unknown>;
  readonly #stop = new AbortController();
  #isBusy = false;

  constructor(subscriber: Subscriber<JobRecord[]>, admit: OperatorFunction<JobRecord[], unknown>) {
    super(subscriber, { name: 'turns', room: roomFor(1) });
    this.#admit = admit;
  }

  /** Resolves once these records of the first batch have passed every step. */
  submit(value: JobRecord[]): Promise<void> {
    return new Promise((finish) => {
      const whole = this.#batches.first?.receipt?.claim();
      const settle: Settle = (finished, wasApplied) => {
        whole?.settle(finished, wasApplied);
        finish();
      };
      const receipt = whole?.standIn(settle) ?? new Receipt(settle, Stake.none);
      this.#parts.push({ value, receipt });
      this.wake();
    });
  }

  protected enqueue(batch: Item<JobRecord[]>): void {
    this.#batches.push(batch);
  }

  protected work(): void {
    for (let part; this.outlet.hasRoom && (part = this.#parts.shift());) {
      this.outlet.emit(part.value, part.receipt);
    }
    const batch = this.#batches.first;
    if (batch && !this.#isBusy) this.#take(batch).catch(this.error.bind(this));
  }

  protected isEmpty(): boolean {
    return !this.#batches.first;
  }

  protected held(): Iterable<Held> {
    return [...this.#batches, ...this.#parts];
  }

  protected override cancel(): void {
    this.#stop.abort();
  }

  async #take(batch: Item<JobRecord[]>): Promise<void> {
    this.#isBusy = true;
    const { signal } = this.#stop;
    await run(of(batch.value).pipe(this.#admit), { signal }).catch((error: unknown) => {
      if (!signal.aborted) throw error;
    });
    if (this.outlet.isStopped) return;
    this.#batches.shift();
    this.#isBusy = false;
    batch.receipt?.release();
    this.inlet.free(batch);
    this.wake();
  }
}
