import type { RetryOptions } from '../../../base/retry.js';
import type { Json } from './json.js';

/** Where a vertex's jobs run. */
export type ExecutorName = 'in-process' | 'subprocess' | 'kubernetes';

/** Quantities are written as in Kubernetes: `0.5` or `'500m'` of a core, `'512Mi'` of memory. */
export interface Resources {
  readonly cpu?: number | string;
  readonly memory?: number | string;
  readonly gpu?: number;
}

/** It has either an `actor` or a `job`. */
export interface VertexDefinition {
  readonly actor?: string;
  /** The name of a job file, in the project that the worker was given. */
  readonly job?: string;
  /** `'kubernetes'` if there is an `image`, else `'in-process'`. */
  readonly executor?: ExecutorName;
  readonly image?: string;
  readonly retry?: Omit<RetryOptions, 'when'>;
  /** For each attempt. */
  readonly timeoutMs?: number;
  /** The most jobs of this vertex that run at once, over all instances and workers. */
  readonly concurrency?: number;
  readonly resources?: Resources;
}

/** An edge: it makes jobs of one vertex from another's events. */
export interface TriggerDefinition {
  readonly from: string;
  /** An event's type, `'succeeded'` or `'failed'`. */
  readonly on: string;
  readonly to: string;
  /** JMESPath on the event's payload. */
  readonly when?: string;
  /** Gathers the events into one job for each job of this vertex. */
  readonly join?: string;
}

/** Starts an instance at set times. */
export interface ScheduleDefinition {
  readonly cron: string;
  /** An IANA name. `'UTC'` by default. */
  readonly timeZone?: string;
  readonly input?: Json;
}

/** A graph of vertices and the triggers between them. */
export interface WorkflowDefinition {
  readonly name: string;
  readonly description?: string;
  readonly vertices: Readonly<Record<string, VertexDefinition>>;
  readonly triggers?: readonly TriggerDefinition[];
  readonly schedules?: readonly ScheduleDefinition[];
  /** Overrides the service's. */
  readonly stuckAfterMs?: number;
}
