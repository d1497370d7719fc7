import { createHash } from 'node:crypto';
import { attemptUrl, KEY_VARIABLE, URL_VARIABLE } from '../model/container-protocol.js';
import type { Assignment } from '../model/messages.js';
import type { Amounts } from '../model/plan.js';
import type { KubernetesJob, KubernetesOptions } from './options.js';

export const OWNER_LABEL = 'rx-sluice/owner';
/** On a Job and on its pod: the Job's name. */
export const ATTEMPT_LABEL = 'rx-sluice/attempt';

const KEEP_FINISHED_SECONDS = 3600;
/** The container times the attempt itself. The pod's deadline also covers pulling the image. */
const START_UP_SECONDS = 300;

export interface JobSettings extends Pick<KubernetesOptions, 'adjustJob'> {
  readonly ownerId: string;
  readonly serviceUrl: string;
  readonly key: string;
}

const digest = (...parts: readonly unknown[]): string =>
  createHash('sha256').update(JSON.stringify(parts)).digest('hex').slice(0, 20);

/** Fit for a name or a label. It is for people to read, and need not be unique. */
const slug = (name: string, longest = 63): string =>
  name
    .toLowerCase()
    .replace(/[^a-z\d]+/g, '-')
    .slice(0, longest)
    .replace(/^-|-$/g, '') || 'job';

export const ownerLabelOf = (ownerId: string): string => digest(ownerId);

/** Every service gives an attempt the same name, so the cluster lets only one make its Job. */
export const jobNameOf = (ownerId: string, { vertex, jobId, attempt }: Assignment): string =>
  `${slug(vertex, 24)}-${digest(ownerId, jobId)}-${attempt}`;

function resourcesOf({ milliCpu, memoryBytes, gpu }: Amounts) {
  // Kubernetes refuses a request for a GPU that has no limit. A limit on CPU would only throttle.
  const limits = {
    ...(memoryBytes > 0 && { memory: String(memoryBytes) }),
    ...(gpu > 0 && { 'nvidia.com/gpu': String(gpu) }),
  };
  return { requests: { ...(milliCpu > 0 && { cpu: `${milliCpu}m` }), ...limits }, limits };
}

function standardJob(assignment: Assignment, { serviceUrl, key }: JobSettings): KubernetesJob {
  const { workflow, vertex, instanceId, jobId, image = '', timeoutMs, needs } = assignment;
  const metadata = () => ({
    labels: {
      'app.kubernetes.io/managed-by': 'rx-sluice',
      'rx-sluice/workflow': slug(workflow),
      'rx-sluice/vertex': slug(vertex),
      'rx-sluice/instance': slug(instanceId),
    },
    annotations: { 'rx-sluice/instance-id': instanceId, 'rx-sluice/job-id': jobId },
  });
  const container = {
    name: 'actor',
    image,
    command: ['sluice', 'workflow', 'actor'],
    env: [
      { name: URL_VARIABLE, value: attemptUrl(serviceUrl, assignment) },
      { name: KEY_VARIABLE, value: key },
    ],
    resources: resourcesOf(needs),
    terminationMessagePolicy: 'FallbackToLogsOnError',
  };
  // On the pod, since the Job's own deadline would count the wait for a node.
  const deadline = timeoutMs !== undefined && {
    activeDeadlineSeconds: Math.ceil(timeoutMs / 1000) + START_UP_SECONDS,
  };
  return {
    apiVersion: 'batch/v1',
    kind: 'Job',
    metadata: metadata(),
    spec: {
      ttlSecondsAfterFinished: KEEP_FINISHED_SECONDS,
      template: { metadata: metadata(), spec: { containers: [container], ...deadline } },
    },
  };
}

/** An attempt's Job, as the user has adjusted it. */
export function manifestOf(assignment: Assignment, settings: JobSettings): KubernetesJob {
  const { workflow, vertex, instanceId, jobId, attempt } = assignment;
  const standard = standardJob(assignment, settings);
  const job =
    settings.adjustJob?.(standard, { workflow, vertex, instanceId, jobId, attempt }) ?? standard;
  if (!(job as Partial<KubernetesJob>).spec?.template) {
    throw new TypeError('It must return a Job or nothing, and cannot be async.');
  }

  // Finding the Job again, and running it once, depend on these. So they are set last.
  const name = jobNameOf(settings.ownerId, assignment);
  const labels = { [OWNER_LABEL]: ownerLabelOf(settings.ownerId), [ATTEMPT_LABEL]: name };
  const { template } = job.spec;
  for (const { metadata } of [job, template]) metadata.labels = { ...metadata.labels, ...labels };
  job.metadata.name = name;
  job.spec.backoffLimit = 0;
  template.spec.restartPolicy = 'Never';
  return job;
}
