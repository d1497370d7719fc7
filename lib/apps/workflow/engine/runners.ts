import { sql } from 'kysely';
import { digits } from '../../../base/options.js';
import type { Offer } from '../model/messages.js';
import type { Amounts, PlannedVertex } from '../model/plan.js';
import { attempts, type WorkerRow } from '../store/tables.js';
import { KUBERNETES } from './settings.js';
import type { UnitOfWork } from './unit-of-work.js';

const RESOURCES = ['milliCpu', 'memoryBytes', 'gpu'] as const;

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

const IN_WORDS: Record<keyof Amounts, (amount: number) => string> = {
  milliCpu: (amount) => `${amount / 1000} cpu`,
  memoryBytes: (amount) => `${digits(amount)} bytes of memory`,
  gpu: (amount) => `${amount} gpu`,
};

export const offerOf = ({ offer }: Pick<WorkerRow, 'offer'>): Offer => JSON.parse(offer) as Offer;

/** What a worker lacks ever to run the vertex, as the end of a sentence about the worker. */
export function lackOf(offer: Offer, vertex: PlannedVertex): string | undefined {
  const { executor, needs } = vertex;
  const { actor, job } = vertex.definition;
  if (!offer.executors.includes(executor)) return `has no executor '${executor}'`;
  if (actor !== undefined && !offer.actors.includes(actor)) return `has no actor '${actor}'`;
  if (job !== undefined && !offer.hasJobFiles) return `has no jobsDir for the job file '${job}'`;
  const short = RESOURCES.find((name) => needs[name] > offer.resources[name]);
  if (short === undefined) return undefined;
  const [has, needed] = [offer.resources, needs].map((amounts) => IN_WORDS[short](amounts[short]));
  return `has ${has} in all, and a job needs ${needed}`;
}
