import { OptionError } from '../../../base/errors.js';
import {
  checkArgument,
  checkOptions,
  flag,
  oneOf,
  text,
  whole,
  type Rule,
  type Rules,
} from '../../../base/options.js';
import { planOf } from '../definition/plan-of.js';
import type {
  AuditQuery,
  InstanceQuery,
  JobQuery,
  PageQuery,
  StartOptions,
  WaitOptions,
  WorkflowApi,
} from '../model/api.js';
import { WorkflowError } from '../model/errors.js';
import type { Offer } from '../model/messages.js';
import { toPayload } from '../model/payload.js';
import { INSTANCE_STATUSES } from '../model/views.js';
import { findVersion } from '../store/find.js';
import { randomId } from '../store/ids.js';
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
import { cancelInstance, retryInstance, startInstance } from './instances.js';
import { checkRunnable, registerPlan } from './register.js';
import type { Waits } from './waits.js';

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
};
const startRules: Rules<StartOptions> = { idempotencyKey: shortText(1000) };
const waitRules: Rules<WaitOptions> = {
  signal: { takes: 'an AbortSignal', accepts: (value) => value instanceof AbortSignal },
};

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
}

/** The API, with `by` as the author of its changes. */
export function apiFor({ engine, waits, onlyOffer }: Backend, by: string): WorkflowApi {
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
      return engine.read((session) => viewInstance(session, instanceId));
    },
    async wait(instanceId, options = {}) {
      check('wait', { instanceId }, options, waitRules);
      return waits.until(instanceId, options.signal);
    },
    async cancel(instanceId) {
      check('cancel', { instanceId });
      return engine.request((unit) => cancelInstance(unit, instanceId, by), viewInstance);
    },
    async retry(instanceId) {
      check('retry', { instanceId });
      return engine.request((unit) => retryInstance(unit, instanceId, by), viewInstance);
    },
    async results(instanceId, vertex) {
      check('results', { instanceId, vertex });
      const { maxJoinBytes } = engine.settings.limits;
      return engine.read((session) => viewResults(session, instanceId, vertex, maxJoinBytes));
    },
    async instances(query = {}) {
      check('instances', {}, query, instanceRules);
      return engine.read((session) => listInstances(session, query));
    },
    async jobs(instanceId, query = {}) {
      check('jobs', { instanceId }, query, jobRules);
      return engine.read((session) => listJobs(session, instanceId, query));
    },
    async job(jobId) {
      check('job', { jobId });
      return engine.read((session) => viewJob(session, jobId));
    },
    async audit(query = {}) {
      check('audit', {}, query, auditRules);
      return engine.read((session) => listAudit(session, query));
    },
    workers: () => engine.read(viewWorkers),
  };
}
