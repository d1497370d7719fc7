import type { Log } from '../../../base/log.js';
import type { WorkflowLimits } from '../model/limits.js';

/** What one service is, and what it can reach. */
export interface ServiceSettings {
  readonly serviceId: string;
  readonly limits: WorkflowLimits;
  readonly beatMs: number;
  readonly deadAfterMs: number;
  readonly stuckAfterMs: number;
  /** The id of the worker inside it. */
  readonly ownWorker: string | undefined;
  readonly hasBroker: boolean;
  readonly hasKubernetes: boolean;
  readonly log: Log;
}

/** The worker that stands for the cluster. It never dies, and gets no orders. */
export const KUBERNETES = 'kubernetes';

/** The author of what nobody asked for. */
export const SERVICE = 'service';

// The addresses of the outbox. A worker inside a service has its id as its address.
export const BROKER = '/broker';
export const ALERTS = '/alerts';
