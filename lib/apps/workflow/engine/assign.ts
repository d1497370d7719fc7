// Gives queued jobs to the runners that can start them at once, oldest first.
import { sql } from 'kysely';
import type { WorkflowLimits } from '../model/limits.js';
import type { Assignment } from '../model/messages.js';
import type { PlannedVertex } from '../model/plan.js';
import { publicJobId } from '../store/ids.js';
import { readInputs } from '../store/inputs.js';
import { queue, type AttemptRow } from '../store/tables.js';
import type { PlanCache } from './plan-cache.js';
import { capKey, fleetOf, type Fleet, type Runner } from './runners.js';
import type { UnitOfWork } from './unit-of-work.js';

interface QueueLane {
  readonly name: string;
  readonly vertex: PlannedVertex;
  readonly capKey: string;
  readonly runners: readonly Runner[];
  /** Its oldest job found no room, so the younger ones will find none. */
  isBlocked: boolean;
}

interface Choice {
  readonly id: number;
  readonly lane: QueueLane;
  readonly runner: Runner;
}

/** Steps through the index from one lane to the next, however long each is. */
const OLDEST_OF_EACH_LANE = sql`with recursive lanes (lane) as (
    select min(lane) from ${queue.name} where due_at = 0
    union all
    select (select min(lane) from ${queue.name} where due_at = 0 and lane > lanes.lane)
    from lanes where lanes.lane is not null
  )
  select lane, (select min(id) from ${queue.name} where due_at = 0 and lane = lanes.lane) as id
  from lanes where lane is not null`;

export async function assignJobs(unit: UnitOfWork): Promise<void> {
  const heads = await unit.session.run<{ lane: string; id: unknown }>(OLDEST_OF_EACH_LANE);
  if (heads.length === 0) return;
  await unit.plans.loadLanes(unit.session, heads);
  const fleet = await fleetOf(unit);
  const line = heads.map(({ lane: name, id }) => {
    const { workflow, vertex } = unit.plans.lane(name);
    const runners = fleet.runners.filter((runner) => runner.canEverRun(vertex));
    const lane = { name, vertex, runners, capKey: capKey(workflow, vertex), isBlocked: false };
    return { id: Number(id), lane, isHead: true };
  });
  const oldestLast = () => line.sort((a, b) => b.id - a.id);

  const choices: Choice[] = [];
  for (let next = oldestLast().pop(); next; next = line.pop()) {
    const { id, lane, isHead } = next;
    const runner = admit(lane, fleet);
    if (runner) choices.push({ id, lane, runner });
    if (!runner || !isHead) continue;
    for (const job of await behind(unit, next, fleet)) {
      line.push({ id: job.id, lane, isHead: false });
    }
    oldestLast();
  }
  if (choices.length > 0) await begin(unit, choices);
}

export function assignmentOf(
  plans: PlanCache,
  row: AttemptRow,
  limits: WorkflowLimits,
): Assignment {
  const { workflow, vertex } = plans.lane(row.lane);
  const { actor, job, image, timeoutMs } = vertex.definition;
  return {
    jobId: publicJobId(row.instanceId, row.jobId),
    attempt: row.attempt,
    instanceId: row.instanceId,
    workflow,
    vertex: vertex.name,
    executor: vertex.executor,
    actor,
    job,
    image,
    timeoutMs,
    needs: vertex.needs,
    limits,
  };
}

function roomUnderCap({ vertex, capKey }: QueueLane, { held }: Fleet): number {
  return (vertex.definition.concurrency ?? Infinity) - (held.get(capKey) ?? 0);
}

/** The next jobs of a lane that could start, and one more, which may have to reserve. */
async function behind(
  unit: UnitOfWork,
  { id, lane }: Omit<Choice, 'runner'>,
  fleet: Fleet,
): Promise<{ id: number }[]> {
  const room = lane.runners.reduce((sum, runner) => sum + runner.roomFor(lane.vertex.needs), 0);
  const limit = Math.min(room + 1, roomUnderCap(lane, fleet));
  if (limit <= 0 || !lane.runners.some(({ slots }) => slots > 0)) return [];
  const next = sql`where due_at = 0 and lane = ${lane.name} and id > ${id}`;
  return queue.selectSmall(unit.session, sql`${next} order by id limit ${limit}`);
}

function admit(lane: QueueLane, fleet: Fleet): Runner | undefined {
  if (lane.isBlocked || roomUnderCap(lane, fleet) <= 0) return undefined;
  const { needs } = lane.vertex;
  let best: Runner | undefined;
  for (const runner of lane.runners) {
    if (runner.slots > (best?.slots ?? 0) && runner.roomFor(needs) > 0) best = runner;
  }
  if (best) {
    best.take(needs);
    fleet.held.set(lane.capKey, (fleet.held.get(lane.capKey) ?? 0) + 1);
  } else {
    lane.isBlocked = true;
    // Always on the same worker, so that younger and smaller jobs cannot keep taking what comes free.
    lane.runners[0]?.reserve(needs);
  }
  return best;
}

async function begin(unit: UnitOfWork, choices: readonly Choice[]): Promise<void> {
  const ids = choices.map(({ id }) => id);
  await unit.loadJobs(ids);
  // A container fetches its own input.
  const sent = choices.filter(({ runner }) => runner.worker).map(({ id }) => unit.jobs.get(id));
  const inputs = await readInputs(unit.session, sent);
  await queue.remove(unit.session, 'id', ids);
  for (const { id, lane, runner } of choices) {
    const job = unit.jobs.get(id);
    const attempt = job.attempts + 1;
    unit.move(job, 'running', { attempts: attempt, worker: runner.id, startedAt: unit.now });
    unit.record('job.started', { job, by: runner.id, detail: `Attempt ${attempt}` });
    const row = unit.attempts.add({
      id: unit.nextId(),
      jobId: id,
      attempt,
      instanceId: job.instanceId,
      lane: lane.name,
      worker: runner.id,
      isStopped: 0,
      hasParts: 0,
      eventCount: null,
      result: null,
    });
    if (runner.worker) {
      const input = inputs.get(id) ?? null;
      const assignment = assignmentOf(unit.plans, row, unit.settings.limits);
      unit.sendOrder(runner.worker, Object.assign(assignment, { kind: 'run' as const, input }));
    } else unit.hasChangedCluster = true;
  }
}
