// When what a run has written may take the place of old rows.
import { finalize, pipe, type MonoTypeOperatorFunction } from 'rxjs';
import { connectorSink } from '../../../io/connector/sink.js';
import { StepError } from '../model/errors.js';
import type { JobPlan } from './plan.js';
import type { StepCounts } from './tally.js';

/** Calls `end` once every step has finished and closed. As a stage, it can fail the run, or be aborted. */
export function atEnd(
  name: string,
  end: (signal: AbortSignal) => Promise<void>,
): MonoTypeOperatorFunction<unknown> {
  const stop = new AbortController();
  return pipe(
    connectorSink(name, {}, () => ({
      write: () => undefined,
      close: (isComplete) => isComplete && end(stop.signal),
    })),
    finalize(stop.abort.bind(stop)),
  );
}

/** Throws if the run has less than the whole of a sound input. `steps` begins with the input. */
export async function replaceAll(
  job: JobPlan,
  steps: readonly StepCounts[],
  isDrained: boolean,
  signal: AbortSignal,
): Promise<void> {
  for (const { label } of job.replacements) {
    if (isDrained || hasReaderLeft(job, steps)) {
      throw new StepError(label, undefined, 'The job was stopped before its end.');
    }
  }
  if (steps[0]?.emitted === 0) checkHeader(job);
  for (const { label, plan } of job.replacements) {
    await plan.commit(signal).catch((error: unknown) => {
      throw new StepError(label, error);
    });
  }
}

/** `std.write` then ends the job early, and quietly. */
const hasReaderLeft = (job: JobPlan, [, ...steps]: readonly StepCounts[]): boolean =>
  steps.some(
    ({ received, emitted, rejected }, at) =>
      job.steps[at]?.use.block.name === 'std.write' && emitted + rejected < received,
  );

/** Any one line, such as an error page, reads as a header with no rows. */
function checkHeader({ input, definition, replacements }: JobPlan): void {
  const header = input.plan.header?.();
  const options = JSON.stringify(definition.steps.map((step) => step.options));
  const isKnown = (name: string): boolean =>
    replacements.some(({ plan }) => plan.hasColumn(name)) ||
    (/\p{L}/u.test(name) && options.includes(name));
  if (!header || header.some(isKnown)) return;
  const problem =
    'The file has no rows, and no header with a name that the table or a step has. ' +
    'If the table is to be emptied, give the file its header.';
  throw new StepError(input.label, undefined, problem);
}
