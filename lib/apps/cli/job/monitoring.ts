import { messageOf } from '../../../base/errors.js';
import type { PartitionScheduler } from '../../../strategies/scheduler/scheduler.js';
import type { JobRun } from '../../job/index.js';
import type { Monitor } from '../../monitor/index.js';
import { UsageError } from '../command/exit.js';
import { tokenIn } from '../command/subcommand.js';
import type { Logger } from '../terminal/logger.js';

/** A flag would show the token to every user who lists the processes. */
export const MONITOR_TOKEN = 'SLUICE_MONITOR_TOKEN';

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
  scheduler: PartitionScheduler | undefined,
  log: Logger,
): Promise<Monitoring> {
  const servers: Monitor[] = [];
  const token = tokenIn(MONITOR_TOKEN);

  async function open(
    what: string,
    how: 'serveMonitor' | 'serveMetrics',
    port?: number,
  ): Promise<void> {
    const serve = (await import('../../monitor/index.js'))[how];
    const server = await serve([], { port, host, token, scheduler }).catch((error: unknown) => {
      // In the command's words, and not the library's.
      throw new UsageError(
        messageOf(error)
          .replace(how, what)
          .replace(/(a )?\btoken\b/, MONITOR_TOKEN),
      );
    });
    servers.push(server);
    log.plain(`${what}: ${server.url}`);
  }

  if (monitor) await open('Monitor', 'serveMonitor', monitorPort);
  if (exporterPort !== undefined) await open('Metrics', 'serveMetrics', exporterPort);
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
