import { OptionError } from '../../../base/errors.js';
import type { ClusterWork } from './messages.js';

const byService = new WeakMap<object, ClusterWork>();

export function keepClusterWork(service: object, work: ClusterWork): void {
  byService.set(service, work);
}

/** Each service has this, also one that only answers the containers of another's Jobs. */
export function clusterWorkOf(service: object): ClusterWork {
  const work = byService.get(service);
  if (!work) throw new OptionError('That is not a service that createWorkflowService has made.');
  return work;
}
