import { LONGEST_DELAY_MS } from '../../../base/options.js';
import { checkSideBySide, readJob } from '../../job/index.js';
import { ExitCode, reportError, UsageError } from '../command/exit.js';
import { onStopSignals } from '../command/signals.js';
import type { Perform } from '../command/subcommand.js';
import type { Logger } from '../terminal/logger.js';
import { loadHooks } from './hooks.js';
import { loadJobs } from './load-jobs.js';
import { startMonitoring, type MonitorFlags } from './monitoring.js';
import { schedulerFor, type SchedulerFlags } from './scheduling.js';
import { watch, WatchedJob } from './watched-job.js';

interface RunFlags extends SchedulerFlags, MonitorFlags {
  readonly dir: string;
  readonly drainTimeoutMs?: number;
  readonly startOver?: boolean;
  readonly hooks?: string;
}

const GRAVEST_FIRST = [ExitCode.misused, ExitCode.failed, ExitCode.rejected];

export const run: Perform<RunFlags> = async (args, flags, log) => {
  // A slow step may need minutes for what it has read, and a second signal can always end that.
  const { dir, startOver, drainTimeoutMs = LONGEST_DELAY_MS } = flags;
  // First, so that its instrumentation sees the clients being loaded.
  const hooks = await loadHooks(flags.hooks, log);
  const jobs = await loadJobs(args, dir, log);
  const repeated = jobs.find((job, at) => jobs.findIndex(({ file }) => file === job.file) < at);
  if (repeated) throw new UsageError(`The job ${repeated.name} is given twice.`);
  if (jobs.length > 1) await checkSideBySide(args.map((name) => readJob(name, { dir })));
  const schedulerOf = schedulerFor(jobs, flags);
  const watched = jobs.map((job) => new WatchedJob(job));
  const monitoring = await startMonitoring(
    flags,
    watched,
    jobs.map(schedulerOf).find(Boolean),
    log,
  );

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
      const own = log.with({ job: job.name });
      own.debug(`Starting ${job.name} from ${job.file}`);
      try {
        const options = { ...hooks.options, drainTimeoutMs, startOver };
        await one.run({ ...options, scheduler: schedulerOf(job) }, monitoring.add);
        return one.outcome()?.exitCode ?? ExitCode.done;
      } catch (error) {
        const code = reportError(own, error, `${job.name}: `);
        // A mistake that shows only at the start would have kept every job from starting.
        if (code === ExitCode.misused) drainAll();
        return code;
      }
    }),
  );
  summarize();
  await Promise.all([monitoring.close(), hooks.close()]);
  const code = GRAVEST_FIRST.find((one) => codes.includes(one)) ?? ExitCode.done;
  // A JSON line is of one job.
  if (!log.isJson) tellOfRejections(watched, code, log);
  else for (const one of watched) tellOfRejections([one], code, log.with({ job: one.job.name }));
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
