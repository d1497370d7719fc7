import { randomBytes } from 'node:crypto';
import { statSync } from 'node:fs';
import { hostname } from 'node:os';
import { resolve } from 'node:path';
import { OptionError } from '../../../base/errors.js';
import { amountsOf } from '../definition/amounts.js';
import type { Resources } from '../model/definition.js';
import type { Offer, WorkerLink } from '../model/messages.js';
import type { Amounts } from '../model/plan.js';
import { DEFAULT_GRACE_MS } from './cutoff.js';
import { loadActors, urlOf } from './load-actors.js';
import { machineAmounts } from './machine.js';
import type { WorkerOptions } from './options.js';
import { runAttempt } from './run-attempt.js';
import { runInSubprocess } from './subprocess.js';
import { Worker, type WorkerSettings, type WorkflowWorker } from './worker.js';

export { workerRules, type WorkerOptions } from './options.js';
export type { WorkflowWorker } from './worker.js';

/** Starts a worker, whose options the caller has checked against `workerRules`. */
export async function startWorker(
  link: WorkerLink,
  options: WorkerOptions,
  id: string = newWorkerId(),
): Promise<WorkflowWorker> {
  const { actors: given, concurrency = 64, beatMs = 2000, graceMs = DEFAULT_GRACE_MS } = options;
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
    resources: offered(options.resources),
  };
  const execute: WorkerSettings['execute'] = (order, { signal, report }) =>
    order.executor === 'subprocess'
      ? runInSubprocess(order, { module, jobsDir, signal, graceMs, report })
      : runAttempt(order, { actors, jobsDir, signal, graceMs, report });
  const toServices = link.toServices();
  const orders$ = await link.ordersFor(id);
  return new Worker({ id, offer, beatMs, graceMs, orders$, toServices, execute });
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

function offered(resources: Resources = {}): Amounts {
  const [stated, machine] = [amountsOf(resources), machineAmounts()];
  return {
    milliCpu: (resources.cpu === undefined ? machine : stated).milliCpu,
    memoryBytes: (resources.memory === undefined ? machine : stated).memoryBytes,
    gpu: (resources.gpu === undefined ? machine : stated).gpu,
  };
}
