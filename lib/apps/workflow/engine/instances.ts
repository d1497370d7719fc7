import { createHash } from 'node:crypto';
import { sql } from 'kysely';
import { WorkflowError } from '../model/errors.js';
import type { Alert, InstanceStatus } from '../model/views.js';
import { findInstance, findVersion } from '../store/find.js';
import { randomId } from '../store/ids.js';
import { ALL_INSTANCES, counts, inputs, jobs, queue, type InstanceRow } from '../store/tables.js';
import { idOf, removeAttempts } from './attempts.js';
import { addRoot } from './lineage.js';
import { sendAlert, sendOrder } from './post.js';
import type { Round } from './round.js';
import { KUBERNETES } from './settings.js';

interface Start {
  /** Chosen beforehand, so that a start whose commit went unanswered can be repeated. */
  readonly id: string;
  readonly nameOrId: string;
  readonly input: string;
  readonly idempotencyKey: string | undefined;
}

/** Gives the instance's id, which is an earlier one's if the key has been used. */
export async function startInstance(round: Round, start: Start, by: string): Promise<string> {
  const { id, idempotencyKey } = start;
  const { id: workflowId, name, version } = await findVersion(round.session, start.nameOrId);
  const keyHash = idempotencyKey === undefined ? null : hashOf(idempotencyKey);
  const [earlier] = await round.instances.where(
    keyHash === null ? sql`id = ${id}` : sql`key_hash = ${keyHash} and workflow = ${name}`,
  );
  if (earlier) return earlier.id;

  await round.plans.load(round.session, [workflowId]);
  const instance = round.instances.add({
    id,
    rootId: round.nextId(),
    workflow: name,
    workflowId,
    version,
    keyHash,
    status: 'running',
    openJobs: 0,
    startedAt: round.now,
    endedAt: null,
    stuckAt: null,
    error: null,
  });
  round.count(ALL_INSTANCES, name, 'running', 1);
  round.record('instance.started', { by, instance, detail: `Version ${version}` });
  round.noteProgress(instance);
  addRoot(round, instance, start.input);
  return id;
}

export async function cancelInstance(round: Round, id: string, by: string): Promise<string> {
  const instance = await load(round, id);
  if (instance.status === 'cancelled') return id;
  if (instance.status !== 'running') throw conflict(instance, 'running', 'cancelled');
  await cancelJobs(round, instance);
  end(round, instance, 'cancelled', by);
  return id;
}

/** Gates need no change, since a job that failed the instance, or was cancelled, is still open. */
export async function retryInstance(round: Round, id: string, by: string): Promise<string> {
  const instance = await load(round, id);
  if (instance.status !== 'failed') throw conflict(instance, 'failed', 'retried');
  const hasInput = sql`exists (select 1 from ${inputs.name} as own where own.id = job.id)`;
  await round.session.run(sql`update ${jobs.name} as job
    set status = case when ${hasInput} then 'queued' else 'waiting' end,
      failures = 0, losses = 0, worker = null, ended_at = null
    where instance_id = ${id} and status in ('failed', 'cancelled') and is_open = 1`);
  await round.session.run(sql`insert into ${queue.name} (id, lane, due_at)
    select id, ${`${instance.workflowId}/`} || vertex, 0 from ${jobs.name}
    where instance_id = ${id} and status = 'queued'`);
  await recount(round, instance);
  const whole = sql`instance_id = ${id} and status = 'waiting' and awaited = 0`;
  for (const job of await round.jobs.where(whole)) round.releasable.add(job);
  setStatus(round, instance, 'running', { endedAt: null, error: null });
  round.noteProgress(instance);
  round.record('instance.retried', { by, instance });
  return id;
}

/** Ends the instances that have an unhandled failure, or no open job. */
export async function endInstances(round: Round): Promise<void> {
  for (const instance of round.ending) {
    if (instance.error === null) end(round, instance, 'succeeded');
    else {
      await cancelJobs(round, instance);
      end(round, instance, 'failed');
      raiseAlert(round, instance, 'failed', instance.error);
    }
  }
  round.ending.clear();
}

export function raiseAlert(
  round: Round,
  { id: instanceId, workflow }: InstanceRow,
  type: Alert['type'],
  message: string,
): void {
  const at = new Date(round.now).toISOString();
  sendAlert(round, { id: randomId(), type, at, workflow, instanceId, message });
}

async function load(round: Round, id: string): Promise<InstanceRow> {
  await findInstance(round.session, id);
  await round.loadInstances([id]);
  return round.instances.get(id);
}

function end(round: Round, instance: InstanceRow, status: InstanceStatus, by?: string): void {
  setStatus(round, instance, status, { endedAt: round.now, stuckAt: null });
  round.record(`instance.${status}`, { by, instance, detail: instance.error ?? undefined });
  round.ended.push(instance.id);
}

function setStatus(
  round: Round,
  instance: InstanceRow,
  status: InstanceStatus,
  changes: Partial<InstanceRow>,
): void {
  round.count(ALL_INSTANCES, instance.workflow, instance.status, -1);
  round.count(ALL_INSTANCES, instance.workflow, status, 1);
  round.instances.change(instance, { ...changes, status });
}

async function cancelJobs(round: Round, instance: InstanceRow): Promise<void> {
  const { id } = instance;
  await round.save();
  const running = await round.attempts.where(sql`instance_id = ${id} and is_stopped = 0`);
  for (const job of await round.loadJobs(running.map(({ jobId }) => jobId))) {
    round.record('job.cancelled', { job });
  }
  for (const attempt of running.filter(({ worker }) => worker !== KUBERNETES)) {
    round.attempts.change(attempt, { isStopped: 1 });
    await round.workers.load([attempt.worker]);
    sendOrder(round, round.workers.get(attempt.worker), { kind: 'stop', ...idOf(attempt) });
  }
  await removeAttempts(
    round,
    running.filter(({ worker }) => worker === KUBERNETES),
  );
  await round.session.run(sql`delete from ${queue.name} where id in (
    select id from ${jobs.name} where instance_id = ${id} and status = 'queued')`);
  await round.session.run(sql`update ${jobs.name} set status = 'cancelled', ended_at = ${round.now}
    where instance_id = ${id} and status in ('waiting', 'queued', 'running')`);
  await recount(round, instance);
}

/** For after a statement that changed many jobs. */
async function recount({ session, jobs: tracked }: Round, { id }: InstanceRow): Promise<void> {
  tracked.forget();
  await counts.remove(session, 'scope', [id]);
  await session.run(sql`insert into ${counts.name} (scope, name, status, total)
    select instance_id, vertex, status, count(*) from ${jobs.name} where instance_id = ${id}
    group by instance_id, vertex, status`);
}

/** As JSON, halves of surrogate pairs stay distinct. */
const hashOf = (key: string): string =>
  createHash('sha256').update(JSON.stringify(key)).digest('base64url');

function conflict({ id, status }: InstanceRow, needed: string, verb: string): WorkflowError {
  const message = `The status of instance ${id} is '${status}'. Only a ${needed} one can be ${verb}.`;
  return new WorkflowError('conflict', message);
}
