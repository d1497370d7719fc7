// What the service and its HTTP client give back. All of it is JSON, and times are ISO 8601 in UTC.
import type { WorkflowDefinition } from './definition.js';
import type { Json } from './json.js';
import type { LogLine } from './log-tail.js';
import type { Offer } from './messages.js';

/** All but `'running'` say how an instance ended. */
export type InstanceStatus = 'running' | 'succeeded' | 'failed' | 'cancelled';

export const INSTANCE_STATUSES = ['running', 'succeeded', 'failed', 'cancelled'] as const;

/** A join's job is `'waiting'` until its input is whole. */
export type JobStatus = 'waiting' | 'queued' | InstanceStatus;

/** One version of a workflow. */
export interface Workflow {
  readonly id: string;
  readonly name: string;
  /** Counts from 1. */
  readonly version: number;
  readonly registeredAt: string;
  readonly definition: WorkflowDefinition;
}

/** The latest version, with the instances of all versions counted. */
export interface WorkflowSummary extends Workflow {
  /** `started` also counts those that have been pruned. */
  readonly counts: Readonly<Record<InstanceStatus | 'started', number>>;
  /** When each of its schedules next starts an instance. */
  readonly nextRuns: readonly (string | null)[];
}

/** An instance, as lists show it. */
export interface InstanceSummary {
  readonly id: string;
  readonly workflow: string;
  readonly workflowId: string;
  readonly version: number;
  readonly status: InstanceStatus;
  readonly startedAt: string;
  readonly endedAt: string | null;
  /** Which job failed it, and why. */
  readonly error: string | null;
}

/** One run of a workflow. */
export interface Instance extends InstanceSummary {
  readonly input: Json;
  /** How many jobs each vertex has in each status. */
  readonly vertices: Readonly<Record<string, Readonly<Record<JobStatus, number>>>>;
}

/** A job, as lists show it. */
export interface JobSummary {
  readonly id: string;
  readonly instanceId: string;
  readonly vertex: string;
  /** The job whose event made it. For a join's job, the job that it gathers for. */
  readonly parentId: string | null;
  readonly status: JobStatus;
  /** How many have begun. */
  readonly attempts: number;
  readonly worker: string | null;
  /** Of its latest attempt. `null` too if it was cancelled between two. */
  readonly startedAt: string | null;
  readonly endedAt: string | null;
  /** Why the latest attempt failed. */
  readonly error: string | null;
}

/** One piece of a vertex's work, over all its attempts. */
export interface WorkflowJob extends JobSummary {
  readonly input: Json;
  readonly result: Json;
  readonly stack: string | null;
  /** When its next attempt is due, while it waits out a retry's delay. */
  readonly retryAt: string | null;
}

/** The last lines of one attempt. */
export interface AttemptLog {
  readonly attempt: number;
  /** How many earlier lines were not kept. */
  readonly dropped: number;
  readonly lines: readonly LogLine[];
}

/** Why some jobs of an instance have not started, or have not stopped. */
export interface Holdup {
  readonly vertex: string;
  /** `'stopping'`: the instance has ended, and their workers have not yet said that they stopped. */
  readonly status: 'queued' | 'stopping';
  readonly jobs: number;
  readonly reason: string;
}

/** A server that a service or a worker cannot do without, and cannot use. */
export interface WorkflowOutage {
  readonly of: 'database' | 'broker';
  readonly since: string;
  readonly message: string;
}

/** How a service or a worker is doing. */
export interface WorkflowHealth {
  /** It has not closed or failed. An outage is no reason to restart it. */
  readonly live: boolean;
  /** It is not closing, and has no outage. */
  readonly ready: boolean;
  readonly outages: readonly WorkflowOutage[];
}

/** Something that was done to a workflow or an instance, and by whom. */
export interface AuditEntry {
  readonly id: string;
  readonly at: string;
  /** The name of a token, the name given to `as`, a worker, `'schedule'` or `'service'`. */
  readonly by: string;
  /** Such as `'instance.started'` or `'job.failed'`. */
  readonly action: string;
  readonly workflow: string | null;
  readonly instanceId: string | null;
  readonly jobId: string | null;
  readonly vertex: string | null;
  readonly detail: string | null;
}

/** A worker that the service knows of. */
export interface WorkerSummary {
  readonly id: string;
  /** A `'draining'` one takes no more jobs. A `'silent'` one has missed three beats or more. */
  readonly status: 'alive' | 'draining' | 'silent';
  readonly offer: Offer;
  readonly running: number;
  readonly seenAt: string;
}

/** Says that an instance has failed or is stuck. */
export interface Alert {
  /** The same when an alert is delivered again. */
  readonly id: string;
  readonly type: 'failed' | 'stuck';
  readonly at: string;
  readonly workflow: string;
  readonly instanceId: string;
  readonly message: string;
}

/** A part of a list. */
export interface Page<T> {
  readonly items: readonly T[];
  /** Give it as `after` to get the next page. */
  readonly next: string | null;
}
