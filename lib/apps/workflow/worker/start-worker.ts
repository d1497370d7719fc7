import { randomBytes } from 'node:crypto';
import { statSync } from 'node:fs';
import { hostname } from 'node:os';
import { resolve } from 'node:path';
import { OptionError } from '../../../base/errors.js';
import { quietLog } from '../../../base/log.js';
import { checkOptions, having, required } from '../../../base/options.js';
import { amountsOf } from '../definition/amounts.js';
import type { Offer, WorkerLink, WorkflowBroker } from '../model/messages.js';
import { DEFAULT_GRACE_MS } from './cutoff.js';
import { loadActors, urlOf } from './load-actors.js';
import { LogKeeper } from './log-keeper.js';
import { machineAmounts } from './machine.js';
import { workerRules, type WorkerOptions } from './options.js';
import { runAttempt } from './run-attempt.js';
import { runInSubprocess } from './subprocess.js';
import { Worker, type WorkerSettings, type WorkflowWorker } from './worker.js';

export interface WorkflowWorkerOptions extends WorkerOptions {
  /** The one that the services have. */
  readonly broker: WorkflowBroker;
}

const brokerRule = having('what natsBroker() or redisBroker() gives', 'ordersFor');

/** Runs jobs for the services on a broker. It needs no database. */
export async function createWorkflowWorker(
  options: WorkflowWorkerOptions,
): Promise<WorkflowWorker> {
  return openWorker('createWorkflowWorker', options);
}

/** The same, with `owner` named in errors. */
export async function openWorker(
  owner: string,
  options: WorkflowWorkerOptions,
): Promise<WorkflowWorker> {
  checkOptions(owner, options, { broker: required(brokerRule), ...workerRules });
  if (options.actors === undefined && options.jobsDir === undefined) {
    throw new OptionError(`${owner}: give it actors or a jobsDir, or it can run nothing.`);
  }
  return startWorker(options.broker, options);
}

/** Starts a worker, whose options the caller has checked against `workerRules`. */
export async function startWorker(
  link: WorkerLink,
  options: WorkerOptions,
  id: string = newWorkerId(),
): Promise<WorkflowWorker> {
  const { actors: given, concurrency = 64, beatMs = 2000, graceMs = DEFAULT_GRACE_MS } = options;
  const { log } = options;
  const jobsDir = options.jobsDir === undefined ? undefined : folderAt(options.jobsDir);
  const isModule = typeof given === 'string' || given instanceof URL;
  const module = isModule ? urlOf(given) : undefined;
  const actors = isModule ? await loadActors(given) : { ...given };
  const offer: Offer = {
    // Functions cannot be sent to another process.
    executors: isModule || !given ? ['in-process', 'subprocess'] : ['in-process'],
    actors: Object.keys(actors),
    hasJobFiles: jobsDir !== undefined,
    concurrency,
    resources: amountsOf(options.resources, machineAmounts()),
  };
  const execute: WorkerSettings['execute'] = (order, { signal, report: send }) => {
    const keeper = new LogKeeper(order, send);
    const [report, own] = [keeper.report, keeper.log(log ?? quietLog)];
    return order.executor === 'subprocess'
      ? runInSubprocess(order, { module, jobsDir, signal, graceMs, report, log: own }, keeper)
      : runAttempt(order, { actors, jobsDir, signal, graceMs, report, log: own });
  };
  const toServices = link.toServices();
  const orders$ = await link.ordersFor(id);
  return new Worker({ id, offer, beatMs, graceMs, orders$, toServices, execute, log });
}

export function newWorkerId(): string {
  const host = hostname().replace(/[^\w-]/g, '-');
  return `${host.slice(0, 40)}-${process.pid}-${randomBytes(4).toString('hex')}`;
}

function folderAt(path: string): string {
  if (statSync(path, { throwIfNoEntry: false })?.isDirectory()) return resolve(path);
  throw new OptionError(
    `jobsDir takes the folder of a project, but ${resolve(path)} is no folder.`,
  );
}
