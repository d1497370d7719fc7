import { checkArgument, checkOptions } from '../../../base/options.js';
import { siteRules, type SiteOptions } from '../../../io/http/site.js';
import { openMonitor, serviceRule, type Monitor } from '../../monitor/index.js';
import { attemptRoutes } from '../http/attempt-routes.js';
import { probeRoutes } from '../http/probes.js';
import { clusterWorkOf } from '../model/cluster-work.js';
import type { WorkflowService } from './create-service.js';

export type ServeWorkflowsOptions = SiteOptions;

/** Serves a service's API, its web page, `/metrics`, `/healthz` and `/readyz`. Closing it leaves the service open. */
export async function serveWorkflows(
  service: WorkflowService,
  options: ServeWorkflowsOptions = {},
): Promise<Monitor> {
  return openSite('serveWorkflows', service, options);
}

/** The same, with `owner` named in errors. */
export async function openSite(
  owner: string,
  service: WorkflowService,
  options: SiteOptions,
): Promise<Monitor> {
  checkArgument(owner, 'service', service, serviceRule);
  checkOptions(owner, options, siteRules);
  const routes = { ...attemptRoutes(clusterWorkOf(service)), ...probeRoutes(service.health) };
  const site = { ...options, workflows: service };
  return openMonitor(owner, service.runs, site, { routes });
}
