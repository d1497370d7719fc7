// Deletes ended instances, in transactions that are short enough for running ones to go on.
import { sql } from 'kysely';
import { wallTime } from '../../../base/clock.js';
import { digits } from '../../../base/options.js';
import { latestDue, scheduleKey } from '../definition/schedule-key.js';
import type { Pruned, PruneOptions } from '../model/api.js';
import { latestVersion, notFound } from '../store/find.js';
import { latestVersions } from '../store/queries.js';
import { isAmong, type Sql, type StoreSession } from '../store/session.js';
import * as tables from '../store/tables.js';
import { timeOf, toWorkflow } from '../store/views.js';
import type { Engine } from './engine.js';
import { hashOf } from './instances.js';
import type { UnitOfWork } from './unit-of-work.js';

const INSTANCES_AT_ONCE = 500;
/** An instance that has more goes alone, so that nobody ever sees half of one. */
const JOBS_AT_ONCE = 10_000;

type Choice = Pick<PruneOptions, 'workflow' | 'status'> & { readonly endedBy: number };

export async function prune(engine: Engine, options: PruneOptions, by: string): Promise<Pruned> {
  const { olderThanMs, workflow, status, limit = Infinity, dryRun } = options;
  const choice = { workflow, status, endedBy: wallTime() - olderThanMs };
  if (workflow !== undefined && !(await engine.read((each) => latestVersion(each, workflow)))) {
    throw notFound('workflow', workflow);
  }
  if (dryRun) {
    return { instances: Math.min(limit, await engine.read((each) => countOf(each, choice))) };
  }
  let instances = 0;
  while (instances < limit) {
    const most = Math.min(limit - instances, INSTANCES_AT_ONCE);
    const deleted = await engine.request(
      (unit) => deleteSome(unit, choice, most, by),
      (_, count) => count,
    );
    if (deleted === 0) break;
    instances += deleted;
  }
  return { instances };
}

/** A restarted service would start a schedule's latest time again if that instance were gone. */
async function keysOfSchedules(session: StoreSession): Promise<string[]> {
  const schedules = (await latestVersions(session)).flatMap(
    (row) => toWorkflow(row).definition.schedules ?? [],
  );
  return schedules.flatMap((schedule) => {
    const due = latestDue(schedule);
    return due ? hashOf(scheduleKey(schedule, due)) : [];
  });
}

async function testFor(session: StoreSession, choice: Choice): Promise<Sql> {
  const { endedBy, workflow, status } = choice;
  const isSpared = isAmong(session, 'key_hash', await keysOfSchedules(session));
  // An attempt that was told to stop holds its worker's slot until it has.
  return sql`where ended_at <= ${endedBy}
    ${workflow === undefined ? sql`` : sql`and workflow = ${workflow}`}
    ${status === undefined ? sql`` : sql`and status = ${status}`}
    and (key_hash is null or not (${isSpared}))
    and id not in (select instance_id from ${tables.attempts.name})`;
}

async function countOf(session: StoreSession, choice: Choice): Promise<number> {
  const [row] = await session.run<{ total: unknown }>(
    sql`select count(*) as total from ${tables.instances.name} ${await testFor(session, choice)}`,
  );
  return Number(row?.total);
}

async function oldestOf(session: StoreSession, choice: Choice, most: number) {
  const oldest = sql`${await testFor(session, choice)} order by ended_at limit ${most}`;
  const rows = await tables.instances.select(session, oldest, ['id', 'workflow', 'status']);
  const ids = rows.map(({ id }) => id);
  const sizes = new Map<string, number>();
  const counted = await tables.counts.select(session, sql`where ${isAmong(session, 'scope', ids)}`);
  for (const { scope, total } of counted) sizes.set(scope, (sizes.get(scope) ?? 0) + total);
  let jobs = 0;
  return rows.filter(({ id }, at) => (jobs += sizes.get(id) ?? 0) <= JOBS_AT_ONCE || at === 0);
}

async function deleteSome(
  unit: UnitOfWork,
  choice: Choice,
  most: number,
  by: string,
): Promise<number> {
  const { session } = unit;
  const rows = await oldestOf(session, choice, most);
  if (rows.length === 0) return 0;
  const ids = rows.map(({ id }) => id);
  const jobIds = sql`select id from ${tables.jobs.name} where ${isAmong(session, 'instance_id', ids)}`;
  await session.run(sql`delete from ${tables.inputs.name} where id in (${jobIds})`);
  for (const { name } of [tables.gathered, tables.logs]) {
    await session.run(sql`delete from ${name} where job_id in (${jobIds})`);
  }
  await tables.jobs.remove(session, 'instanceId', ids);
  await tables.counts.remove(session, 'scope', ids);
  await tables.instances.remove(session, 'id', ids);
  // Its trigger lets an entry go only once the instance has.
  await tables.audit.remove(session, 'instanceId', ids);
  unit.jobs.forget();
  unit.instances.forget();

  for (const { workflow, status } of rows) {
    unit.count(tables.ALL_INSTANCES, workflow, status, -1);
    unit.count(tables.ALL_INSTANCES, workflow, 'pruned', 1);
  }
  const detail = `${digits(rows.length)} that had ended by ${timeOf(choice.endedBy)}`;
  unit.record('instance.pruned', { by, workflow: choice.workflow, detail });
  return rows.length;
}
