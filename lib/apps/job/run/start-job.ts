import { identity, pipe, type OperatorFunction } from 'rxjs';
import { OptionError } from '../../../base/errors.js';
import type { JobRecord } from '../../../config/records/record.js';
import {
  launch,
  type DrainOptions,
  type RunHandle,
  type RunOptions,
} from '../../../kernel/flow/start.js';
import type { RunStats } from '../../../kernel/meters/stats.js';
import { adviserIn } from '../../../strategies/advice/diagnose.js';
import {
  createScheduler,
  type PartitionScheduler,
} from '../../../strategies/scheduler/scheduler.js';
import { asksForScheduler, checkTurnTaking } from './conflicts.js';
import type { JobPlan } from './plan.js';
import { Rejections } from './rejections.js';
import { atEnd, replaceAll } from './replacing.js';
import { counting, withRun, type Batches } from './step-parts.js';
import { operatorOf } from './step.js';
import { Tally, type StepCounts } from './tally.js';
import { JOB_TERMS } from './terms.js';
import { admitterFor, inTurns } from './turns.js';
import { hasRejectedAll, outcomeOf, type JobOutcome } from './verdict.js';

export interface JobRunOptions extends Pick<RunOptions, 'signal' | 'drainTimeoutMs'> {
  /** Each batch of the input waits for its slots. Without one, the job has slots to itself. */
  readonly scheduler?: PartitionScheduler;
  /**
   * The project's folder goes when the run ends, as a container's does. A rejected record that only
   * the run's own dead-letter file would hold then fails the job, unacknowledged.
   */
  readonly isEphemeral?: boolean;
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
  /** Resolves with an `exitCode` of 0 or 3, and rejects if the job fails. */
  readonly done: Promise<RunStats & JobOutcome>;
  readonly drain: (options?: DrainOptions) => Promise<RunStats & JobOutcome>;
  readonly progress: () => JobProgress;
  /** Also tells of a job that has failed. */
  readonly outcome: () => JobOutcome;
}

export async function startJob(job: JobPlan, options: JobRunOptions): Promise<JobRun> {
  const { scheduler, isEphemeral = false, ...runOptions } = options;
  const { deadLetter, input, steps } = job;
  const rejections = new Rejections(job, isEphemeral);
  const inputTally = new Tally(input.label, rejections);
  const tallied = steps.map((step) => ({ step, tally: new Tally(step.label, rejections) }));
  const counts = (): StepCounts[] => {
    inputTally.received = inputTally.emitted + inputTally.rejected;
    return [inputTally, ...tallied.map(({ tally }) => tally)].map((one) => one.counts());
  };
  let hasFailed = false;
  const outcome = (): JobOutcome => outcomeOf(job, counts(), rejections, hasFailed);

  const all = tallied.reduce<Batches>(
    (before, { step, tally }) => pipe(before, operatorOf(step, tally, job)),
    identity,
  );
  const work = admitted(job, all, scheduler);
  await job.open(deadLetter ? [...steps, deadLetter] : steps);
  const isLosingAll = (): boolean => rejections.kept === 0 && hasRejectedAll(counts());
  const records = input.plan.read({ name: input.label, onError: inputTally.reject }, isLosingAll);
  const count = withRun((run) => {
    job.run = run;
    return counting<JobRecord>((read) => (inputTally.emitted += read));
  });
  const replace = async (signal: AbortSignal): Promise<void> => {
    if (outcome().exitCode !== 0) return;
    await replaceAll(job, counts(), handle.stats().state === 'draining', signal);
  };
  const last = job.replacements.at(-1);
  const { name } = job.definition.facts;
  const handle = launch(
    records.pipe(count, work, last ? atEnd(`${last.label} (replace)`, replace) : identity),
    { ...runOptions, name, log: job.log },
    adviserIn(JOB_TERMS),
  );

  async function end(): Promise<RunStats & JobOutcome> {
    try {
      const stats = await handle.done;
      await rejections.file?.sync();
      return { ...stats, ...outcome() };
    } catch (error) {
      hasFailed = true;
      throw error;
    } finally {
      await Promise.all([rejections.file?.close(), job.close()]);
    }
  }

  const done = end();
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
    progress: () => ({
      read: inputTally.emitted,
      fraction: input.plan.progress?.(),
      steps: counts(),
    }),
    outcome,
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
    return inTurns(admitter, all, job.steps);
  } catch (error) {
    // The pool is the one option that only the scheduler can check.
    throw error instanceof OptionError ? definition.errorAt(['pool'], error.message) : error;
  }
}
