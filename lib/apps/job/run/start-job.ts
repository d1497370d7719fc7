import { EMPTY, identity, pipe, tap, type OperatorFunction } from 'rxjs';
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
import { StepError } from '../model/errors.js';
import { checkTurnsWithStore, checkWithoutDisk } from '../store/conflicts.js';
import type { JobStore } from '../store/job-store.js';
import { optionsOf } from '../store/place.js';
import { asksForScheduler, checkTurnTaking } from './conflicts.js';
import type { JobPlan } from './plan.js';
import { Rejections } from './rejections.js';
import { atEnd, replaceAll } from './replacing.js';
import { counting, withRun, type Batches } from './step-parts.js';
import { operatorOf } from './step.js';
import { Tally, type StepCounts } from './tally.js';
import { JOB_TERMS } from './terms.js';
import type { Totals } from './totals.js';
import { turnByTurn } from './turn-stage.js';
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
  const { scheduler, isEphemeral = false, startOver = false, ...runOptions } = options;
  const { deadLetter, input, steps } = job;
  const rejections = new Rejections(job, isEphemeral);
  const inputTally = new Tally(input.label, rejections);
  const tallied = steps.map((step) => ({ step, tally: new Tally(step.label, rejections) }));
  const counts = (): StepCounts[] => {
    inputTally.received = inputTally.emitted + inputTally.rejected;
    for (const { step, tally } of tallied) {
      if (!step.state) continue;
      tally.filtered = handle.stats().stages.find(({ name }) => name === step.label)?.dropped ?? 0;
    }
    return [inputTally, ...tallied.map(({ tally }) => tally)].map((one) => one.counts());
  };
  /** The input's bad rows that lie before its latest batch. A later one is read again after a crash. */
  let passed = { rejected: 0, kept: 0 };
  const totals = (isAtCut: boolean): Totals => {
    const { kept, late, file, keepsLetters } = rejections;
    const ahead = isAtCut ? inputTally.rejected - passed.rejected : 0;
    return {
      steps: counts().map((step, at) => forVerdict(job, step, at, ahead)),
      kept: kept - (isAtCut && keepsLetters ? inputKept - passed.kept : 0),
      late,
      files: file && kept > 0 ? [file.path] : [],
    };
  };
  let inputKept = 0;
  inputTally.afterReject = () => Promise.resolve(void inputKept++);
  const pass = (): void => {
    passed = { rejected: inputTally.rejected, kept: inputKept };
  };
  let store: JobStore | undefined;
  let hasFailed = false;
  const outcome = (): JobOutcome => outcomeOf(job, store?.totals ?? totals(false), rejections, hasFailed);

  const all = tallied.reduce<Batches>(
    (before, { step, tally }) => pipe(before, operatorOf(step, tally, job, () => store?.lasting)),
    identity,
  );
  const work = admitted(job, all, scheduler);
  if (isEphemeral && job.storePlace) checkWithoutDisk(job, job.storePlace);
  await job.open(deadLetter ? [...steps, deadLetter] : steps);
  if (job.storePlace) {
    const { JobStore } = await import('../store/job-store.js');
    try {
      store = new JobStore(job, await job.storePlace.connect(), rejections, totals);
      await store.open(startOver, options.signal);
    } catch (error) {
      throw new StepError('state', error);
    }
    const { tally } = tallied.at(-1) ?? {};
    if (tally) tally.afterReject = store.noteRefusal.bind(store);
  }
  const isLosingAll = (): boolean => rejections.kept === 0 && hasRejectedAll(totals(false).steps);
  const records = store?.skipsInput ? EMPTY : input.plan.read({ name: input.label, onError: inputTally.reject }, isLosingAll);
  const count = withRun((run) => {
    job.run = run;
    const counted = counting<JobRecord>((read) => (inputTally.emitted += read));
    if (!store) return counted;
    store.join(run);
    const complete = (): void => {
      pass();
      store?.noteEndOfInput();
    };
    return pipe(counted, tap({ next: pass, complete }));
  });
  const watchEnd = store ? tap({ complete: store.noteEnd.bind(store) }) : identity;
  const replace = async (signal: AbortSignal): Promise<void> => {
    if (outcome().exitCode !== 0) return;
    await replaceAll(job, counts(), handle.stats().state === 'draining', signal);
  };
  const last = job.replacements.at(-1);
  const { name } = job.definition.facts;
  const handle = launch(
    records.pipe(count, work, last ? atEnd(`${last.label} (replace)`, replace) : identity, watchEnd),
    { ...runOptions, name, log: job.log, state: store?.home },
    adviserIn(JOB_TERMS),
  );

  async function end(): Promise<RunStats & JobOutcome> {
    try {
      const stats = await handle.done;
      await rejections.file?.sync();
      if (store?.isOver) await store.forgetInput();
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

/** The counts of the input or a step, such that they show whether any record came through it. */
function forVerdict(job: JobPlan, counts: StepCounts, at: number, ahead: number): StepCounts {
  const { received, emitted, rejected } = counts;
  const step = job.steps[at - 1];
  if (!step) return { ...counts, received: received - ahead, rejected: rejected - ahead };
  // Its records have come through once they are in its state.
  if (step.state) return { ...counts, filtered: received - rejected };
  // A row goes on when it is staged, and may be refused only in its commit.
  const isStaged = job.storePlace && 'write' in step.plan && !optionsOf(step.use).foreach;
  return isStaged ? { ...counts, emitted: Math.min(emitted, received - rejected) } : counts;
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
  if (job.storePlace) checkTurnsWithStore(job);
  try {
    return job.storePlace ? pipe(turnByTurn(admitter), all) : inTurns(admitter, all, job.steps);
  } catch (error) {
    // The pool is the one option that only the scheduler can check.
    throw error instanceof OptionError ? definition.errorAt(['pool'], error.message) : error;
  }
}
