import { LONGEST_DELAY_MS } from '../../../base/options.js';
import { checkSideBySide, readJob } from '../../job/index.js';
import { ExitCode, reportError, UsageError } from '../command/exit.js';
import { onStopSignals } from '../command/signals.js';
import { dirOption, wholeNumber, type Subcommand } from '../command/subcommand.js';
import { loadJobs } from './load-jobs.js';
import { startMonitoring, withMonitorFlags, type MonitorFlags } from './monitoring.js';
import { schedulerFor, withSchedulerFlags, type SchedulerFlags } from './scheduling.js';
import { watch } from './watch.js';
import { WatchedJob } from './watched-job.js';

interface RunFlags extends SchedulerFlags, MonitorFlags {
  readonly dir: string;
  readonly drainTimeoutMs?: number;
}

const DAY_MS = 86_400_000;

export const run: Subcommand = {
  declare: (program) =>
    withMonitorFlags(
      withSchedulerFlags(
        program
          .command('run')
          .description('run jobs, side by side if there are several')
          .argument('<job...>', 'names, or paths of YAML files')
          .addOption(dirOption())
          .option(
            '--drain-timeout-ms <ms>',
            'abort a drain that takes longer',
            wholeNumber(DAY_MS),
          ),
      ),
    ),

  async perform(command, log) {
    // A slow step may need minutes for what it has read, and a second signal can always end that.
    const { dir, drainTimeoutMs = LONGEST_DELAY_MS, ...rest } = command.opts<RunFlags>();
    const { monitor, monitorPort, monitorHost, exporterPort, ...flags } = rest;
    const jobs = await loadJobs(command.args, dir, log);
    const repeated = jobs.find((job, at) => jobs.findIndex(({ file }) => file === job.file) < at);
    if (repeated) throw new UsageError(`The job ${repeated.name} is given twice.`);
    if (jobs.length > 1) await checkSideBySide(command.args.map((name) => readJob(name, { dir })));
    const schedulerOf = schedulerFor(jobs, flags);
    const monitoring = await startMonitoring(
      { monitor, monitorPort, monitorHost, exporterPort },
      jobs.map(schedulerOf).find(Boolean),
      log,
    );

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
          await one.run({ drainTimeoutMs, scheduler: schedulerOf(job) }, monitoring.add);
          return ExitCode.done;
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
    return Math.max(...codes) as ExitCode;
  },
};
