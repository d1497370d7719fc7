import { identity, pipe, type OperatorFunction } from 'rxjs';
import { OptionError } from '../../../base/errors.js';
import type { JobRecord } from '../../../config/records/record.js';
import { launch, type RunHandle, type RunOptions } from '../../../kernel/flow/start.js';
import { adviserIn } from '../../../strategies/advice/diagnose.js';
import {
  createScheduler,
  type PartitionScheduler,
} from '../../../strategies/scheduler/scheduler.js';
import { asksForScheduler, checkTurnTaking } from './conflicts.js';
import type { JobPlan } from './plan.js';
import { counting, type Batches } from './step-parts.js';
import { operatorOf } from './step.js';
import { letterKeeper, Tally, type StepCounts } from './tally.js';
import { JOB_TERMS } from './terms.js';
import { admitterFor, inTurns } from './turns.js';

export interface JobRunOptions extends Pick<RunOptions, 'signal' | 'drainTimeoutMs'> {
  /** Each batch of the input waits for its slots. Without one, the job has slots to itself. */
  readonly scheduler?: PartitionScheduler;
}

/** How far a run of a job has come. */
export interface JobProgress {
  /** How many records the input has given. */
  readonly read: number;
  /** How much of the input is read, from 0 to 1, if that can be known. */
  readonly fraction: number | undefined;
  /** The input, and then each step. */
  readonly steps: readonly StepCounts[];
}

/** A running job. Its `done` also waits until the job's connections are closed. */
export interface JobRun extends RunHandle {
  readonly progress: () => JobProgress;
}

export async function startJob(job: JobPlan, options: JobRunOptions): Promise<JobRun> {
  const { scheduler, ...runOptions } = options;
  const { deadLetter, input, steps } = job;
  let keeper: ReturnType<typeof letterKeeper> | undefined;
  const keep: typeof keeper =
    deadLetter && ((letter) => (keeper ??= letterKeeper(deadLetter))(letter));
  const inputTally = new Tally(input.label, job, keep);
  const tallied = steps.map((step) => ({ step, tally: new Tally(step.label, job, keep) }));

  const all = tallied.reduce<Batches>(
    (before, { step, tally }) => pipe(before, operatorOf(step, tally, job)),
    identity,
  );
  const work = admitted(job, all, scheduler);
  await job.open(deadLetter ? [...steps, deadLetter] : steps);
  const records = input.plan.read({ name: input.label, onError: inputTally.reject });
  const count = counting<JobRecord>((read) => (inputTally.emitted += read));
  const { name } = job.definition.facts;
  const handle = launch(
    work(records.pipe(count)),
    { ...runOptions, name, log: job.log },
    adviserIn(JOB_TERMS),
  );

  const done = handle.done.finally(() => job.close());
  return {
    ...handle,
    done,
    drain(drainOptions) {
      handle.drain(drainOptions).catch(() => undefined);
      return done;
    },
    abort(reason) {
      done.catch(() => undefined);
      handle.abort(reason);
    },
    progress() {
      inputTally.received = inputTally.emitted + inputTally.rejected;
      const counts = [inputTally, ...tallied.map(({ tally }) => tally)].map((one) => one.counts());
      return { read: inputTally.emitted, fraction: input.plan.progress?.(), steps: counts };
    },
  };
}

/** The steps, behind what lets the input into them if the job is in lockstep or on a scheduler. */
function admitted(
  job: JobPlan,
  all: Batches,
  given?: PartitionScheduler,
): OperatorFunction<JobRecord[], unknown> {
  const { definition } = job;
  const { max_partitions_per_batch: partitions = 1 } = definition.options;
  const scheduler =
    given ?? (asksForScheduler(definition) ? createScheduler({ partitions }) : undefined);
  const admitter = admitterFor(definition, scheduler);
  if (!admitter) return all;
  for (const { use, plan } of job.steps) checkTurnTaking(definition, use, plan);
  try {
    return inTurns(admitter, all);
  } catch (error) {
    // The pool is the one option that only the scheduler can check.
    throw error instanceof OptionError ? definition.errorAt(['pool'], error.message) : error;
  }
}
