import { KEYS } from '../../../base/description.js';
import { messageOf } from '../../../base/errors.js';
import { checkArgument, text } from '../../../base/options.js';
import { tokenRule } from '../../../io/http/options.js';
import type { PartitionScheduler } from '../../../strategies/scheduler/scheduler.js';
import type { JobRun } from '../../job/index.js';
import type { Monitor } from '../../monitor/index.js';
import { UsageError } from '../command/exit.js';
import { tokenIn } from '../command/subcommand.js';
import type { Logger } from '../terminal/logger.js';
import type { WatchedJob } from './watched-job.js';

/** A flag would show the token to every user who lists the processes. */
export const MONITOR_TOKEN = 'SLUICE_MONITOR_TOKEN';
const READ_ONLY_TOKEN = 'SLUICE_MONITOR_READ_ONLY_TOKEN';

export interface MonitorFlags {
  readonly monitor?: boolean;
  readonly monitorPort?: number;
  readonly exporterPort?: number;
  readonly monitorHost?: string;
}

interface Monitoring {
  readonly add: (run: JobRun) => void;
  readonly close: () => Promise<unknown>;
}

/** Starts the servers that the flags ask for, which may be none. */
export async function startMonitoring(
  { monitor, monitorPort, exporterPort, monitorHost: host }: MonitorFlags,
  jobs: readonly WatchedJob[],
  scheduler: PartitionScheduler | undefined,
  log: Logger,
): Promise<Monitoring> {
  const servers: Monitor[] = [];
  const [token, readOnlyToken] = [MONITOR_TOKEN, READ_ONLY_TOKEN].map(tokenIn);
  const options = { host, token, readOnlyToken, scheduler, [KEYS]: { token: MONITOR_TOKEN } };
  const probe = () => ({
    live: jobs.every((job) => job.probe.live),
    ready: jobs.every((job) => job.probe.ready),
  });

  async function open(
    what: string,
    how: 'openMonitor' | 'openMetrics',
    port?: number,
  ): Promise<void> {
    const serve = (await import('../../monitor/index.js'))[how];
    try {
      if (host !== undefined) checkArgument(what, '--monitor-host', host, text);
      if (token !== undefined) checkArgument(what, MONITOR_TOKEN, token, tokenRule);
      if (readOnlyToken) checkArgument(what, READ_ONLY_TOKEN, readOnlyToken, tokenRule);
      const server = await serve(what, [], { ...options, port }, { probe });
      servers.push(server);
      log.with({ url: server.url }).plain(`${what}: ${server.url}`);
    } catch (error) {
      throw new UsageError(messageOf(error));
    }
  }

  if (monitor) await open('Monitor', 'openMonitor', monitorPort);
  if (exporterPort !== undefined) await open('Metrics', 'openMetrics', exporterPort);
  if (host !== undefined && servers.length === 0) {
    throw new UsageError('--monitor-host needs --monitor or --exporter-port.');
  }
  return {
    add(run) {
      for (const server of servers) server.add(run);
    },
    close: () => Promise.all(servers.map(({ close }) => close())),
  };
}
