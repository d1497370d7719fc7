// The commands that run until a signal stops them.
import { messageOf } from '../../../base/errors.js';
import type { Listener } from '../../../io/http/listen.js';
import { tokensRule } from '../../../io/http/options.js';
import { isLoopback, type SiteOptions } from '../../../io/http/site.js';
import {
  onDemand,
  type KubernetesOptions,
  type Resources,
  type WorkerOptions,
  type WorkflowHealth,
} from '../../workflow/index.js';
import { ExitCode, UsageError } from '../command/exit.js';
import { onStopSignals } from '../command/signals.js';
import type { Perform } from '../command/subcommand.js';
import type { Logger } from '../terminal/logger.js';
import { tokenInEnvironment } from './client.js';
import { openBroker, openDatabase } from './connections.js';
import { readDefinitions } from './definitions.js';
import { READ_ONLY_TOKEN, TOKEN, TOKENS } from './variables.js';

// A flag that is not named here is the library's option of the same name.
interface WorkerFlags extends WorkerOptions, Resources {
  readonly broker?: string;
  readonly brokerName?: string;
  readonly drainTimeoutMs?: number;
  readonly port?: number;
  readonly host?: string;
}

interface ServeFlags extends Omit<WorkerFlags, 'drainTimeoutMs'>, Partial<KubernetesOptions> {
  readonly database: string;
  readonly port: number;
  readonly alertWebhook?: string;
  readonly retention?: number;
}

export const work: Perform<WorkerFlags> = async (_, flags, log) => {
  const { broker: url, brokerName, drainTimeoutMs, port, host, ...rest } = flags;
  const { cpu, memory, gpu, ...options } = rest;
  if (host !== undefined && port === undefined) throw new UsageError('--host needs --port.');
  if (!url) throw new UsageError('A worker needs --broker.');
  if ((options.actors ?? options.jobsDir) === undefined) {
    throw new UsageError('A worker needs --actors or --jobs-dir.');
  }
  const { openWorker } = await onDemand.worker();
  const { value: broker, close } = await openBroker(url, { name: brokerName, log });
  let health = (): WorkflowHealth => ({ live: true, ready: false, outages: [] });
  let probes: Listener | undefined;
  try {
    // First, so that a port that is taken ends a worker that has no jobs yet.
    if (port !== undefined) {
      const { serveProbes } = await onDemand.probes();
      probes = await serveProbes('worker', () => health(), { port, host });
      log.plain(`Health: ${probes.address.url}/readyz`);
    }
    const resources = { cpu, memory, gpu };
    const worker = await openWorker('worker', { ...options, resources, broker, log });
    health = worker.health;
    onStopSignals(
      log,
      () => void worker.close({ timeoutMs: drainTimeoutMs }),
      () => void worker.close(),
      'closing, and giving back the jobs that do not finish',
    );
    log.info(`Worker ${worker.id} is ready.`);
    await worker.done;
    return ExitCode.done;
  } finally {
    await probes?.close();
    await close();
  }
};

export const serve: Perform<ServeFlags> = async (files, flags, log) => {
  const { port, host, database, broker, brokerName, cpu, memory, gpu, ...rest } = flags;
  const { kubeconfig, context, inCluster, namespace, serviceUrl, retention, ...options } = rest;
  const site = siteOptionsOf({ port, host }, log);
  const kubernetes = kubernetesOf({ kubeconfig, context, inCluster, namespace, serviceUrl });
  if (!options.actors && !options.jobsDir && !broker && !kubernetes) {
    throw new UsageError(
      'Nothing could run a job. Give --actors, --jobs-dir, --broker or a cluster.',
    );
  }
  const definitions = await readDefinitions(files);
  const { openService } = await onDemand.service();
  const { openSite } = await onDemand.server();
  /** In the order in which they are closed. */
  const opened: Closable[] = [];
  const keep = <Thing extends Closable>(thing: Thing): Thing => {
    opened.unshift(thing);
    return thing;
  };

  try {
    const service = keep(
      await openService('serve', {
        ...options,
        database: keep(await openDatabase(database)).value,
        broker: broker
          ? keep(await openBroker(broker, { name: brokerName, log })).value
          : undefined,
        resources: { cpu, memory, gpu },
        kubernetes,
        retentionMs: retention,
        log,
        alertWebhook: options.alertWebhook || undefined,
        onAlert({ instanceId, workflow, message }) {
          log.warn(`${instanceId} (${workflow}): ${message}`);
        },
      }),
    );
    for (const definition of definitions) {
      const { name, version } = await service.register(definition);
      log.info(`${name} is at version ${version}.`);
    }
    // Last, so that whoever finds the port open finds the workflows too.
    const server = keep(await openSite('serve', service, site));
    const stopped = new Promise<void>((resolve) => {
      onStopSignals(log, resolve, resolve, 'closing, and giving back the running jobs');
    });
    log.plain(`Workflows: ${server.url}`);
    await Promise.race([stopped, service.done]);
  } finally {
    await closeAll(opened);
  }
  return ExitCode.done;
};

type Closable = Record<'close', () => unknown>;

async function closeAll([first, ...rest]: readonly Closable[]): Promise<void> {
  if (!first) return;
  try {
    await first.close();
  } finally {
    await closeAll(rest);
  }
}

function kubernetesOf(flags: Partial<KubernetesOptions>): KubernetesOptions | undefined {
  const { kubeconfig, context, inCluster, namespace, serviceUrl } = flags;
  if ((kubeconfig ?? context ?? inCluster ?? namespace ?? serviceUrl) === undefined) return;
  if (serviceUrl !== undefined && (kubeconfig === undefined) !== (inCluster === undefined)) {
    return { ...flags, serviceUrl };
  }
  throw new UsageError('Kubernetes needs --service-url, and either --kubeconfig or --in-cluster.');
}

function siteOptionsOf({ port, host }: SiteOptions, log: Logger): SiteOptions {
  const tokens = namedTokens();
  // With both, the single one is for the other commands in the same shell.
  const token = tokens ? undefined : tokenInEnvironment();
  const readOnlyToken = tokenInEnvironment(READ_ONLY_TOKEN);
  if (host !== undefined && !isLoopback(host) && !tokens && !token && !readOnlyToken) {
    throw new UsageError(`Other machines can reach ${host}, so set ${TOKEN} or ${TOKENS}.`);
  }
  const onInternalError = (error: unknown): void => {
    log.error(`A request failed: ${messageOf(error)}`);
  };
  return { port, host, token, tokens, readOnlyToken, onInternalError };
}

function namedTokens(): SiteOptions['tokens'] {
  const pairs = process.env[TOKENS]?.match(/[^\s,]+/g);
  if (!pairs) return undefined;
  const tokens = Object.fromEntries(
    pairs.map((pair) => {
      const [name = '', ...token] = pair.split('=');
      return [name, token.join('=')];
    }),
  );
  if (Object.keys(tokens).length === pairs.length && tokensRule.accepts(tokens)) return tokens;
  throw new UsageError(`${TOKENS} is written name=token,name=token. It takes ${tokensRule.takes}.`);
}
