// What a service adds to a monitor: its page, its API and its metrics.
import { withDeadline } from '../../../base/deadline.js';
import { each, extendMonitor, metricsOf, type MetricSet } from '../../monitor/index.js';
import type { WorkflowApi } from '../model/api.js';
import { INSTANCE_STATUSES, type WorkflowSummary } from '../model/views.js';
import { apiRoutes, type ServedService } from './api-routes.js';

/** A scrape is given up after 10 s by default. */
const DATABASE_MS = 3000;

const ofWorkflow = metricsOf((workflows: WorkflowSummary[]) =>
  workflows.map(({ name, counts }) => [{ workflow: name }, counts]),
);

// prettier-ignore
const METRICS = [
  ofWorkflow('counter', 'sluice.workflow.started', 'Instances started.', (counts) => counts.started),
  ofWorkflow('gauge', 'sluice.workflow.instances', 'Instances in each status.',
    (counts) => each('status', INSTANCE_STATUSES, (status) => counts[status])),
];

const metricsOn = (api: WorkflowApi): MetricSet<WorkflowSummary[]> => ({
  // The runs' figures matter most when the database is down.
  read: () => withDeadline(() => api.workflows(), { timeoutMs: DATABASE_MS }).catch(() => []),
  metrics: METRICS,
});

/** Makes a service fit for the monitor's option `workflows`. */
export function showInMonitor(service: ServedService): void {
  extendMonitor(service, (given) => ({
    page: 'workflow',
    routes: apiRoutes(given),
    metrics: metricsOn(given),
    probe: () => given.health(),
  }));
}
