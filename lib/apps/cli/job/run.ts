import { LONGEST_DELAY_MS } from '../../../base/options.js';
import { checkSideBySide, readJob } from '../../job/index.js';
import { ExitCode, reportError, UsageError } from '../command/exit.js';
import { onStopSignals } from '../command/signals.js';
import type { Perform } from '../command/subcommand.js';
import type { Logger } from '../terminal/logger.js';
import { loadJobs } from './load-jobs.js';
import { startMonitoring, type MonitorFlags } from './monitoring.js';
import { schedulerFor, type SchedulerFlags } from './scheduling.js';
import { watch, WatchedJob } from './watched-job.js';

interface RunFlags extends SchedulerFlags, MonitorFlags {
  readonly dir: string;
  readonly drainTimeoutMs?: number;
  readonly startOver?: boolean;
}

const GRAVEST_FIRST = [ExitCode.misused, ExitCode.failed, ExitCode.rejected];

export const run: Perform<RunFlags> = async (args, flags, log) => {
  // A slow step may need minutes for what it has read, and a second signal can always end that.
  const { dir, startOver, drainTimeoutMs = LONGEST_DELAY_MS } = flags;
  const jobs = await loadJobs(args, dir, log);
  const repeated = jobs.find((job, at) => jobs.findIndex(({ file }) => file === job.file) < at);
  if (repeated) throw new UsageError(`The job ${repeated.name} is given twice.`);
  if (jobs.length > 1) await checkSideBySide(args.map((name) => readJob(name, { dir })));
  const schedulerOf = schedulerFor(jobs, flags);
  const monitoring = await startMonitoring(flags, jobs.map(schedulerOf).find(Boolean), log);

  const watched = jobs.map((job) => new WatchedJob(job));
  const drainAll = (): void => {
    for (const one of watched) one.drain();
  };
  onStopSignals(log, drainAll, () => {
    for (const one of watched) one.abort();
  });

  const summarize = watch(watched, log);
  const codes = await Promise.all(
    watched.map(async (one) => {
      const { job } = one;
      log.debug(`Starting ${job.name} from ${job.file}`);
      try {
        await one.run({ drainTimeoutMs, startOver, scheduler: schedulerOf(job) }, monitoring.add);
        return one.outcome()?.exitCode ?? ExitCode.done;
      } catch (error) {
        const code = reportError(log, error, `${job.name}: `);
        // A mistake that shows only at the start would have kept every job from starting.
        if (code === ExitCode.misused) drainAll();
        return code;
      }
    }),
  );
  summarize();
  await monitoring.close();
  const code = GRAVEST_FIRST.find((one) => codes.includes(one)) ?? ExitCode.done;
  tellOfRejections(watched, code, log);
  return code;
};

/** In one line, the last. No level hides it where it is the reason for the exit code. */
function tellOfRejections(watched: readonly WatchedJob[], code: ExitCode, log: Logger): void {
  const told = watched.flatMap((one) => {
    const { exitCode, rejected, summary = '' } = one.outcome() ?? {};
    // Alone, "No record was rejected" would read as success.
    const end = exitCode === ExitCode.failed ? 'The job failed. ' : '';
    return exitCode || rejected ? [`${one.job.name}: ${end}${summary}`] : [];
  });
  if (told.length === 0) return;
  if (code === ExitCode.rejected) log.critical(told.join(' '));
  else if (code === ExitCode.done) log.warn(told.join(' '));
  else log.error(told.join(' '));
}
