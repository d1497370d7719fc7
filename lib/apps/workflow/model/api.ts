import type { WorkflowDefinition } from './definition.js';
import type { Json } from './json.js';
import type {
  AttemptLog,
  AuditEntry,
  Holdup,
  Instance,
  InstanceStatus,
  InstanceSummary,
  JobStatus,
  JobSummary,
  Page,
  WorkerSummary,
  Workflow,
  WorkflowHealth,
  WorkflowJob,
  WorkflowSummary,
} from './views.js';

export interface StartOptions {
  /** A second start of the workflow with this key gives the first one's instance. */
  readonly idempotencyKey?: string;
}

export interface WaitOptions {
  /** Ends the wait, and not the instance. */
  readonly signal?: AbortSignal;
}

/** Which part of a list to give. */
export interface PageQuery {
  /** The `next` of the page before. */
  readonly after?: string;
  /** 100 by default, and 1,000 at most. */
  readonly limit?: number;
}

/** Which instances `instances` lists. */
export interface InstanceQuery extends PageQuery {
  readonly workflow?: string;
  readonly status?: InstanceStatus;
}

/** Which jobs `jobs` lists. */
export interface JobQuery extends PageQuery {
  readonly vertex?: string;
  readonly status?: JobStatus;
}

/** Which entries `audit` lists. */
export interface AuditQuery extends PageQuery {
  readonly workflow?: string;
  readonly instanceId?: string;
  readonly jobId?: string;
  readonly newestFirst?: boolean;
  /** Leaves out the entries of jobs, which are nearly all. */
  readonly withoutJobs?: boolean;
}

/** Which ended instances `prune` deletes. */
export interface PruneOptions {
  /** Those that ended at least this long ago. */
  readonly olderThanMs: number;
  /** Only the instances of the workflow with this name. */
  readonly workflow?: string;
  /** Only the instances that ended so. */
  readonly status?: Exclude<InstanceStatus, 'running'>;
  /** At most this many, the oldest first. */
  readonly limit?: number;
  /** Counts them, and deletes nothing. */
  readonly dryRun?: boolean;
}

/** What `prune` has deleted. */
export interface Pruned {
  readonly instances: number;
}

/**
 * What a service and its HTTP client both do. A refusal is a `WorkflowError`. The first 8 or more
 * characters of an instance's id can stand for it.
 */
export interface WorkflowApi {
  /** Takes an object, or JSON or YAML text. One that differs from the latest makes a new version. */
  readonly register: (definition: WorkflowDefinition | string) => Promise<Workflow>;
  readonly workflows: () => Promise<WorkflowSummary[]>;
  /** A name stands for its latest version. */
  readonly workflow: (nameOrId: string) => Promise<Workflow>;
  readonly start: (nameOrId: string, input?: unknown, options?: StartOptions) => Promise<Instance>;
  readonly status: (instanceId: string) => Promise<Instance>;
  /** Resolves when the instance has ended, in whichever way. */
  readonly wait: (instanceId: string, options?: WaitOptions) => Promise<Instance>;
  readonly cancel: (instanceId: string) => Promise<Instance>;
  /** Carries on with a failed instance, from its failed jobs. What succeeded is not run again. */
  readonly retry: (instanceId: string) => Promise<Instance>;
  /** The results of a vertex's jobs that succeeded, in fan-out order. */
  readonly results: (instanceId: string, vertex: string) => Promise<Json[]>;
  /** The newest first. */
  readonly instances: (query?: InstanceQuery) => Promise<Page<InstanceSummary>>;
  /** In the order in which they were made. */
  readonly jobs: (instanceId: string, query?: JobQuery) => Promise<Page<JobSummary>>;
  readonly job: (jobId: string) => Promise<WorkflowJob>;
  /** Of a job's latest attempts that logged anything, the oldest first. */
  readonly logs: (jobId: string) => Promise<AttemptLog[]>;
  /** Why jobs are queued, and which have not yet stopped. */
  readonly holdups: (instanceId: string) => Promise<Holdup[]>;
  readonly audit: (query?: AuditQuery) => Promise<Page<AuditEntry>>;
  readonly workers: () => Promise<WorkerSummary[]>;
  /** Deletes ended instances for good, with their jobs, logs and audit entries. */
  readonly prune: (options: PruneOptions) => Promise<Pruned>;
  /** It asks no database, so it answers at once in an outage. */
  readonly health: () => Promise<WorkflowHealth>;
}
