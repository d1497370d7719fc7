import { from, lastValueFrom, NEVER, toArray } from 'rxjs';
import { parallel } from '../../../../operators/parallel.js';
import { start } from '../../../../sinks/run.js';
import { after, type Timer } from '../../../base/clock.js';
import { Rejection, type JobRecord } from '../../../config/records/record.js';
import type { StepState, Transform } from '../model/block.js';
import { applying, type Sorted } from './outcomes.js';
import type { JobPlan } from './plan.js';
import type { PlannedStep } from './planned.js';

export interface PreviewOptions {
  /** The most records to show after each step. 5 by default. */
  readonly count?: number;
  /** Stops the wait for input. */
  readonly signal?: AbortSignal;
}

/** The first records after the input or a step. */
export interface StepPreview {
  readonly label: string;
  readonly records: JobRecord[];
  readonly rejected: Sorted['rejected'];
  /** The step would write, so the records passed it by. */
  readonly isSkipped: boolean;
}

/** How long the batches after the first are waited for. */
const GATHER_MS = 500;

/** What a preview may call of a step. */
export function transformOf({ plan, label, state }: PlannedStep): Transform | undefined {
  if (!('transform' in plan) || plan.writes) return undefined;
  return state ? inMemory(label, plan.transform, state) : plan.transform;
}

/** Takes the records as if they were the whole input. The first good one stands for all the results. */
function inMemory(name: string, transform: Transform, { stage }: StepState): Transform {
  return async (records, context) => {
    const outcomes = [...(await transform(records, context))];
    const good = outcomes.filter((outcome) => !(outcome instanceof Rejection)) as JobRecord[];
    const onError = ({ value, error }: { value: unknown; error: unknown }): void => {
      outcomes[records.indexOf(value as JobRecord)] = new Rejection(error);
    };
    const results = await lastValueFrom(
      from(good).pipe(stage({ name, onError, onLate: () => undefined }), toArray()),
    );
    return outcomes.map((outcome) => (outcome instanceof Rejection ? outcome : results.splice(0)));
  };
}

/** Takes the input's first batch through the steps, until the last has `count` records to show. */
export async function previewJob(job: JobPlan, options: PreviewOptions): Promise<StepPreview[]> {
  const { count = 5, signal = new AbortController().signal } = options;
  const view = (label: string, isSkipped: boolean): StepPreview => ({
    label,
    records: [],
    rejected: [],
    isSkipped,
  });
  const input = view(job.input.label, false);
  const steps = job.steps.map((step) => ({ step, shown: view(step.label, !transformOf(step)) }));
  const last = steps.at(-1)?.shown ?? input;
  const show = (
    shown: StepPreview,
    { records, rejected }: Omit<Sorted, 'filtered'>,
  ): JobRecord[] => {
    shown.records.push(...records.slice(0, count - shown.records.length));
    shown.rejected.push(...rejected.slice(0, count - shown.rejected.length));
    return records;
  };

  await job.open(job.steps.filter(transformOf));
  const [batch = []] = await firstBatches(job, 1, signal, (rejected) =>
    show(input, { records: [], rejected: [rejected] }),
  );
  const size = job.steps.some(({ state }) => state) ? batch.length : count;
  for (let at = 0; at < batch.length && last.records.length < count; at += size) {
    let records = show(input, { records: batch.slice(at, at + size), rejected: [] });
    for (const { step, shown } of steps) {
      const transform = transformOf(step) ?? ((same: readonly JobRecord[]) => same);
      records = show(shown, await applying(step.label, transform)(records, { signal }));
    }
  }
  return [input, ...steps.map(({ shown }) => shown)];
}

/** Up to `most` batches. They are never finished, so they are never acknowledged. */
export async function firstBatches(
  { input }: JobPlan,
  most: number,
  signal: AbortSignal,
  onRejected: (rejected: Sorted['rejected'][number]) => unknown,
): Promise<JobRecord[][]> {
  const enough = new AbortController();
  const first: JobRecord[][] = [];
  let timer: Timer | undefined;
  const source = input.plan.read({
    name: input.label,
    onError: ({ value, error }) => Promise.resolve(void onRejected({ value, error })),
  });
  const stop = enough.abort.bind(enough, undefined);
  const keep = (batch: JobRecord[]): typeof NEVER => {
    if (first.push(batch) === most) stop();
    else timer ??= after(GATHER_MS, stop);
    return NEVER;
  };
  const hold = parallel(keep, { concurrency: most, prefetch: 2 });
  const { done } = start(source.pipe(hold), { signal: AbortSignal.any([signal, enough.signal]) });
  await done.catch((error: unknown) => {
    timer?.unsubscribe();
    if (!enough.signal.aborted) throw error;
  });
  return first;
}
