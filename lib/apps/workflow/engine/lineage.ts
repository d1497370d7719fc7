// A join's job exists from the moment its scope's job does, and counts the open jobs that it waits
// for. Each job lists those join jobs as its gates, so its end costs the same at any fan-out.
import type { PlannedJoin, PlannedTrigger } from '../model/plan.js';
import { laneOf, step } from '../store/ids.js';
import type { InstanceRow, JobRow } from '../store/tables.js';
import type { Round } from './round.js';

type Gate = readonly [joinIndex: number, joinJobId: number];

/** An event that a trigger has taken. */
export interface Firing {
  readonly trigger: PlannedTrigger;
  readonly payload: string;
}

interface Birth extends Pick<JobRow, 'id' | 'vertex' | 'parentId' | 'joinIndex' | 'path'> {
  /** `null` for a join's job. */
  readonly input: string | null;
}

export const gatesOf = (job: JobRow): Gate[] => JSON.parse(job.gates) as Gate[];

export const gateFor = (gates: readonly Gate[], join: PlannedJoin): number | undefined =>
  gates.find(([index]) => index === join.index)?.[1];

/** Loads jobs with all that their ends may change. */
export async function loadForEnding(round: Round, ids: readonly number[]): Promise<void> {
  const jobs = await round.loadJobs(ids);
  await round.jobs.load(jobs.flatMap((job) => gatesOf(job).map(([, id]) => id)));
}

export function addRoot(round: Round, instance: InstanceRow, input: string): void {
  const vertex = round.plans.get(instance.workflowId).root.name;
  const birth = { id: instance.rootId, vertex, parentId: null, joinIndex: null, path: '', input };
  addJob(round, instance, birth, []);
}

export function enqueue(round: Round, job: JobRow, dueAt = 0): void {
  const lane = laneOf(round.instanceOf(job).workflowId, job.vertex);
  round.enqueued.push({ id: job.id, lane, dueAt });
}

/** Makes what the job's events call for, and then stops waiting for the job. */
export function closeJob(round: Round, job: JobRow, firings: readonly Firing[]): void {
  const instance = round.instanceOf(job);
  const gates = gatesOf(job);
  firings.forEach(({ trigger, payload }, ordinal) => {
    const path = job.path + step(ordinal);
    const joinJobId = trigger.join && gateFor(gates, trigger.join);
    if (joinJobId === undefined) {
      const [id, vertex, parentId] = [round.nextId(), trigger.to, job.id];
      const birth = { id, vertex, parentId, joinIndex: null, path, input: payload };
      addJob(round, instance, birth, gates);
    } else {
      if (!round.gathered.has(joinJobId)) round.gathered.set(joinJobId, []);
      round.gathered.get(joinJobId)?.push([path, job.vertex, payload]);
    }
  });
  round.jobs.change(job, { isOpen: 0 });
  countOpen(round, instance, gates, -1);
}

/** Adds a job and the jobs of its joins. All are there before any is counted at a gate. */
function addJob(round: Round, instance: InstanceRow, birth: Birth, above: readonly Gate[]): void {
  const { joins } = round.plans.get(instance.workflowId);
  const family = [{ birth, above }];
  const counted: Gate[][] = [];
  for (const member of family) {
    const { id, vertex, path } = member.birth;
    const inReach = [...member.above];
    for (const { index, to } of round.plans.vertex(instance.workflowId, vertex).joins) {
      const place = { parentId: id, joinIndex: index, path: `${path}z${step(index)}` };
      const joinJob = { id: round.nextId(), vertex: to, input: null, ...place };
      inReach.push([index, joinJob.id]);
      family.push({ birth: joinJob, above: inReach });
    }
    const gates = inReach.filter(([index]) => joins[index]?.awaits.has(vertex));
    addRow(round, instance, member.birth, gates);
    counted.push(gates);
  }
  for (const gates of counted) countOpen(round, instance, gates, 1);
}

function addRow(round: Round, instance: InstanceRow, birth: Birth, gates: readonly Gate[]): void {
  const { id, vertex, parentId, joinIndex, path, input } = birth;
  const status = input === null ? 'waiting' : 'queued';
  const job = round.jobs.add({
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
  round.count(instance.id, job.vertex, status, 1);
  if (input === null) return;
  round.addInput(job, input);
  enqueue(round, job);
}

function countOpen(round: Round, instance: InstanceRow, gates: readonly Gate[], by: number): void {
  for (const [, id] of gates) {
    const joinJob = round.jobs.get(id);
    round.jobs.change(joinJob, { awaited: joinJob.awaited + by });
    if (joinJob.awaited === 0) round.releasable.add(joinJob);
  }
  round.instances.change(instance, { openJobs: instance.openJobs + by });
  if (instance.openJobs === 0) round.ending.add(instance);
}
