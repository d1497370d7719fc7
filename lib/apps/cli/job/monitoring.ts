import { Option, type Command } from 'commander';
import { messageOf } from '../../../base/errors.js';
import type { PartitionScheduler } from '../../../strategies/scheduler/scheduler.js';
import type { JobRun } from '../../job/index.js';
import type { Monitor } from '../../monitor/index.js';
import { UsageError } from '../command/exit.js';
import { tokenIn, wholeNumber } from '../command/subcommand.js';
import type { Logger } from '../terminal/logger.js';

/** A flag would show the token to every user who lists the processes. */
const TOKEN = 'SLUICE_MONITOR_TOKEN';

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

const port = wholeNumber(65_535, 0);

export const withMonitorFlags = (command: Command): Command =>
  command
    .optionsGroup('Monitoring:')
    .option('--monitor', 'serve a web page that shows and tunes the jobs')
    .addOption(
      new Option('--monitor-port <port>', "the page's port; any free one by default")
        .argParser(port)
        .implies({ monitor: true }),
    )
    .option('--exporter-port <port>', 'serve metrics for Prometheus', port)
    .option('--monitor-host <host>', `the address of both; any but loopback needs ${TOKEN}`);

/** Starts the servers that the flags ask for, which may be none. */
export async function startMonitoring(
  { monitor, monitorPort, exporterPort, monitorHost: host }: MonitorFlags,
  scheduler: PartitionScheduler | undefined,
  log: Logger,
): Promise<Monitoring> {
  const servers: Monitor[] = [];
  const token = tokenIn(TOKEN);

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
          .replace(/(a )?\btoken\b/, TOKEN),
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
