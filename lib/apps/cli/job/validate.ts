import { existsSync, readdirSync } from 'node:fs';
import { join, resolve } from 'node:path';
import { ExitCode, UsageError } from '../command/exit.js';
import { dirOption, type Subcommand } from '../command/subcommand.js';
import { loadJobs } from './load-jobs.js';

function jobFilesOf(dir: string): string[] {
  const jobs = resolve(dir, 'jobs');
  const paths = existsSync(jobs) ? readdirSync(jobs, { recursive: true, encoding: 'utf8' }) : [];
  const files = paths.filter((path) => path.endsWith('.dy.yaml')).sort();
  if (files.length > 0) return files.map((file) => join(jobs, file));
  throw new UsageError(`${jobs} has no .dy.yaml files. Give a project with --dir, or name a job.`);
}

export const validate: Subcommand = {
  declare: (program) =>
    program
      .command('validate')
      .description('list every mistake in jobs, without running them')
      .argument('[job...]', "names or paths; by default, all the project's jobs")
      .addOption(dirOption()),

  async perform(command, log) {
    const { dir } = command.opts<{ dir: string }>();
    const names = command.args.length > 0 ? command.args : jobFilesOf(dir);
    for (const job of await loadJobs(names, dir, log)) log.info(`${job.name} is valid.`);
    return ExitCode.done;
  },
};
