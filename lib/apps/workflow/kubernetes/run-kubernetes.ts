import type { CoreV1Event, V1Job, V1Pod } from '@kubernetes/client-node';
import {
  audit,
  combineLatest,
  defer,
  finalize,
  firstValueFrom,
  interval,
  merge,
  ReplaySubject,
  startWith,
  takeUntil,
  timer,
  type Observable,
} from 'rxjs';
import { parallel } from '../../../../operators/parallel.js';
import { queue } from '../../../../operators/queue.js';
import { sequential } from '../../../../operators/sequential.js';
import { unbatch } from '../../../../operators/unbatch.js';
import { messageOf, SluiceError } from '../../../base/errors.js';
import { MOST_ITEMS } from '../../../base/options.js';
import type { HandlerContext } from '../../../kernel/lanes/handler.js';
import type { ClusterWork } from '../model/messages.js';
import { asWakeUps } from '../model/wake-ups.js';
import { hasStatus, isSetUpFault } from './api-error.js';
import type { Cluster } from './cluster.js';
import { connect } from './connect.js';
import { OWNER_LABEL, ownerLabelOf } from './manifest.js';
import { mirror, pageOf, type Collection, type Mirrored } from './mirror.js';
import type { KubernetesOptions } from './options.js';
import { ACTION_ATTEMPTS, performer } from './performer.js';
import { Planner, type Action } from './planner.js';
import { request } from './request.js';

/** Notices what no event tells of: another service's changes, and waits that have run out. */
const PASS_EVERY_MS = 1000;
const CONCURRENCY = 8;

/** A pass looks at every attempt, so the more there are, the longer it gathers changes. */
const gatherMs = (attempts: number): number => 25 + attempts / 10;

type Copies = [Mirrored<V1Job>, Mirrored<V1Pod>, Mirrored<CoreV1Event>, unknown];

/** Wrong credentials or certificates fail the start. An outage does not. */
async function checkAccess(collection: Collection<unknown>): Promise<void> {
  await firstValueFrom(pageOf(collection)).catch((cause: unknown) => {
    if (isSetUpFault(cause)) throw new SluiceError(`kubernetes: ${messageOf(cause)}`, { cause });
    if (!hasStatus(cause, 401, 403)) return;
    throw new SluiceError(`kubernetes: the cluster refused the service: ${cause.message}`, {
      cause,
    });
  });
}

function reconcile(
  options: KubernetesOptions,
  work: ClusterWork,
  cluster: Cluster,
): Observable<unknown> {
  const planner = new Planner(work);
  const carryOut = performer(options, work, cluster, planner);
  const underWay = new Set<string>();
  const finish = ({ value }: { value: Action }): void => void underWay.delete(value.name);
  const wakes = merge(work.changes$, interval(PASS_EVERY_MS)).pipe(startWith(0));
  // A closing service drops its actions, since whichever runs next plans them again.
  const closing = new ReplaySubject<void>(1);

  async function compare([jobs, pods, refusals]: Copies) {
    // So an outage shows in the run's stats.
    if (jobs instanceof Error) throw jobs;
    if (pods instanceof Error) throw pods;
    if (refusals instanceof Error) throw refusals;
    const actions = await planner.plan(jobs, pods.values(), refusals.values());
    const fresh = actions.filter(({ name }) => !underWay.has(name));
    for (const { name } of fresh) underWay.add(name);
    return fresh;
  }

  const perform = (action: Action, { attempt }: HandlerContext): Observable<void> =>
    request(async (signal) => {
      await carryOut(action, { signal, attempt });
      finish({ value: action });
    }).pipe(takeUntil(closing));

  return combineLatest([
    mirror(cluster.jobs),
    mirror(cluster.pods),
    mirror(cluster.refusals),
    wakes,
  ]).pipe(
    audit(() => timer(gatherMs(planner.size))),
    finalize(() => {
      closing.next();
    }),
    asWakeUps('changes'),
    sequential(compare, { name: 'compare', prefetch: 1, onError: 'skip' }),
    unbatch(),
    // It holds one action for each Job at most, and lets passes go on behind a large fan-out.
    queue({ name: 'steps', capacity: MOST_ITEMS }),
    parallel(perform, {
      name: 'perform',
      concurrency: CONCURRENCY,
      retry: { attempts: ACTION_ATTEMPTS, delayMs: 250 },
      onError: finish,
    }),
  );
}

/**
 * Gives the pipeline that keeps one Job in the cluster for each attempt that should run. It rides
 * out outages, and ends only with its run. The Jobs then go on, for another service to adopt.
 */
export async function runKubernetes(
  options: KubernetesOptions,
  work: ClusterWork,
): Promise<Observable<unknown>> {
  const cluster = await connect(options, `${OWNER_LABEL}=${ownerLabelOf(work.ownerId)}`);
  await Promise.all([cluster.jobs, cluster.pods, cluster.refusals].map(checkAccess));
  return defer(() => reconcile(options, work, cluster));
}
