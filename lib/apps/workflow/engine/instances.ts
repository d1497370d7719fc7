import { createHash } from 'node:crypto';
import { sql } from 'kysely';
import { WorkflowError } from '../model/errors.js';
import type { Alert, InstanceStatus } from '../model/views.js';
import { findInstance, findVersion } from '../store/find.js';
import { randomId } from '../store/ids.js';
import { ALL_INSTANCES, counts, inputs, jobs, queue, type InstanceRow } from '../store/tables.js';
import { idOf, removeAttempts } from './attempts.js';
import { addRoot } from './jobs.js';
import { ALERTS, KUBERNETES } from './settings.js';
import type { UnitOfWork } from './unit-of-work.js';

interface StartRequest {
  /** Chosen beforehand, so that a start whose commit went unanswered can be repeated. */
  readonly id: string;
  readonly nameOrId: string;
  readonly input: string;
  readonly idempotencyKey: string | undefined;
}

/** Gives the instance's id, which is an earlier one's if the key has been used. */
export async function startInstance(
  unit: UnitOfWork,
  start: StartRequest,
  by: string,
): Promise<string> {
  const { id, idempotencyKey } = start;
  const { id: workflowId, name, version } = await findVersion(unit.session, start.nameOrId);
  const keyHash = idempotencyKey === undefined ? null : hashOf(idempotencyKey);
  const [earlier] = await unit.instances.where(
    keyHash === null ? sql`id = ${id}` : sql`key_hash = ${keyHash} and workflow = ${name}`,
  );
  if (earlier) return earlier.id;

  await unit.plans.load(unit.session, [workflowId]);
  const instance = unit.instances.add({
    id,
    rootId: unit.nextId(),
    workflow: name,
    workflowId,
    version,
    keyHash,
    status: 'running',
    openJobs: 0,
    startedAt: unit.now,
    endedAt: null,
    stuckAt: null,
    error: null,
  });
  unit.count(ALL_INSTANCES, name, 'running', 1);
  unit.record('instance.started', { by, instance, detail: `Version ${version}` });
  unit.noteProgress(instance);
  addRoot(unit, instance, start.input);
  return id;
}

export async function cancelInstance(unit: UnitOfWork, id: string, by: string): Promise<string> {
  const instance = await load(unit, id);
  if (instance.status === 'cancelled') return id;
  if (instance.status !== 'running') throw conflict(instance, 'running', 'cancelled');
  await cancelJobs(unit, instance);
  end(unit, instance, 'cancelled', by);
  return id;
}

/** Gates need no change, since a job that failed the instance, or was cancelled, is still open. */
export async function retryInstance(unit: UnitOfWork, id: string, by: string): Promise<string> {
  const instance = await load(unit, id);
  if (instance.status !== 'failed') throw conflict(instance, 'failed', 'retried');
  const hasInput = sql`exists (select 1 from ${inputs.name} as own where own.id = job.id)`;
  await unit.session.run(sql`update ${jobs.name} as job
    set status = case when ${hasInput} then 'queued' else 'waiting' end,
      failures = 0, losses = 0, worker = null, ended_at = null
    where instance_id = ${id} and status in ('failed', 'cancelled') and is_open = 1`);
  await unit.session.run(sql`insert into ${queue.name} (id, lane, due_at)
    select id, ${`${instance.workflowId}/`} || vertex, 0 from ${jobs.name}
    where instance_id = ${id} and status = 'queued'`);
  await recount(unit, instance);
  const whole = sql`instance_id = ${id} and status = 'waiting' and awaited = 0`;
  for (const job of await unit.jobs.where(whole)) unit.releasable.add(job);
  setStatus(unit, instance, 'running', { endedAt: null, error: null });
  unit.noteProgress(instance);
  unit.record('instance.retried', { by, instance });
  return id;
}

/** Ends the instances that have an unhandled failure, or no open job. */
export async function endInstances(unit: UnitOfWork): Promise<void> {
  for (const instance of unit.ending) {
    if (instance.error === null) end(unit, instance, 'succeeded');
    else {
      await cancelJobs(unit, instance);
      end(unit, instance, 'failed');
      raiseAlert(unit, instance, 'failed', instance.error);
    }
  }
  unit.ending.clear();
}

export function raiseAlert(
  unit: UnitOfWork,
  { id: instanceId, workflow }: InstanceRow,
  type: Alert['type'],
  message: string,
): void {
  const at = new Date(unit.now).toISOString();
  const body = { id: randomId(), type, at, workflow, instanceId, message };
  unit.letters.push({ address: ALERTS, body });
}

async function load(unit: UnitOfWork, id: string): Promise<InstanceRow> {
  await findInstance(unit.session, id);
  await unit.loadInstances([id]);
  return unit.instances.get(id);
}

function end(unit: UnitOfWork, instance: InstanceRow, status: InstanceStatus, by?: string): void {
  setStatus(unit, instance, status, { endedAt: unit.now, stuckAt: null });
  unit.record(`instance.${status}`, { by, instance, detail: instance.error ?? undefined });
  unit.ended.push(instance.id);
}

function setStatus(
  unit: UnitOfWork,
  instance: InstanceRow,
  status: InstanceStatus,
  changes: Partial<InstanceRow>,
): void {
  unit.count(ALL_INSTANCES, instance.workflow, instance.status, -1);
  unit.count(ALL_INSTANCES, instance.workflow, status, 1);
  unit.instances.change(instance, { ...changes, status });
}

async function cancelJobs(unit: UnitOfWork, instance: InstanceRow): Promise<void> {
  const { id } = instance;
  await unit.save();
  const running = await unit.attempts.where(sql`instance_id = ${id} and is_stopped = 0`);
  for (const job of await unit.loadJobs(running.map(({ jobId }) => jobId))) {
    unit.record('job.cancelled', { job });
  }
  for (const attempt of running.filter(({ worker }) => worker !== KUBERNETES)) {
    unit.attempts.change(attempt, { isStopped: 1 });
    await unit.workers.load([attempt.worker]);
    unit.sendOrder(unit.workers.get(attempt.worker), { kind: 'stop', ...idOf(attempt) });
  }
  await removeAttempts(
    unit,
    running.filter(({ worker }) => worker === KUBERNETES),
  );
  await unit.session.run(sql`delete from ${queue.name} where id in (
    select id from ${jobs.name} where instance_id = ${id} and status = 'queued')`);
  await unit.session.run(sql`update ${jobs.name} set status = 'cancelled', ended_at = ${unit.now}
    where instance_id = ${id} and status in ('waiting', 'queued', 'running')`);
  await recount(unit, instance);
}

/** For after a statement that changed many jobs. */
async function recount({ session, jobs: tracked }: UnitOfWork, { id }: InstanceRow): Promise<void> {
  tracked.forget();
  await counts.remove(session, 'scope', [id]);
  await session.run(sql`insert into ${counts.name} (scope, name, status, total)
    select instance_id, vertex, status, count(*) from ${jobs.name} where instance_id = ${id}
    group by instance_id, vertex, status`);
}

/** As JSON, halves of surrogate pairs stay distinct. */
export const hashOf = (key: string): string =>
  createHash('sha256').update(JSON.stringify(key)).digest('base64url');

function conflict({ id, status }: InstanceRow, needed: string, verb: string): WorkflowError {
  const message = `The status of instance ${id} is '${status}'. Only a ${needed} one can be ${verb}.`;
  return new WorkflowError('conflict', message);
}
