import { existsSync, readdirSync } from 'node:fs';
import { join, resolve } from 'node:path';
import { messageOf } from '../../../base/errors.js';
import { findJob, JobFileError, loadJob, type Job, type Mistake } from '../../job/index.js';
import { ExitCode, UsageError } from '../command/exit.js';
import type { Perform } from '../command/subcommand.js';
import type { Logger } from '../terminal/logger.js';

/** Loads every job, or throws one `JobFileError` with the mistakes of them all. */
export async function loadJobs(names: readonly string[], dir: string, log: Logger): Promise<Job[]> {
  const jobs: Job[] = [];
  // Jobs share their connections, and so those mistakes.
  const mistakes = new Map<string, Mistake>();
  for (const name of names) {
    try {
      const own = log.with({ job: findJob(name, dir).name }, names.length > 1 ? `${name}: ` : '');
      jobs.push(await loadJob(name, { dir, log: own }));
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

function jobFilesOf(dir: string): string[] {
  const jobs = resolve(dir, 'jobs');
  const paths = existsSync(jobs) ? readdirSync(jobs, { recursive: true, encoding: 'utf8' }) : [];
  const files = paths.filter((path) => path.endsWith('.dy.yaml')).sort();
  if (files.length > 0) return files.map((file) => join(jobs, file));
  throw new UsageError(`${jobs} has no .dy.yaml files. Give a project with --dir, or name a job.`);
}

export const validate: Perform<{ dir: string }> = async (args, { dir }, log) => {
  const names = args.length > 0 ? args : jobFilesOf(dir);
  for (const job of await loadJobs(names, dir, log)) log.info(`${job.name} is valid.`);
  return ExitCode.done;
};
