import { resolve } from 'node:path';
import type { KubeConfig } from '@kubernetes/client-node';
import { messageOf, OptionError } from '../../../base/errors.js';
import { importPeer } from '../../../base/import-peer.js';
import { describe } from '../../../base/options.js';
import { Cluster } from './cluster.js';
import type { KubernetesOptions } from './options.js';

const mistake = (message: string): OptionError => new OptionError(`kubernetes: ${message}`);

function loadOwnAccount(config: KubeConfig): void {
  if (!process.env.KUBERNETES_SERVICE_HOST) {
    throw mistake('inCluster works only in a pod, and KUBERNETES_SERVICE_HOST is not set.');
  }
  config.loadFromCluster();
}

function loadFile(config: KubeConfig, path: string, context: string | undefined): void {
  try {
    config.loadFromFile(resolve(path));
  } catch (error) {
    // After its first line, a YAML error quotes the file, which holds credentials.
    const [reason] = messageOf(error).split('\n');
    throw mistake(`cannot read the kubeconfig ${path}: ${reason ?? ''}`);
  }
  if (context !== undefined) config.setCurrentContext(context);
  if (config.getCurrentCluster()) return;
  const known = config.getContexts().map(({ name }) => describe(name));
  throw mistake(
    `${path} has no cluster for the context ${describe(config.getCurrentContext())}. ` +
      `Its contexts are: ${known.join(', ') || 'none'}.`,
  );
}

/** Loads the client and the credentials that the options name. It sends nothing yet. */
export async function connect(options: KubernetesOptions, selector: string): Promise<Cluster> {
  const { kubeconfig, context, inCluster = false } = options;
  if (inCluster === (kubeconfig !== undefined)) {
    throw mistake('give either kubeconfig or inCluster: true. No default kubeconfig is read.');
  }
  if (inCluster && context !== undefined) throw mistake('context needs a kubeconfig.');

  // Version 2 does not load on Node 20.
  const client = await importPeer(
    'Kubernetes',
    '@kubernetes/client-node@1',
    () => import('@kubernetes/client-node'),
  );
  const config = new client.KubeConfig();
  if (kubeconfig === undefined) loadOwnAccount(config);
  else loadFile(config, kubeconfig, context);
  const namespace =
    options.namespace ?? config.getContextObject(config.getCurrentContext())?.namespace;
  return new Cluster(client, config, { namespace: namespace ?? 'default', selector });
}
