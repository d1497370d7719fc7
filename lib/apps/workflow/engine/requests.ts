import { OptionError } from '../../../base/errors.js';
import {
  checkArgument,
  checkOptions,
  flag,
  oneOf,
  required,
  text,
  whole,
  type Rule,
  type Rules,
} from '../../../base/options.js';
import { signalRule } from '../../../kernel/flow/drain-on.js';
import { planOf } from '../definition/plan-of.js';
import type {
  AuditQuery,
  InstanceQuery,
  JobQuery,
  PageQuery,
  PruneOptions,
  StartOptions,
  WaitOptions,
  WorkflowApi,
} from '../model/api.js';
import { WorkflowError } from '../model/errors.js';
import type { Offer } from '../model/messages.js';
import { toPayload } from '../model/payload.js';
import { INSTANCE_STATUSES, type WorkflowHealth } from '../model/views.js';
import { completeId, findInstance, findVersion, isShortId } from '../store/find.js';
import { randomId } from '../store/ids.js';
import { viewLogs } from '../store/logs.js';
import { listAudit, listInstances, listJobs } from '../store/pages.js';
import {
  viewInstance,
  viewJob,
  viewResults,
  viewWorkers,
  viewWorkflows,
} from '../store/queries.js';
import { toWorkflow } from '../store/views.js';
import type { Engine } from './engine.js';
import { holdupsOf } from './holdups.js';
import { cancelInstance, retryInstance, startInstance } from './instances.js';
import { prune } from './prune.js';
import { checkRunnable, registerPlan } from './register.js';
import type { Waits } from './waits.js';

/** A hundred years. */
export const LONGEST_AGE_MS = 36_500 * 86_400_000;

/** A worker that has missed this many beats is shown as silent. */
const SILENT_BEATS = 3;

export const shortText = (longest: number): Rule => ({
  takes: `a string of 1 to ${longest} characters`,
  accepts: (value) => text.accepts(value) && String(value).length <= longest,
});

const pageRules: Rules<PageQuery> = {
  after: {
    takes: 'the next of a page',
    accepts: (value) => typeof value === 'string' && /^\d{1,15}$/.test(value),
  },
  limit: whole(1, 1000),
};
const instanceRules: Rules<InstanceQuery> = {
  ...pageRules,
  workflow: text,
  status: oneOf(...INSTANCE_STATUSES),
};
const jobRules: Rules<JobQuery> = {
  ...pageRules,
  vertex: text,
  status: oneOf('waiting', 'queued', ...INSTANCE_STATUSES),
};
const auditRules: Rules<AuditQuery> = {
  ...pageRules,
  workflow: text,
  instanceId: text,
  jobId: text,
  newestFirst: flag,
  withoutJobs: flag,
};
const pruneRules: Rules<PruneOptions> = {
  olderThanMs: required(whole(0, LONGEST_AGE_MS)),
  workflow: text,
  status: oneOf('succeeded', 'failed', 'cancelled'),
  limit: whole(1),
  dryRun: flag,
};
const startRules: Rules<StartOptions> = { idempotencyKey: shortText(1000) };
const waitRules: Rules<WaitOptions> = { signal: signalRule };

/** Refuses with a `WorkflowError`, as the HTTP client does. */
function check<Options extends object>(
  method: string,
  names: Readonly<Record<string, unknown>>,
  ...more: [] | [options: Options, rules: Rules<NoInfer<Options>>]
): void {
  try {
    for (const [name, value] of Object.entries(names)) checkArgument(method, name, value, text);
    if (more.length === 2) checkOptions(method, ...more);
  } catch (error) {
    throw error instanceof OptionError ? new WorkflowError('invalid', error.message) : error;
  }
}

export interface Backend {
  readonly engine: Engine;
  readonly waits: Waits;
  /** That of the service's own worker, if no other can come. */
  readonly onlyOffer: Offer | undefined;
  readonly health: () => WorkflowHealth;
}

/** The API, with `by` as the author of its changes. */
export function apiFor({ engine, waits, onlyOffer, health }: Backend, by: string): WorkflowApi {
  const { plans, settings } = engine;
  const wholeId = async (id: string): Promise<string> =>
    isShortId(id) ? engine.read((session) => completeId(session, id)) : id;
  return {
    async register(definition) {
      const plan = planOf(definition);
      if (onlyOffer) checkRunnable(plan, onlyOffer, engine.settings);
      return engine.request(
        (unit) => registerPlan(unit, plan, by),
        (_, row) => toWorkflow(row),
      );
    },
    workflows: () => engine.read(viewWorkflows),
    async workflow(nameOrId) {
      check('workflow', { nameOrId });
      return toWorkflow(await engine.read((session) => findVersion(session, nameOrId)));
    },
    async start(nameOrId, value, options = {}) {
      check('start', { nameOrId }, options, startRules);
      const input = toPayload(value, 'The input', engine.settings.limits.maxPayloadBytes).text;
      const start = { id: randomId(), nameOrId, input, idempotencyKey: options.idempotencyKey };
      return engine.request((unit) => startInstance(unit, start, by), viewInstance);
    },
    async status(instanceId) {
      check('status', { instanceId });
      const id = await wholeId(instanceId);
      return engine.read((session) => viewInstance(session, id));
    },
    async wait(instanceId, options = {}) {
      check('wait', { instanceId }, options, waitRules);
      return waits.until(await wholeId(instanceId), options.signal);
    },
    async cancel(instanceId) {
      check('cancel', { instanceId });
      const id = await wholeId(instanceId);
      return engine.request((unit) => cancelInstance(unit, id, by), viewInstance);
    },
    async retry(instanceId) {
      check('retry', { instanceId });
      const id = await wholeId(instanceId);
      return engine.request((unit) => retryInstance(unit, id, by), viewInstance);
    },
    async results(instanceId, vertex) {
      check('results', { instanceId, vertex });
      const { maxJoinBytes } = engine.settings.limits;
      const id = await wholeId(instanceId);
      return engine.read((session) => viewResults(session, id, vertex, maxJoinBytes));
    },
    async instances(query = {}) {
      check('instances', {}, query, instanceRules);
      return engine.read((session) => listInstances(session, query));
    },
    async jobs(instanceId, query = {}) {
      check('jobs', { instanceId }, query, jobRules);
      const id = await wholeId(instanceId);
      return engine.read((session) => listJobs(session, id, query));
    },
    async job(jobId) {
      check('job', { jobId });
      return engine.read((session) => viewJob(session, jobId));
    },
    async logs(jobId) {
      check('logs', { jobId });
      return engine.read((session) => viewLogs(session, jobId));
    },
    async holdups(instanceId) {
      check('holdups', { instanceId });
      const id = await wholeId(instanceId);
      return engine.read(async (session) =>
        holdupsOf({ session, plans, settings }, await findInstance(session, id)),
      );
    },
    async audit(query = {}) {
      check('audit', {}, query, auditRules);
      const instanceId = query.instanceId && (await wholeId(query.instanceId));
      return engine.read((session) => listAudit(session, { ...query, instanceId }));
    },
    workers: () => engine.read((session) => viewWorkers(session, SILENT_BEATS * settings.beatMs)),
    async prune(options) {
      check('prune', {}, { ...options }, pruneRules);
      return prune(engine, options, by);
    },
    health: () => Promise.resolve(health()),
  };
}
