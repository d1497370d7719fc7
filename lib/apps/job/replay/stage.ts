// The replay of one stage's letters is a run of the job from that step on.
import { resolve } from 'node:path';
import { identity } from 'rxjs';
import { messageOf, SluiceError } from '../../../base/errors.js';
import type { Log } from '../../../base/log.js';
import type { JobRecord } from '../../../config/records/record.js';
import { letterInFile } from '../../../io/connector/dead-letter.js';
import { statOf } from '../../../io/locations/path.js';
import { notePathOf } from '../../../io/locations/write-note.js';
import type { DeadLetter } from '../../../kernel/flow/on-error.js';
import { launch, type RunHandle } from '../../../kernel/flow/start.js';
import type { RunStore } from '../../../kernel/flow/run-options.js';
import { adviserIn } from '../../../strategies/advice/diagnose.js';
import { tracingBy } from '../../../strategies/open-telemetry.js';
import { shortKey } from '../../../strategies/stores/format.js';
import type { JobDefinition } from '../model/definition.js';
import { JobPlan, labelsOf } from '../run/plan.js';
import type { PlannedStep } from '../run/planned.js';
import { Rejections } from '../run/rejections.js';
import { workOf } from '../run/start-job.js';
import { withRun } from '../run/step-parts.js';
import { pathOf } from '../run/store-conflicts.js';
import { shelfOf, storesOf, type StorePlace } from '../run/store-place.js';
import { Tallies } from '../run/tallies.js';
import { JOB_TERMS } from '../run/terms.js';
import type { Claim } from './claim.js';
import { feedOf, type Feeding } from './feed.js';

const RUN_AGAIN = 'Mend the input, and run the job again.';

function obstacleIn({ label, plan, state }: PlannedStep): string | undefined {
  if (state && !state.outlivesInput)
    return `${label} needs them together with the other records. ${RUN_AGAIN}`;
  if ('goOnAfter' in plan)
    return `${label} would give them numbers that other records have. ${RUN_AGAIN}`;
  if ('write' in plan && plan.replaces)
    return `${label} would replace its table with them alone. ${RUN_AGAIN}`;
  return undefined;
}

/** Gives the plan from a stage on, or why its letters cannot be sent. */
export async function planFrom(
  definition: JobDefinition,
  stage: string,
  log: Log,
): Promise<JobPlan | string> {
  const at = labelsOf(definition).slice(0, -1).indexOf(stage);
  if (at < 0) return 'the job has no step of that name.';
  let job: JobPlan;
  try {
    job = await JobPlan.forReplay(definition, Math.max(0, at - 1), log);
  } catch (error) {
    if (error instanceof Error && error.name === 'JobFileError') return error.message;
    throw error;
  }
  const isUnreadable = at === 0 && !job.input.plan.recordsIn;
  const obstacle = isUnreadable
    ? `${stage} could not read them, so send them to it anew.`
    : job.steps.map(obstacleIn).find(Boolean);
  if (obstacle === undefined) return job;
  await job.close();
  return obstacle;
}

/** Whatever the job says of rejected records, a replay keeps them. */
class FailuresAgain extends Rejections {
  #last: Promise<unknown> = Promise.resolve();

  constructor(
    job: JobPlan,
    private readonly claim: Claim,
    private readonly log = job.log,
  ) {
    super(job, false);
  }

  override async take(letter: DeadLetter<unknown>): Promise<void> {
    const { stage, error } = letter;
    this.log.warn(
      `${stage}: a record was rejected again: ${messageOf(error).replace(`${stage}: `, '')}`,
    );
    const line = JSON.stringify(letterInFile(letter));
    await (this.#last = this.#last.then(() => this.claim.keep([line])));
  }

  /** So that no letter of a failed run is written once the next has begun. */
  async settle(): Promise<void> {
    const last = this.#last;
    (this.#last = Promise.reject(new SluiceError('The replay has ended.'))).catch(() => undefined);
    await last.catch(() => undefined);
  }
}

/** Resolves once the run has ended. `onStart` gets its handle. */
export async function replayStage(
  job: JobPlan,
  claim: Claim,
  stage: string,
  hooks: Omit<Feeding, 'keep'> & {
    readonly signal: AbortSignal;
    readonly onStart: (run: RunHandle) => void;
  },
): Promise<void> {
  const { definition, log } = job;
  const { signal } = hooks;
  await job.open(job.steps);
  const { home, lasting } = storesOf(
    definition,
    await (job.storePlace as StorePlace).connect(),
    'replay',
  );
  if (claim.begun.length === 0) {
    const { backend, shelf } = shelfOf(home, '');
    await backend.clear(shelf, signal);
  }
  const failures = new FailuresAgain(job, claim);
  const work = workOf(job, new Tallies(job, failures), () => lasting);
  const records = feedOf(job, claim, stage, { ...hooks, keep: (letter) => failures.take(letter) });
  const noting = withRun<JobRecord[], JobRecord[]>((run) => {
    job.run = run;
    return identity;
  });
  const options = { signal, name: definition.facts.name, log, state: home };
  const handle = launch(records.pipe(noting, work), options, {
    adviser: adviserIn(JOB_TERMS),
    tracingBy,
  });
  hooks.onStart(handle);
  await handle.done.finally(() => failures.settle());
}

/** A run that goes on would cut such a file back to its own last commit, or write over the new rows. */
export async function checkFilesAreFree(job: JobPlan, signal: AbortSignal): Promise<void> {
  const { definition, steps } = job;
  const paths = steps
    .flatMap((step) => pathOf(step) ?? [])
    .map((file) => resolve(definition.facts.dataDir, file));
  if (paths.length === 0) return;
  const home: RunStore = storesOf(definition, await (job.storePlace as StorePlace).connect()).home;
  const { backend, shelf } = shelfOf(home, 'marks');
  for (const path of paths) {
    const marks = await backend.load(
      shelf,
      [`file:${path}`, `parts:${path}`].map(shortKey),
      signal,
    );
    if (marks.size === 0 && !(await statOf(notePathOf(path)))) continue;
    throw new SluiceError(
      `A run of the job has not finished ${path}. Let it end, or run the job again if it was cut short, and then replay.`,
    );
  }
}
