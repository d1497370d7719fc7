import { map, type Observable } from 'rxjs';
import { sequential } from '../../../operators/sequential.js';
import { unbatch } from '../../../operators/unbatch.js';
import { sleep } from '../../base/clock.js';
import type { RunHandle } from '../../kernel/flow/start.js';
import type { CheckRun } from './check-run.js';
import { Latch } from './latch.js';
import { recordsIn, type TestItem, type TestRecord } from './records.js';

/** The stage that a check puts after its subject. It can stall, and keeps what it has seen. */
export class TestDownstream {
  readonly latch = new Latch();
  /** What the subject has emitted. */
  readonly arrived: TestRecord[] = [];
  /** What this stage is done with. */
  readonly finished: TestRecord[] = [];
  /** Called as each item leaves the subject. */
  onArrival: () => void = () => undefined;
  /** The stage stalls, once, when it has finished this many records. */
  stallAt = Infinity;
  /** How long each item takes. */
  recordMs = 0;
  #largestItem = 0;
  #isWaiting = false;
  readonly #check: CheckRun;
  readonly #takes: 'items' | 'records';

  /** It takes items as they come, or the records of a batch one by one. */
  constructor(check: CheckRun, takes: 'items' | 'records' = 'items') {
    this.#takes = takes;
    this.#check = check;
  }

  start(subject: Observable<TestItem>): RunHandle {
    const note = (item: TestItem): readonly TestRecord[] => this.#note(recordsIn(item));
    const finish = sequential(this.#finish, { name: 'the check', prefetch: 1 });
    const items = subject.pipe(map(note));
    const taken = this.#takes === 'items' ? items : items.pipe(unbatch(), map(recordsIn));
    return this.#check.start(taken.pipe(finish));
  }

  /** The most records that this stage holds: two items, if they are no larger than `limit`. */
  holds(limit: number): number {
    return 2 * Math.min(this.#largestItem, Math.max(limit, 1));
  }

  stalled(run: RunHandle): Promise<void> {
    return this.#check.until('records to come out', () => this.#isWaiting, run);
  }

  #note(records: readonly TestRecord[]): readonly TestRecord[] {
    for (const record of records) {
      const { id } = Object(record) as { id?: unknown };
      this.#check.demand(Number.isInteger(id), 'A value came out that is no record with its id.');
      this.arrived.push(record);
    }
    this.#largestItem = Math.max(this.#largestItem, records.length);
    this.onArrival();
    this.#check.notify();
    return records;
  }

  readonly #finish = (records: readonly TestRecord[]): Promise<void> | undefined => {
    const finish = (): undefined => {
      for (const record of records) this.finished.push(record);
      this.#check.notify();
    };
    if (this.finished.length >= this.stallAt) {
      this.stallAt = Infinity;
      this.latch.close();
    }
    if (!this.latch.opened) {
      if (this.recordMs > 0) return sleep(this.recordMs).then(finish);
      finish();
      return undefined;
    }
    this.#isWaiting = true;
    this.#check.notify();
    return this.latch.opened.then(finish);
  };
}
