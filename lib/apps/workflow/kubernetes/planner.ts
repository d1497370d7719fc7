import type { CoreV1Event, V1Job, V1Pod } from '@kubernetes/client-node';
import { wallTime } from '../../../base/clock.js';
import type { Assignment, ClusterWork } from '../model/messages.js';
import { OVER_COUNT } from './api-error.js';
import { ATTEMPT_LABEL, jobNameOf } from './manifest.js';
import { hasEnded, hasExited, hasTroubleStarting, verdictOn, wasDismissed } from './verdict.js';

/** A container that has just reported needs a moment to exit, and deleting it would lose its log. */
const EXIT_GRACE_MS = 5000;

export interface Creation {
  readonly kind: 'create';
  readonly name: string;
  readonly assignment: Assignment;
}

export interface Inspection extends Omit<Creation, 'kind'> {
  readonly kind: 'inspect';
  readonly refusals: readonly CoreV1Event[];
  readonly troubleAt: number | undefined;
}

export type Action = Creation | Inspection | { readonly kind: 'delete'; readonly name: string };

type GroupKey = string | undefined;

function grouped<T>(
  objects: Iterable<T>,
  keyOf: (object: T) => GroupKey,
): (key: GroupKey) => readonly T[] {
  const groups = new Map<GroupKey, T[]>();
  for (const object of objects) {
    const key = keyOf(object);
    groups.set(key, [...(groups.get(key) ?? []), object]);
  }
  return (key) => groups.get(key) ?? [];
}

/** Compares the attempts that should run with the Jobs that do. Its copy of those may lag. */
export class Planner {
  readonly #work: Pick<ClusterWork, 'ownerId' | 'running'>;
  #running = new Map<string, Assignment>();
  /** Running attempts that have had a Job. If it is missing, it was deleted. */
  readonly #launched = new Set<string>();
  /** When each Job was first seen to have outlived its attempt. */
  #leftoverSince = new Map<string, number>();
  /** When each running attempt's pod was first seen to have trouble starting. */
  readonly #troubleAt = new Map<string, number>();
  #needsRoom = false;

  constructor(work: Pick<ClusterWork, 'ownerId' | 'running'>) {
    this.#work = work;
  }

  get size(): number {
    return this.#running.size;
  }

  isRunning(name: string): boolean {
    return this.#running.has(name);
  }

  noteLaunched(name: string): void {
    this.#launched.add(name);
  }

  /** A quota of objects has refused a Job, so the next pass deletes those that have finished. */
  noteNoRoom(): void {
    this.#needsRoom = true;
  }

  async plan(
    liveJobs: ReadonlyMap<string, V1Job>,
    pods: Iterable<V1Pod>,
    events: Iterable<CoreV1Event> = [],
  ): Promise<Action[]> {
    // The Jobs are read first. Otherwise one that another service has just made would look left over.
    const jobs = new Map(liveJobs);
    const podsOf = grouped(pods, ({ metadata }) => metadata?.labels?.[ATTEMPT_LABEL]);
    const refusalsOf = grouped(events, ({ involvedObject }) => involvedObject.uid);
    const running = await this.#work.running();
    this.#running = new Map(running.map((one) => [jobNameOf(this.#work.ownerId, one), one]));
    for (const known of [this.#launched, this.#troubleAt]) {
      for (const name of known.keys()) if (!this.isRunning(name)) known.delete(name);
    }
    const lacksRoomForPod = (name: string): boolean =>
      podsOf(name).length === 0 &&
      refusalsOf(jobs.get(name)?.metadata?.uid).some(({ message = '' }) =>
        OVER_COUNT.test(message),
      );
    const needsRoom = this.#needsRoom || [...this.#running.keys()].some(lacksRoomForPod);
    this.#needsRoom = false;

    const now = wallTime();
    const actions: Action[] = [];
    const leftoverSince = new Map<string, number>();
    for (const [name, job] of jobs) {
      if (this.isRunning(name)) {
        this.#launched.add(name);
      } else if (!job.metadata?.deletionTimestamp) {
        const since = this.#leftoverSince.get(name) ?? now;
        leftoverSince.set(name, since);
        if (mustGo(job, podsOf(name), now - since, needsRoom))
          actions.push({ kind: 'delete', name });
      }
    }
    this.#leftoverSince = leftoverSince;

    for (const [name, assignment] of this.#running) {
      const job = jobs.get(name);
      const refusals = refusalsOf(job?.metadata?.uid);
      if (!this.#troubleAt.has(name) && podsOf(name).some(hasTroubleStarting)) {
        this.#troubleAt.set(name, now);
      }
      const troubleAt = this.#troubleAt.get(name);
      if (!this.#launched.has(name)) actions.push({ kind: 'create', name, assignment });
      else if (verdictOn(job, podsOf(name), now, refusals, troubleAt)) {
        actions.push({ kind: 'inspect', name, assignment, refusals, troubleAt });
      }
    }
    return actions;
  }
}

/** A Job that ran to its own end stays until its TTL, for its log, unless a quota needs its place. */
function mustGo(
  job: V1Job,
  pods: readonly V1Pod[],
  leftoverMs: number,
  needsRoom: boolean,
): boolean {
  if (hasEnded(job) || pods.some(hasExited)) return needsRoom || pods.some(wasDismissed);
  return leftoverMs >= EXIT_GRACE_MS || !pods.some(({ spec }) => spec?.nodeName);
}
