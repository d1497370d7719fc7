import { TimeoutError } from '../../../base/errors.js';
import type { JobRecord } from '../../../config/records/record.js';
import { TimeError } from '../../../strategies/time/event-time.js';
import { DueSyncs, senderOf, type DeadLetter } from '../../../kernel/flow/on-error.js';
import type { TransformPlan } from '../model/block.js';
import { isStepError, StepError } from '../model/errors.js';
import type { Sorted } from './outcomes.js';
import { Places } from './places.js';
import type { Keep, Rejections } from './rejections.js';

/** What has become of a step's records. */
export interface StepCounts {
  readonly label: string;
  readonly received: number;
  readonly emitted: number;
  readonly filtered: number;
  readonly rejected: number;
}

/** Counts one step's records, and sees to those that it rejects. */
export class Tally implements StepCounts {
  received = 0;
  emitted = 0;
  filtered = 0;
  rejected = 0;
  /** Awaited once a rejected record is kept. */
  afterReject: (() => unknown) | undefined;

  readonly places = new Places();

  constructor(
    readonly label: string,
    private readonly rejections: Rejections,
    private readonly placeOf = (record: unknown) => this.places.of(record),
  ) {}

  readonly reject: Keep = (letter) => this.#reject(letter, senderOf(letter)?.dueSyncs);

  async #reject(letter: DeadLetter<unknown>, ofBatch: DueSyncs | undefined): Promise<void> {
    this.rejected++;
    await this.rejections.take({ ...letter, stage: this.label }, this.placeOf(letter.value), {
      ofBatch,
    });
    await this.afterReject?.();
  }

  readonly rejectLate = (value: JobRecord, time: number): Promise<void> => {
    const problem = `It is from ${new Date(time).toISOString()}, and its window has closed.`;
    const error = new TimeError(`${problem} A higher grace_ms would wait for it.`);
    this.rejected++;
    const letter = { value, error, stage: this.label, attempts: 1 };
    return this.rejections.take(letter, this.placeOf(value), { isLate: true });
  };

  /** The `onError` of a transform that takes one record at a time. */
  rejectUnlessOutage({ callsOut }: TransformPlan): Keep {
    return (letter) => {
      const { error } = letter;
      if (isStepError(error)) throw error;
      if (callsOut && error instanceof TimeoutError) throw new StepError(this.label, error);
      return this.reject(letter);
    };
  }

  /** Gives the records that go on, where none was rejected. */
  readonly pass = ({ records, filtered }: Sorted): JobRecord[] => {
    this.filtered += filtered;
    return records;
  };

  /** Gives the records that go on, once the rejected ones are seen to. */
  readonly settle = async (sorted: Sorted): Promise<JobRecord[]> => {
    if (sorted.rejected.length === 0) return this.pass(sorted);
    const syncs = new DueSyncs();
    for (const rejected of sorted.rejected) {
      await this.#reject({ ...rejected, stage: this.label, attempts: 1 }, syncs);
    }
    await syncs.run();
    return this.pass(sorted);
  };

  counts(): StepCounts {
    const { label, received, emitted, filtered, rejected } = this;
    return { label, received, emitted, filtered, rejected };
  }
}
