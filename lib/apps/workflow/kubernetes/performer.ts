import { wallTime } from '../../../base/clock.js';
import { messageOf } from '../../../base/errors.js';
import { checkArgument } from '../../../base/options.js';
import { redact } from '../../../base/redact.js';
import type { HandlerContext } from '../../../kernel/lanes/handler.js';
import { failureOf } from '../model/failure.js';
import { endReport, type AttemptOutcome, type ClusterWork } from '../model/messages.js';
import { hasStatus, isOverQuota, OVER_COUNT } from './api-error.js';
import type { Cluster } from './cluster.js';
import { manifestOf } from './manifest.js';
import { serviceUrlRule, type KubernetesJob, type KubernetesOptions } from './options.js';
import type { Action, Creation, Inspection, Planner } from './planner.js';
import { verdictOn } from './verdict.js';

/** How often one action is tried before it is left to a later pass. */
export const ACTION_ATTEMPTS = 4;
const QUOTA_WAIT_MS = 2000;

type Context = Pick<HandlerContext, 'signal' | 'attempt'>;

/** Gives a function that carries out actions. Each is safe to repeat, in this service or in another. */
export function performer(
  { serviceUrl: given, adjustJob }: KubernetesOptions,
  work: ClusterWork,
  cluster: Cluster,
  planner: Planner,
): (action: Action, context: Context) => Promise<void> {
  let overQuotaUntil = 0;

  /** Asks afresh, since the copies of Jobs and of pods may lag, and each by its own amount. */
  async function inspect({ name, refusals, troubleAt }: Inspection, { signal }: Context) {
    const job = await cluster.job(name, signal);
    const pods = job ? await cluster.podsOf(name, signal) : [];
    return verdictOn(job, pods, wallTime(), refusals, troubleAt);
  }

  async function create(
    { name, assignment }: Creation,
    { signal, attempt }: Context,
  ): Promise<AttemptOutcome | undefined> {
    if (wallTime() < overQuotaUntil) return undefined;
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
      if (OVER_COUNT.test(messageOf(error))) planner.noteNoRoom();
      overQuotaUntil = wallTime() + QUOTA_WAIT_MS;
      return undefined;
    }
  }

  return async (action, context) => {
    if (action.kind === 'delete') return cluster.delete(action.name, context.signal);
    // It may have been cancelled while the action waited.
    if (!planner.isRunning(action.name)) return;
    const outcome = await (action.kind === 'create'
      ? create(action, context)
      : inspect(action, context));
    if (!outcome) return;
    // Kubernetes may quote a manifest or a log. If the container has reported, this does nothing.
    const key = work.keyOf(action.assignment);
    const told = 'error' in outcome && { error: failureOf(redact(outcome.error, [key])).error };
    await work.report(endReport(action.assignment, { ...outcome, ...told }));
  };
}

/** Throws a transient error. */
function refusalIn(error: unknown, attempt: number): AttemptOutcome {
  const isInvalid = hasStatus(error, 400, 413, 422);
  // An API server that has just started forbids everything until it has read its roles.
  const isForbidden = hasStatus(error, 403, 404) && attempt === ACTION_ATTEMPTS;
  if (!isInvalid && !isForbidden) throw error;
  const message = `Kubernetes refused its Job: ${messageOf(error)}`;
  return { status: 'failed', error: message, isFinal: isInvalid };
}
