import { OptionError } from '../../../base/errors.js';
import { checkOptions, having, required } from '../../../base/options.js';
import type { WorkflowBroker } from '../model/messages.js';
import { workerRules, type WorkerOptions } from './options.js';
import { startWorker } from './start-worker.js';
import type { WorkflowWorker } from './worker.js';

export interface WorkflowWorkerOptions extends WorkerOptions {
  /** The one that the services have. */
  readonly broker: WorkflowBroker;
}

const brokerRule = having('what natsBroker() or redisBroker() gives', 'ordersFor');

/** Runs jobs for the services on a broker. It needs no database. */
export async function createWorkflowWorker(
  options: WorkflowWorkerOptions,
): Promise<WorkflowWorker> {
  checkOptions('createWorkflowWorker', options, { broker: required(brokerRule), ...workerRules });
  if (options.actors === undefined && options.jobsDir === undefined) {
    throw new OptionError(
      'createWorkflowWorker: give it actors or a jobsDir, or it can run nothing.',
    );
  }
  return startWorker(options.broker, options);
}
