import { identity, pipe, type OperatorFunction } from 'rxjs';
import { parallel } from '../../../../operators/parallel.js';
import { rateLimit } from '../../../../operators/rate-limit.js';
import { OptionError } from '../../../base/errors.js';
import { describe } from '../../../base/options.js';
import type { JobRecord } from '../../../config/records/record.js';
import {
  sweep,
  TRIAL_TIMEOUT_MS,
  type Capacity,
  type SweepOptions,
  type TrialSettings,
} from '../../capacity/index.js';
import { StepError } from '../model/errors.js';
import { applying, unlessRejected } from './outcomes.js';
import type { JobPlan } from './plan.js';
import type { PlannedStep } from './planned.js';
import { firstBatches, transformOf } from './preview.js';

/** A bulk writer needs many, or its concurrent writes would wait for each other's rows. */
const MOST_BATCHES = 32;
const ENOUGH_RECORDS = 1000;

export interface StepCapacityOptions extends SweepOptions {
  /** Lets a step that writes be measured. It writes the same records many times. */
  readonly write?: boolean;
}

/** Sweeps one step's concurrency, with the records that reach it in a preview. */
export async function stepCapacity(
  job: JobPlan,
  label: string,
  options: StepCapacityOptions,
): Promise<Capacity> {
  const { write = false, signal = new AbortController().signal } = options;
  const step = job.steps.find((planned) => planned.label === label);
  if (!step) {
    const labels = job.steps.map((planned) => planned.label).join(', ') || 'none';
    throw new OptionError(`There is no step ${describe(label)}. There are: ${labels}.`);
  }
  const obstacle = obstacleIn(step, write);
  if (obstacle) throw new OptionError(`${label} ${obstacle}`);

  const sample = await sampleFor(job, step, signal);
  if (sample.length === 0) {
    throw new StepError(label, undefined, "none of the input's first records reaches this step.");
  }
  const { rate_limit: rate } = step.use.step;
  if (rate) job.log.warn(`${label}: its rate_limit holds here too, and may flatten the curve.`);
  // Made once, so that the limit holds from one trial to the next.
  const limited = rate
    ? rateLimit<JobRecord[]>({ limit: rate.limit, perMs: rate.per_ms, prefetch: 1 })
    : identity;
  const stage = (settings: TrialSettings) => pipe(limited, stageOf(step, settings));
  return sweep({ name: label, sample, stage, sizeOf: (records) => records.length }, options);
}

function obstacleIn(step: PlannedStep, mayWrite: boolean): string | undefined {
  const { plan, use } = step;
  if (use.step.threads ?? use.step.processes) {
    return 'runs in threads or processes, so it takes no concurrency.';
  }
  if (step.state) return 'takes its records in turn, so it takes no concurrency.';
  if ('write' in plan && plan.isSingle)
    return 'makes one write at a time, so it takes no concurrency.';
  if ('write' in plan && plan.overwrites)
    return 'replaces what it finds, so each trial would wipe it.';
  if (transformOf(step) ?? mayWrite) return undefined;
  return 'writes, and would write the same records many times. To allow that, give --write (in code, write: true).';
}

/** What the step's handler would be given: batches for a bulk writer, and else single records. */
async function sampleFor(
  job: JobPlan,
  step: PlannedStep,
  signal: AbortSignal,
): Promise<JobRecord[][]> {
  const earlier = job.steps.slice(0, job.steps.indexOf(step));
  const isBulk = 'write' in step.plan && !step.plan.writesSingly;
  await job.open([...earlier.filter(transformOf), step]);
  for (const { label } of earlier.filter((planned) => !transformOf(planned))) {
    job.log.warn(`${label}: not run, since it writes.`);
  }
  const batches: JobRecord[][] = [];
  let count = 0;
  for (let records of await firstBatches(job, MOST_BATCHES, signal, () => undefined)) {
    for (const planned of earlier) {
      const transform = transformOf(planned);
      if (transform) ({ records } = await applying(planned.label, transform)(records, { signal }));
    }
    if (records.length > 0) batches.push(records);
    if ((count += records.length) >= ENOUGH_RECORDS && !isBulk) break;
  }
  const size = isBulk ? step.use.step.buffer?.size : 1;
  if (size === undefined) return batches;
  const all = batches.flat();
  return Array.from({ length: Math.ceil(all.length / size) }, (_, at) =>
    all.slice(at * size, (at + 1) * size),
  );
}

/** Without retries, which would hide the errors that a trial looks for. */
function stageOf(
  { label, plan, use }: PlannedStep,
  settings: TrialSettings,
): OperatorFunction<JobRecord[], unknown> {
  const { timeout_ms: timeoutMs = TRIAL_TIMEOUT_MS, ordered } = use.step;
  const options = { ...settings, timeoutMs, ordered, retry: { attempts: 1 } };
  if ('write' in plan) return plan.write(options);
  const apply = applying(label, plan.transform);
  return parallel(
    async (records: JobRecord[], context) => unlessRejected(await apply(records, context)),
    options,
  );
}
