import { messageOf } from '../../../base/errors.js';
import { JobFileError, loadJob, type Job, type Mistake } from '../../job/index.js';
import type { Logger } from '../terminal/logger.js';

/** Loads every job, or throws one `JobFileError` with the mistakes of them all. */
export async function loadJobs(names: readonly string[], dir: string, log: Logger): Promise<Job[]> {
  const jobs: Job[] = [];
  // Jobs share their connections, and so those mistakes.
  const mistakes = new Map<string, Mistake>();
  for (const name of names) {
    try {
      jobs.push(
        await loadJob(name, { dir, log: log.prefixed(names.length > 1 ? `${name}: ` : '') }),
      );
    } catch (error) {
      // No record has been touched, so whatever went wrong is a fault of the job or its setting.
      const found =
        error instanceof JobFileError
          ? error.mistakes
          : [{ file: name, problem: messageOf(error) }];
      for (const mistake of found) mistakes.set(JSON.stringify(mistake), mistake);
    }
  }
  if (mistakes.size > 0) throw new JobFileError([...mistakes.values()]);
  return jobs;
}
