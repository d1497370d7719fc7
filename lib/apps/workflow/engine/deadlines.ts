// What time alone brings about: the end of a retry's delay, and an instance that counts as stuck.
import { sql } from 'kysely';
import { digits } from '../../../base/options.js';
import type { PlannedVertex } from '../model/plan.js';
import { laneOf } from '../store/ids.js';
import { counts, instances, queue, type CountRow, type InstanceRow } from '../store/tables.js';
import { raiseAlert } from './instances.js';
import { lackOf, offerOf } from './runners.js';
import type { UnitOfWork } from './unit-of-work.js';

const STUCK_AT_ONCE = 500;
const REASONS_SHOWN = 5;

export async function deadlinesOf({
  session,
}: UnitOfWork): Promise<Record<'dueAt' | 'stuckAt', number>> {
  const [row] = await session.run<{ due: unknown; stuck: unknown }>(sql`select
    (select min(due_at) from ${queue.name} where due_at > 0) as due,
    (select min(stuck_at) from ${instances.name} where stuck_at is not null) as stuck`);
  return { dueAt: Number(row?.due ?? Infinity), stuckAt: Number(row?.stuck ?? Infinity) };
}

export async function endDelays(unit: UnitOfWork): Promise<void> {
  unit.isNews = true;
  await unit.session.run(
    sql`update ${queue.name} set due_at = 0 where due_at > 0 and due_at <= ${unit.now}`,
  );
}

/** Raises one alert for each episode. The instance's next event begins a new one. */
export async function raiseStuck(unit: UnitOfWork): Promise<void> {
  await unit.save();
  const stuck = await unit.instances.where(sql`stuck_at <= ${unit.now} limit ${STUCK_AT_ONCE}`);
  await unit.loadInstances(stuck.map(({ id }) => id));
  for (const instance of stuck) {
    const message = await explain(unit, instance);
    unit.instances.change(instance, { stuckAt: null });
    unit.record('instance.stuck', { instance, detail: message });
    raiseAlert(unit, instance, 'stuck', message);
  }
}

async function explain(unit: UnitOfWork, instance: InstanceRow): Promise<string> {
  const open = await counts.select(
    unit.session,
    sql`where scope = ${instance.id} and status in ('queued', 'running') and total > 0
      order by status, name limit ${REASONS_SHOWN}`,
  );
  const sentences = [`Nothing has happened for ${digits(unit.stuckAfterMsOf(instance))} ms.`];
  for (const count of open) sentences.push(await reasonFor(unit, instance, count));
  return sentences.join(' ');
}

async function reasonFor(
  unit: UnitOfWork,
  instance: InstanceRow,
  count: CountRow,
): Promise<string> {
  const { name, status, total } = count;
  const jobs = total === 1 ? `1 job of '${name}' is` : `${digits(total)} jobs of '${name}' are`;
  if (status === 'running') return `${jobs} still running.`;
  const vertex = unit.plans.vertex(instance.workflowId, name);
  const ready = sql`where due_at = 0 and lane = ${laneOf(instance.workflowId, name)} limit 1`;
  const isDelayed = (await queue.select(unit.session, ready)).length === 0;
  return `${jobs} queued: ${isDelayed ? "a retry's delay is not over" : await obstacle(unit, vertex)}.`;
}

async function obstacle(unit: UnitOfWork, vertex: PlannedVertex): Promise<string> {
  const { concurrency } = vertex.definition;
  const orCap = concurrency === undefined ? '' : `, or the vertex's cap of ${concurrency} is met`;
  if (vertex.executor === 'kubernetes') {
    return unit.settings.hasKubernetes
      ? `the cluster has the most Jobs that it is given${orCap}`
      : 'this service has no kubernetes option';
  }
  const workers = await unit.workers.where(sql`state = 'alive' order by id`);
  const lacks = workers.map((worker) => lackOf(offerOf(worker), vertex));
  if (lacks.length === 0) return 'there is no worker';
  if (lacks.includes(undefined)) return `the workers that can run it are full${orCap}`;
  return `no worker can run it, since each ${[...new Set(lacks)].join(', or ')}`;
}
