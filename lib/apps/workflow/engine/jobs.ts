// A join's job exists from the moment its scope's job does, and counts the open jobs that it waits
// for. Each job lists those join jobs as its gates, so its end costs the same at any fan-out.
import type { PlannedJoin, PlannedTrigger } from '../model/plan.js';
import { laneOf, step } from '../store/ids.js';
import type { InstanceRow, JobRow } from '../store/tables.js';
import type { UnitOfWork } from './unit-of-work.js';

type JoinGate = readonly [joinIndex: number, joinJobId: number];

/** An event that a trigger has taken. */
export interface Firing {
  readonly trigger: PlannedTrigger;
  readonly payload: string;
}

interface Birth extends Pick<JobRow, 'id' | 'vertex' | 'parentId' | 'joinIndex' | 'path'> {
  /** `null` for a join's job. */
  readonly input: string | null;
}

export const gatesOf = (job: JobRow): JoinGate[] => JSON.parse(job.gates) as JoinGate[];

export const gateFor = (gates: readonly JoinGate[], join: PlannedJoin): number | undefined =>
  gates.find(([index]) => index === join.index)?.[1];

/** Loads jobs with all that their ends may change. */
export async function loadForEnding(unit: UnitOfWork, ids: readonly number[]): Promise<void> {
  const jobs = await unit.loadJobs(ids);
  await unit.jobs.load(jobs.flatMap((job) => gatesOf(job).map(([, id]) => id)));
}

export function addRoot(unit: UnitOfWork, instance: InstanceRow, input: string): void {
  const vertex = unit.plans.get(instance.workflowId).root.name;
  const birth = { id: instance.rootId, vertex, parentId: null, joinIndex: null, path: '', input };
  addJob(unit, instance, birth, []);
}

export function enqueue(unit: UnitOfWork, job: JobRow, dueAt = 0): void {
  const lane = laneOf(unit.instanceOf(job).workflowId, job.vertex);
  unit.enqueued.push({ id: job.id, lane, dueAt });
}

/** Makes what the job's events call for, and then stops waiting for the job. */
export function closeJob(unit: UnitOfWork, job: JobRow, firings: readonly Firing[]): void {
  const instance = unit.instanceOf(job);
  const gates = gatesOf(job);
  firings.forEach(({ trigger, payload }, ordinal) => {
    const path = job.path + step(ordinal);
    const joinJobId = trigger.join && gateFor(gates, trigger.join);
    if (joinJobId === undefined) {
      const [id, vertex, parentId] = [unit.nextId(), trigger.to, job.id];
      const birth = { id, vertex, parentId, joinIndex: null, path, input: payload };
      addJob(unit, instance, birth, gates);
    } else {
      if (!unit.gathered.has(joinJobId)) unit.gathered.set(joinJobId, []);
      unit.gathered.get(joinJobId)?.push([path, job.vertex, payload]);
    }
  });
  unit.jobs.change(job, { isOpen: 0 });
  countOpen(unit, instance, gates, -1);
}

/** Adds a job and the jobs of its joins. All are there before any is counted at a gate. */
function addJob(
  unit: UnitOfWork,
  instance: InstanceRow,
  birth: Birth,
  above: readonly JoinGate[],
): void {
  const { joins } = unit.plans.get(instance.workflowId);
  const family = [{ birth, above }];
  const counted: JoinGate[][] = [];
  for (const member of family) {
    const { id, vertex, path } = member.birth;
    const inReach = [...member.above];
    for (const { index, to } of unit.plans.vertex(instance.workflowId, vertex).joins) {
      const place = { parentId: id, joinIndex: index, path: `${path}z${step(index)}` };
      const joinJob = { id: unit.nextId(), vertex: to, input: null, ...place };
      inReach.push([index, joinJob.id]);
      family.push({ birth: joinJob, above: inReach });
    }
    const gates = inReach.filter(([index]) => joins[index]?.awaits.has(vertex));
    addRow(unit, instance, member.birth, gates);
    counted.push(gates);
  }
  for (const gates of counted) countOpen(unit, instance, gates, 1);
}

function addRow(
  unit: UnitOfWork,
  instance: InstanceRow,
  birth: Birth,
  gates: readonly JoinGate[],
): void {
  const { id, vertex, parentId, joinIndex, path, input } = birth;
  const status = input === null ? 'waiting' : 'queued';
  const job = unit.jobs.add({
    id,
    instanceId: instance.id,
    vertex,
    parentId,
    joinIndex,
    path,
    gates: JSON.stringify(gates),
    awaited: 0,
    status,
    isOpen: 1,
    attempts: 0,
    failures: 0,
    losses: 0,
    worker: null,
    startedAt: null,
    endedAt: null,
    error: null,
    stack: null,
    result: null,
  });
  unit.count(instance.id, job.vertex, status, 1);
  if (input === null) return;
  unit.addInput(job, input);
  enqueue(unit, job);
}

function countOpen(
  unit: UnitOfWork,
  instance: InstanceRow,
  gates: readonly JoinGate[],
  by: number,
): void {
  for (const [, id] of gates) {
    const joinJob = unit.jobs.get(id);
    unit.jobs.change(joinJob, { awaited: joinJob.awaited + by });
    if (joinJob.awaited === 0) unit.releasable.add(joinJob);
  }
  unit.instances.change(instance, { openJobs: instance.openJobs + by });
  if (instance.openJobs === 0) unit.ending.add(instance);
}
