import { messageOf } from '../../../base/errors.js';
import { tokensRule } from '../../../io/http/options.js';
import { isLoopback, type SiteOptions } from '../../../io/http/site.js';
import { onDemand, type KubernetesOptions, type WorkflowLimits } from '../../workflow/index.js';
import { ExitCode, UsageError } from '../command/exit.js';
import { onStopSignals } from '../command/signals.js';
import type { Logger } from '../terminal/logger.js';
import { tokenInEnvironment } from './client.js';
import { openBroker, openDatabase } from './connections.js';
import { readDefinitions } from './definitions.js';
import { TOKEN, TOKENS } from './variables.js';
import { workerOptionsOf, type WorkerFlags } from './worker.js';

interface ServeFlags extends WorkerFlags, Partial<WorkflowLimits> {
  readonly database: string;
  readonly port: number;
  readonly host?: string;
  readonly deadAfterMs?: number;
  readonly kubeconfig?: string;
  readonly context?: string;
  readonly inCluster?: true;
  readonly namespace?: string;
  readonly serviceUrl?: string;
  readonly alertWebhook?: string;
  readonly stuckAfterMs?: number;
}

export async function serve(
  files: readonly string[],
  flags: ServeFlags,
  log: Logger,
): Promise<ExitCode> {
  const site = siteOptionsOf(flags, log);
  const options = serviceOptionsOf(flags);
  const [{ createWorkflowService }, { serveWorkflows }] = await Promise.all([
    onDemand.service(),
    onDemand.server(),
  ]);
  const definitions = await readDefinitions(files);
  /** In the order in which they are closed. */
  const opened: { readonly close: () => unknown }[] = [];
  const keep = <Thing extends (typeof opened)[number]>(thing: Thing): Thing => {
    opened.unshift(thing);
    return thing;
  };

  try {
    const database = keep(await openDatabase(flags.database));
    const broker = flags.broker
      ? keep(await openBroker(flags.broker, { name: flags.brokerName, log }))
      : undefined;
    const service = keep(
      await createWorkflowService({
        ...options,
        database: database.value,
        broker: broker?.value,
        log,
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
    const server = keep(await serveWorkflows(service, site));
    const stopped = new Promise<void>((resolve) => {
      onStopSignals(log, resolve, resolve, 'closing, and giving back the running jobs');
    });
    log.plain(`Workflows: ${server.url}`);
    await Promise.race([stopped, service.done]);
  } finally {
    await closeAll(opened);
  }
  return ExitCode.done;
}

async function closeAll([first, ...rest]: readonly { close: () => unknown }[]): Promise<void> {
  if (!first) return;
  try {
    await first.close();
  } finally {
    await closeAll(rest);
  }
}

function serviceOptionsOf(flags: ServeFlags) {
  const { deadAfterMs, stuckAfterMs, maxPayloadBytes, maxFanOut, maxJoinBytes } = flags;
  const kubernetes = kubernetesOf(flags);
  if (!flags.actors && !flags.jobsDir && !flags.broker && !kubernetes) {
    throw new UsageError(
      'Nothing could run a job. Give --actors, --jobs-dir, --broker or a cluster.',
    );
  }
  return {
    ...workerOptionsOf(flags),
    ...{ deadAfterMs, stuckAfterMs, maxPayloadBytes, maxFanOut, maxJoinBytes, kubernetes },
    alertWebhook: flags.alertWebhook || undefined,
  };
}

function kubernetesOf(flags: ServeFlags): KubernetesOptions | undefined {
  const { kubeconfig, context, inCluster, namespace, serviceUrl } = flags;
  if ((kubeconfig ?? context ?? inCluster ?? namespace ?? serviceUrl) === undefined) return;
  if (serviceUrl !== undefined && (kubeconfig === undefined) !== (inCluster === undefined)) {
    return { kubeconfig, context, inCluster, namespace, serviceUrl };
  }
  throw new UsageError('Kubernetes needs --service-url, and either --kubeconfig or --in-cluster.');
}

function siteOptionsOf({ port, host }: ServeFlags, log: Logger): SiteOptions {
  const tokens = namedTokens();
  // With both, the single one is for the other commands in the same shell.
  const token = tokens ? undefined : tokenInEnvironment();
  if (host !== undefined && !isLoopback(host) && !tokens && !token) {
    throw new UsageError(`Other machines can reach ${host}, so set ${TOKEN} or ${TOKENS}.`);
  }
  const onInternalError = (error: unknown): void => {
    log.error(`A request failed: ${messageOf(error)}`);
  };
  return { port, host, token, tokens, onInternalError };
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
