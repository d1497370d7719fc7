import { sql } from 'kysely';
import type { Offer } from '../model/messages.js';
import type { Amounts, PlannedVertex } from '../model/plan.js';
import { attempts, type WorkerRow } from '../store/tables.js';
import { lackOf, offerOf, RESOURCES } from './offers.js';
import { KUBERNETES } from './settings.js';
import type { UnitOfWork } from './unit-of-work.js';

/** The cluster does its own admission. This only keeps a large fan-out from flooding it. */
const MOST_KUBERNETES_JOBS = 5000;

/** A worker, or the cluster, and what it has left. */
export class Runner {
  readonly #left: Record<keyof Amounts, number> | undefined;
  slots: number;

  constructor(
    readonly id: string,
    readonly worker?: WorkerRow,
    readonly offer: Offer | undefined = worker && offerOf(worker),
  ) {
    this.slots = offer?.concurrency ?? MOST_KUBERNETES_JOBS;
    this.#left = offer && { ...offer.resources };
  }

  canEverRun(vertex: PlannedVertex): boolean {
    if (!this.offer) return vertex.executor === 'kubernetes';
    return lackOf(this.offer, vertex) === undefined;
  }

  /** How many such jobs could start now. */
  roomFor(needs: Amounts): number {
    const left = this.#left;
    const fits = RESOURCES.map((name) =>
      left && needs[name] > 0 ? Math.floor(left[name] / needs[name]) : Infinity,
    );
    return Math.max(0, Math.min(this.slots, ...fits));
  }

  take(needs: Amounts, jobs = 1): void {
    this.slots -= jobs;
    this.reserve(needs, jobs);
  }

  reserve(needs: Amounts, jobs = 1): void {
    if (this.#left) for (const name of RESOURCES) this.#left[name] -= jobs * needs[name];
  }
}

export interface Fleet {
  readonly runners: readonly Runner[];
  /** How many attempts each vertex has, over all versions, by `capKey`. */
  readonly held: Map<string, number>;
}

export const capKey = (workflow: string, { name }: PlannedVertex): string => `${workflow}/${name}`;

/** The runners that this service can give work to. */
export async function fleetOf(unit: UnitOfWork): Promise<Fleet> {
  const { ownWorker, hasBroker, hasKubernetes } = unit.settings;
  const alive = await unit.workers.where(sql`state = 'alive' order by id`);
  const runners = alive
    .filter(({ id, home }) => (home === null ? hasBroker : id === ownWorker))
    .map((worker) => new Runner(worker.id, worker));
  if (hasKubernetes) runners.push(new Runner(KUBERNETES));

  const loads = await unit.session.run<{ worker: string; lane: string; total: unknown }>(
    sql`select worker, lane, count(*) as total from ${attempts.name} group by worker, lane`,
  );
  await unit.plans.loadLanes(unit.session, loads);
  const byId = new Map(runners.map((runner) => [runner.id, runner]));
  const held = new Map<string, number>();
  for (const { worker, lane, total } of loads) {
    const { workflow, vertex } = unit.plans.lane(lane);
    const key = capKey(workflow, vertex);
    held.set(key, (held.get(key) ?? 0) + Number(total));
    byId.get(worker)?.take(vertex.needs, Number(total));
  }
  return { runners, held };
}
