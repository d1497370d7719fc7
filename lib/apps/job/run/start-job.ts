import { EMPTY, identity, pipe, tap, type OperatorFunction } from 'rxjs';
import { OptionError } from '../../../base/errors.js';
import type { RunEvent } from '../../../base/events.js';
import type { JobRecord } from '../../../config/records/record.js';
import { launch, type DrainOptions, type RunHandle } from '../../../kernel/flow/start.js';
import type { RunOptions, RunStore } from '../../../kernel/flow/run-options.js';
import type { RecentError, RunStats } from '../../../kernel/meters/stats.js';
import { adviserIn } from '../../../strategies/advice/diagnose.js';
import { tracingBy } from '../../../strategies/open-telemetry.js';
import {
  createScheduler,
  type PartitionScheduler,
} from '../../../strategies/scheduler/scheduler.js';
import { StepError } from '../model/errors.js';
import {
  checkCheckpointLasts,
  checkNoReplay,
  checkTurnsWithStore,
  checkWithoutDisk,
} from './store-conflicts.js';
import type { JobStore } from './job-store.js';
import { asksForScheduler, checkTurnTaking } from './conflicts.js';
import { numbersOf } from './places.js';
import type { JobPlan } from './plan.js';
import { Rejections } from './rejections.js';
import { atEnd, replaceAll } from './replacing.js';
import { withRun, type Batches } from './step-parts.js';
import { operatorOf } from './step.js';
import { Tallies } from './tallies.js';
import type { StepCounts } from './tally.js';
import { JOB_TERMS } from './terms.js';
import { turnByTurn } from './turn-stage.js';
import { admitterFor, inTurns } from './turns.js';
import { hasRejectedAll, outcomeOf, type JobOutcome } from './verdict.js';

/** Set by the command when its `onEvent` logs each event, so that the run logs none a second time. */
export const LOGS_EVENTS = Symbol('logs events');

export interface JobRunOptions extends Pick<
  RunOptions,
  'signal' | 'drainTimeoutMs' | 'drainOn' | 'onEvent' | 'tracer'
> {
  /** Each batch of the input waits for its slots. Without one, the job has slots to itself. */
  readonly scheduler?: PartitionScheduler;
  /**
   * The project's folder goes when the run ends, as a container's does. A rejected record that only
   * the run's own dead-letter file would hold then fails the job, unacknowledged.
   */
  readonly isEphemeral?: boolean;
  /** Clears the job's store first, so that the run does not resume. */
  readonly startOver?: boolean;
}

/** How far a run of a job has come. */
export interface JobProgress {
  /** How many records the input has given. */
  readonly read: number;
  /** How much of the input is read, from 0 to 1, if that can be known. */
  readonly fraction: number | undefined;
  /** The input, and then each step. */
  readonly steps: readonly StepCounts[];
  /** The last 20, oldest first. */
  readonly rejections: readonly RecentError[];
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
  const { scheduler, isEphemeral = false, startOver = false, onEvent, ...runOptions } = options;
  const { deadLetter, input, steps } = job;
  const rejections = new Rejections(job, isEphemeral);
  const tallies = new Tallies(job, rejections);
  let store: JobStore | undefined;
  let hasFailed = false;
  const outcome = (): JobOutcome =>
    outcomeOf(job, store?.totals ?? tallies.totals(), rejections, hasFailed);

  const work = workOf(job, tallies, () => store?.lasting, scheduler);
  checkNoReplay(job);
  if (isEphemeral) checkCheckpointLasts(job);
  if (isEphemeral && job.storePlace) checkWithoutDisk(job, job.storePlace);
  await job.open(deadLetter ? [...steps, deadLetter] : steps);
  if (job.storePlace) {
    const { JobStore } = await import('./job-store.js');
    try {
      store = new JobStore(job, await job.storePlace.connect(), rejections, tallies);
      await store.open(startOver, options.signal);
    } catch (error) {
      throw new StepError('state', error);
    }
  }
  const isLosingAll = (): boolean =>
    rejections.kept === 0 && hasRejectedAll(tallies.totals().steps);
  const reading = { name: input.label, onError: tallies.input.reject };
  const records = store?.skipsInput ? EMPTY : input.plan.read(reading, isLosingAll);
  const count = withRun((run) => {
    job.run = run;
    if (LOGS_EVENTS in options) run.listener &&= { ...run.listener, hasLog: false };
    const counted = tap((batch: JobRecord[]) => {
      numbersOf.set(batch, tallies.input.emitted + 1);
      tallies.input.emitted += batch.length;
    });
    return store ? pipe(counted, store.atInput(run)) : counted;
  });
  const replace = async (signal: AbortSignal): Promise<void> => {
    if (outcome().exitCode !== 0) return;
    await store?.checkIsAlone(signal);
    await replaceAll(job, tallies.counts(), handle.stats().state === 'draining', signal);
  };
  const last = job.replacements.at(-1);
  const ending = last ? atEnd(`${last.label} (replace)`, replace) : identity;
  const { name } = job.definition.facts;
  const handle = launch(
    records.pipe(count, work, ending, store?.atEnd ?? identity),
    {
      ...runOptions,
      name,
      log: job.log,
      state: store?.home,
      onEvent: onEvent && withoutRepeats(onEvent),
    },
    { adviser: adviserIn(JOB_TERMS), tracingBy },
  );
  tallies.stats = handle.stats;

  async function end(): Promise<RunStats & JobOutcome> {
    try {
      const stats = await handle.done;
      await rejections.dueSyncs.run();
      if (store?.isOver) await store.forgetInput();
      return { ...stats, ...outcome() };
    } catch (error) {
      hasFailed = true;
      throw error;
    } finally {
      rejections.file?.close();
      await job.close();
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
      read: tallies.input.emitted,
      fraction: input.plan.progress?.(),
      steps: tallies.counts(),
      rejections: [...rejections.recent],
    }),
    outcome,
  };
}

/** The job tells of every rejection, and a stage of some of them too, without their `record`. */
const withoutRepeats =
  (onEvent: (event: RunEvent) => unknown) =>
  (event: RunEvent): unknown =>
    event.type === 'dead-letter' && event.record === undefined ? undefined : onEvent(event);

/** The steps, behind what lets the input into them if the job is in lockstep or on a scheduler. */
export function workOf(
  job: JobPlan,
  tallies: Tallies,
  lasting: () => RunStore | undefined,
  given?: PartitionScheduler,
): OperatorFunction<JobRecord[], unknown> {
  const all = tallies.steps.reduce<Batches>(
    (before, { step, tally }) => pipe(before, operatorOf(step, tally, job, lasting)),
    identity,
  );
  const { definition } = job;
  const { max_partitions_per_batch: partitions = 1 } = definition.options;
  const scheduler =
    given ?? (asksForScheduler(definition) ? createScheduler({ partitions }) : undefined);
  const admitter = admitterFor(definition, scheduler);
  if (!admitter) return all;
  for (const { use, plan } of job.steps) checkTurnTaking(definition, use, plan);
  if (job.storePlace) checkTurnsWithStore(job);
  try {
    return job.storePlace ? pipe(turnByTurn(admitter), all) : inTurns(admitter, all, job.steps);
  } catch (error) {
    // The pool is the one option that only the scheduler can check.
    throw error instanceof OptionError ? definition.errorAt(['pool'], error.message) : error;
  }
}
