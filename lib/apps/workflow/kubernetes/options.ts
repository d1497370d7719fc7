import {
  callable,
  either,
  flag,
  group,
  required,
  text,
  type Rule,
  type Rules,
} from '../../../base/options.js';
import { baseUrlRule } from '../../../io/http/url.js';

/** Each part of a manifest may have any field that Kubernetes knows. */
type Open<Known> = Known & Record<string, unknown>;

type Metadata = Open<{ labels: Record<string, string>; annotations: Record<string, string> }>;

type JobContainer = Open<{
  name: string;
  image: string;
  command: string[];
  env: Open<{ name: string; value?: string }>[];
  resources: Record<'requests' | 'limits', Record<string, string>>;
}>;

/** The manifest of a batch/v1 Job. Its first container runs the attempt. */
export type KubernetesJob = Open<{
  metadata: Metadata;
  spec: Open<{
    template: { metadata: Metadata; spec: Open<{ containers: [JobContainer, ...object[]] }> };
  }>;
}>;

/** The attempt that a Job is made for. */
export interface KubernetesAttempt {
  readonly workflow: string;
  readonly vertex: string;
  readonly instanceId: string;
  readonly jobId: string;
  readonly attempt: number;
}

/** It has either `kubeconfig` or `inCluster`. No default kubeconfig is ever read. */
export interface KubernetesOptions {
  /** The path of a kubeconfig file. */
  readonly kubeconfig?: string;
  /** The file's current context by default. */
  readonly context?: string;
  /** Uses the service account of the pod that this process runs in. */
  readonly inCluster?: boolean;
  /** That of the context or of the pod by default, or else `'default'`. */
  readonly namespace?: string;
  /** Where pods reach `serveWorkflows`. No Job is made while a function gives `undefined`. */
  readonly serviceUrl: string | (() => string | undefined);
  /** Changes a Job before it is made: in place, or by returning another. */
  // eslint-disable-next-line @typescript-eslint/no-invalid-void-type
  readonly adjustJob?: (job: KubernetesJob, attempt: KubernetesAttempt) => KubernetesJob | void;
}

export const serviceUrlRule: Rule = {
  ...baseUrlRule,
  accepts: (value) => typeof value === 'string' && !/\s/.test(value) && baseUrlRule.accepts(value),
};

const rules: Rules<KubernetesOptions> = {
  kubeconfig: text,
  context: text,
  inCluster: flag,
  namespace: {
    takes: 'up to 63 lower-case letters, digits and inner hyphens',
    accepts: (value) =>
      typeof value === 'string' && /^[a-z\d]([a-z\d-]{0,61}[a-z\d])?$/.test(value),
  },
  serviceUrl: required({ ...either(serviceUrlRule, callable), isSecret: true }),
  adjustJob: callable,
};

export const kubernetesRule: Rule = group(rules);
