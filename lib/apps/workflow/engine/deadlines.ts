// What time alone brings about: the end of a retry's delay, and an instance that counts as stuck.
import { sql } from 'kysely';
import { digits } from '../../../base/options.js';
import { counts, instances, queue, type InstanceRow } from '../store/tables.js';
import { holdupsOf } from './holdups.js';
import { raiseAlert } from './instances.js';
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
  const jobsAre = (total: number, vertex: string): string =>
    total === 1 ? `1 job of '${vertex}' is` : `${digits(total)} jobs of '${vertex}' are`;
  const running = await counts.select(
    unit.session,
    sql`where scope = ${instance.id} and status = 'running' and total > 0 order by name`,
  );
  const reasons = [
    ...(await holdupsOf(unit, instance)).map(
      ({ jobs, vertex, status, reason }) => `${jobsAre(jobs, vertex)} ${status}: ${reason}.`,
    ),
    ...running.map(({ total, name }) => `${jobsAre(total, name)} still running.`),
  ];
  const silence = `Nothing has happened for ${digits(unit.stuckAfterMsOf(instance))} ms.`;
  return [silence, ...reasons.slice(0, REASONS_SHOWN)].join(' ');
}
