// Why jobs have not started, or have not stopped.
import { sql } from 'kysely';
import type { PlannedVertex } from '../model/plan.js';
import type { Holdup } from '../model/views.js';
import { parseLane } from '../store/ids.js';
import { attempts, counts, jobs, queue, workers, type InstanceRow } from '../store/tables.js';
import { timeOf } from '../store/views.js';
import { lackOf, offerOf } from './runners.js';
import type { UnitOfWork } from './unit-of-work.js';

type Reader = Pick<UnitOfWork, 'session' | 'plans' | 'settings'>;

export async function holdupsOf(reader: Reader, instance: InstanceRow): Promise<Holdup[]> {
  await reader.plans.load(reader.session, [instance.workflowId]);
  return [...(await stopping(reader, instance)), ...(await queued(reader, instance))];
}

async function stopping({ session }: Reader, { id }: InstanceRow): Promise<Holdup[]> {
  const rows = await session.run<{ lane: string; worker: string; total: unknown }>(sql`
    select lane, worker, count(*) as total from ${attempts.name}
    where instance_id = ${id} and is_stopped = 1 group by lane, worker order by lane, worker`);
  return rows.map(({ lane, worker, total }) => ({
    vertex: parseLane(lane).vertex,
    status: 'stopping',
    jobs: Number(total),
    reason: `worker ${worker} has not confirmed the stop`,
  }));
}

async function queued(reader: Reader, instance: InstanceRow): Promise<Holdup[]> {
  const { session, plans } = reader;
  const groups = await counts.select(
    session,
    sql`where scope = ${instance.id} and status = 'queued' and total > 0 order by name`,
  );
  if (groups.length === 0) return [];
  // A cross join makes SQLite begin with the delayed jobs, which are few.
  const delays = await session.run<{ vertex: string; total: unknown; due: unknown }>(sql`
    select vertex, count(*) as total, min(due_at) as due
    from ${queue.name} as line cross join ${jobs.name} as job
    where due_at > 0 and job.id = line.id and instance_id = ${instance.id} group by vertex`);
  const holdups: Holdup[] = [];
  for (const { name: vertex, total } of groups) {
    const delay = delays.find((each) => each.vertex === vertex);
    const delayed = Number(delay?.total ?? 0);
    if (delay) {
      const reason = `a retry's delay lasts until ${timeOf(Number(delay.due))}`;
      holdups.push({ vertex, status: 'queued', jobs: delayed, reason });
    }
    if (total === delayed) continue;
    const reason = await obstacle(reader, instance, plans.vertex(instance.workflowId, vertex));
    holdups.push({ vertex, status: 'queued', jobs: total - delayed, reason });
  }
  return holdups;
}

async function obstacle(
  reader: Reader,
  { workflow }: InstanceRow,
  vertex: PlannedVertex,
): Promise<string> {
  const { concurrency } = vertex.definition;
  if (concurrency !== undefined && (await heldBy(reader, workflow, vertex)) >= concurrency) {
    return `the vertex's concurrency of ${concurrency} is met`;
  }
  if (vertex.executor === 'kubernetes') {
    return reader.settings.hasKubernetes
      ? 'the cluster has the most Jobs that it is given'
      : 'this service has no kubernetes option';
  }
  const present = sql`where state in ('alive', 'closing') order by id`;
  const all = await workers.select(reader.session, present, ['state', 'offer']);
  if (all.length === 0) return 'there is no worker';
  const able = all.filter((worker) => lackOf(offerOf(worker), vertex) === undefined);
  if (able.some(({ state }) => state === 'alive')) return 'the workers that can run it are full';
  if (able.length > 0) return 'the workers that can run it are draining';
  const lacks = new Set(all.map((worker) => lackOf(offerOf(worker), vertex)));
  return `no worker can run it, since each ${[...lacks].join(', or ')}`;
}

/** How many attempts a vertex has, over all instances and versions. */
async function heldBy(
  { session, plans }: Reader,
  workflow: string,
  { name }: PlannedVertex,
): Promise<number> {
  const loads = await session.run<{ lane: string; total: unknown }>(
    sql`select lane, count(*) as total from ${attempts.name} group by lane`,
  );
  await plans.loadLanes(session, loads);
  return loads.reduce((sum, { lane, total }) => {
    const other = plans.lane(lane);
    return other.workflow === workflow && other.vertex.name === name ? sum + Number(total) : sum;
  }, 0);
}
