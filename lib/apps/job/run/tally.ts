import { of } from 'rxjs';
import { run } from '../../../../sinks/run.js';
import { messageOf, TimeoutError } from '../../../base/errors.js';
import type { JobRecord } from '../../../config/records/record.js';
import { storedLetter } from '../../../io/connector/dead-letter.js';
import type { DeadLetter } from '../../../kernel/flow/on-error.js';
import type { TransformPlan, WriterPlan } from '../model/block.js';
import { isStepError, StepError } from '../model/errors.js';
import type { Sorted } from './outcomes.js';
import type { JobPlan, Labelled } from './plan.js';

/** What has become of a step's records. */
export interface StepCounts {
  readonly label: string;
  readonly received: number;
  readonly emitted: number;
  readonly filtered: number;
  readonly rejected: number;
}

type Keep = (letter: DeadLetter<unknown>) => Promise<void>;

/** Counts one step's records, and sees to those that it rejects. */
export class Tally implements StepCounts {
  received = 0;
  emitted = 0;
  filtered = 0;
  rejected = 0;
  readonly #job: JobPlan;
  readonly #keep: Keep | undefined;

  constructor(
    readonly label: string,
    job: JobPlan,
    keep: Keep | undefined,
  ) {
    this.#job = job;
    this.#keep = keep;
  }

  readonly reject: Keep = async (letter) => {
    const { label } = this;
    const problem = `a record was rejected: ${messageOf(letter.error).replace(`${label}: `, '')}`;
    this.rejected++;
    if (!this.#keep && this.#job.definition.options.error_handling === 'abort') {
      throw new StepError(label, letter.error, problem);
    }
    this.#job.log.warn(`${label}: ${problem}`);
    await this.#keep?.({ ...letter, stage: label }).catch((error: unknown) => {
      throw new StepError('dead_letter', error);
    });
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
    for (const rejected of sorted.rejected) {
      await this.reject({ ...rejected, stage: this.label, attempts: 1 });
    }
    return this.pass(sorted);
  };

  counts(): StepCounts {
    const { label, received, emitted, filtered, rejected } = this;
    return { label, received, emitted, filtered, rejected };
  }
}

export function letterKeeper({ label, plan }: Labelled<WriterPlan>): Keep {
  if (plan.deadLetters) return plan.deadLetters();
  const write = plan.write({ name: label });
  let last: Promise<unknown> = Promise.resolve();
  // One after another, since two subscriptions of a writer could be writing to one file.
  return async (letter) => {
    await (last = last.then(() => run(of([{ ...storedLetter(letter) }]).pipe(write))));
  };
}
