import { wallTime } from '../../../base/clock.js';
import { messageOf } from '../../../base/errors.js';
import { checkArgument } from '../../../base/options.js';
import { redact } from '../../../base/redact.js';
import type { HandlerContext } from '../../../kernel/lanes/handler.js';
import { failureOf } from '../model/failure.js';
import type { Assignment, ClusterWork, Outcome } from '../model/messages.js';
import { hasStatus, isOverQuota } from './api-error.js';
import type { Cluster } from './cluster.js';
import { manifestOf } from './manifest.js';
import { serviceUrlRule, type KubernetesJob, type KubernetesOptions } from './options.js';
import type { Action, Inspection, Planner } from './planner.js';
import { verdictOn } from './verdict.js';

/** How often one action is tried before it is left to a later pass. */
export const ACTION_ATTEMPTS = 4;
const QUOTA_WAIT_MS = 2000;

type Context = Pick<HandlerContext, 'signal' | 'attempt'>;

interface Parts {
  readonly options: KubernetesOptions;
  readonly work: ClusterWork;
  readonly cluster: Cluster;
  readonly planner: Planner;
}

/** Carries out actions. Each is safe to repeat, in this service or in another. */
export class Performer {
  readonly #parts: Parts;
  #overQuotaUntil = 0;

  constructor(parts: Parts) {
    this.#parts = parts;
  }

  async perform(action: Action, context: Context): Promise<void> {
    const { cluster, planner, work } = this.#parts;
    if (action.kind === 'delete') return cluster.delete(action.name, context.signal);
    // It may have been cancelled while the action waited.
    if (!planner.isRunning(action.name)) return;
    const outcome =
      action.kind === 'create'
        ? await this.#create(action.name, action.assignment, context)
        : await this.#inspect(action, context);
    if (!outcome) return;
    // Kubernetes may quote a manifest or a log. If the container has reported, this does nothing.
    const { jobId, attempt } = action.assignment;
    const key = work.keyOf({ jobId, attempt });
    const told = 'error' in outcome && {
      error: failureOf(redact(outcome.error, [key])).error,
    };
    const report = { jobId, attempt, first: 0, events: [], outcome: { ...outcome, ...told } };
    await work.report({ kind: 'attempt', ...report });
  }

  /** Asks afresh, since the copies of Jobs and of pods may lag, and each by its own amount. */
  async #inspect(
    { name, refusals }: Inspection,
    { signal }: Context,
  ): Promise<Outcome | undefined> {
    const { cluster } = this.#parts;
    const job = await cluster.job(name, signal);
    return verdictOn(job, job ? await cluster.podsOf(name, signal) : [], wallTime(), refusals);
  }

  async #create(
    name: string,
    assignment: Assignment,
    { signal, attempt }: Context,
  ): Promise<Outcome | undefined> {
    const { options, work, cluster, planner } = this.#parts;
    if (wallTime() < this.#overQuotaUntil) return undefined;
    const { serviceUrl: given, adjustJob } = options;
    const serviceUrl = typeof given === 'function' ? given() : given;
    if (serviceUrl === undefined) return undefined;

    let job: KubernetesJob;
    try {
      checkArgument('kubernetes', 'serviceUrl', serviceUrl, serviceUrlRule);
      const key = work.keyOf(assignment);
      job = manifestOf(assignment, { ownerId: work.ownerId, serviceUrl, key, adjustJob });
    } catch (error) {
      return { status: 'failed', error: `Its Job could not be written: ${messageOf(error)}` };
    }

    try {
      await cluster.create(job, signal);
      planner.noteLaunched(name);
      return undefined;
    } catch (error) {
      if (!isOverQuota(error)) return refusalIn(error, attempt);
      this.#overQuotaUntil = wallTime() + QUOTA_WAIT_MS;
      return undefined;
    }
  }
}

/** Throws a transient error. */
function refusalIn(error: unknown, attempt: number): Outcome {
  const isInvalid = hasStatus(error, 400, 413, 422);
  // An API server that has just started forbids everything until it has read its roles.
  const isForbidden = hasStatus(error, 403, 404) && attempt === ACTION_ATTEMPTS;
  if (!isInvalid && !isForbidden) throw error;
  const message = `Kubernetes refused its Job: ${messageOf(error)}`;
  return { status: 'failed', error: message, isFinal: isInvalid };
}
