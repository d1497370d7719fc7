import type { Job } from '../../job/index.js';
import { ExitCode, reportError } from '../command/exit.js';
import { onStopSignals } from '../command/signals.js';
import type { Perform } from '../command/subcommand.js';
import { loadJobs } from './load-jobs.js';

export const replay: Perform<{ dir: string }> = async ([name = '', ...files], { dir }, log) => {
  const [job] = (await loadJobs([name], dir, log)) as [Job];
  const stop = new AbortController();
  const { done, drain } = await job.replay({ files, signal: stop.signal });
  onStopSignals(
    log,
    () => void drain().catch(() => undefined),
    () => {
      stop.abort(new Error('Aborted. The next replay goes on from the last commit.'));
    },
  );
  try {
    const { exitCode, summary } = await done;
    if (exitCode === ExitCode.rejected) log.critical(`${job.name}: ${summary}`);
    else log.info(`${job.name}: ${summary}`);
    return exitCode;
  } catch (error) {
    return reportError(log, error, `${job.name}: `);
  }
};
