import { join } from 'node:path';
import { messageOf, SluiceError } from '../../../base/errors.js';
import type { Log } from '../../../base/log.js';
import { describe } from '../../../base/options.js';
import { loadJob, type JobOutcome, type JobProgress } from '../../job/index.js';
import { WorkflowError } from '../model/errors.js';
import { FinalError } from '../model/failure.js';
import type { Json } from '../model/json.js';

interface JobFileOptions {
  readonly jobsDir: string | undefined;
  readonly signal: AbortSignal;
  readonly log: Log | undefined;
  readonly isEphemeral: boolean | undefined;
}

/** Runs a job file to its end, with `input` for its `${input:…}`, and gives its counts. */
export async function runJobFile(
  name: string,
  input: Json,
  { jobsDir, signal, log, isEphemeral }: JobFileOptions,
): Promise<Pick<JobProgress, 'read' | 'steps'> & Pick<JobOutcome, 'rejected' | 'summary'>> {
  if (jobsDir === undefined) {
    const problem = `There is no jobsDir here, for the job ${describe(name)}.`;
    throw new WorkflowError('not-found', problem);
  }
  checkIsName(name, jobsDir);
  const job = await loadJob(name, { dir: jobsDir, input, log });
  signal.throwIfAborted();
  const run = await job.start({ signal, isEphemeral });
  const { exitCode, rejected, summary } = await run.done.catch((cause: unknown) => {
    const outcome = run.outcome();
    if (outcome.rejected === 0) throw cause;
    throw new SluiceError(`${messageOf(cause)} ${outcome.summary}`, { cause });
  });
  // Another attempt would reject the same records, and write all the others again.
  if (exitCode !== 0) throw new FinalError(`${job.name}: ${summary}`);
  const { read, steps } = run.progress();
  return { read, steps, rejected, summary };
}

/** `loadJob` also takes a path, by which a definition could run any file on the machine. */
function checkIsName(name: string, jobsDir: string): void {
  if (!/[/\\\0]|\.ya?ml$/i.test(name)) return;
  const takes = `a name, as 'a.b' for ${join(jobsDir, 'jobs', 'a', 'b.dy.yaml')}`;
  throw new WorkflowError('invalid', `job takes ${takes}, but got ${describe(name)}.`);
}
