// Gives queued jobs to the places that can start them at once, oldest first.
import { sql } from 'kysely';
import type { WorkflowLimits } from '../model/limits.js';
import type { Assignment } from '../model/messages.js';
import type { PlannedVertex } from '../model/plan.js';
import { publicJobId } from '../store/ids.js';
import { readInputs } from '../store/inputs.js';
import { queue, type AttemptRow } from '../store/tables.js';
import { capacityOf, capKey, type Capacity, type Place } from './capacity.js';
import type { Plans } from './plans.js';
import { sendOrder } from './post.js';
import type { Round } from './round.js';

interface Lane {
  readonly name: string;
  readonly vertex: PlannedVertex;
  readonly capKey: string;
  readonly places: readonly Place[];
  /** Its oldest job found no room, so the younger ones will find none. */
  isBlocked: boolean;
}

interface Choice {
  readonly id: number;
  readonly lane: Lane;
  readonly place: Place;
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

export async function assignJobs(round: Round): Promise<void> {
  const heads = await round.session.run<{ lane: string; id: unknown }>(OLDEST_OF_EACH_LANE);
  if (heads.length === 0) return;
  await round.plans.loadLanes(round.session, heads);
  const capacity = await capacityOf(round);
  const line = heads.map(({ lane: name, id }) => {
    const { workflow, vertex } = round.plans.lane(name);
    const places = capacity.places.filter((place) => place.canEverRun(vertex));
    const lane = { name, vertex, places, capKey: capKey(workflow, vertex), isBlocked: false };
    return { id: Number(id), lane, isHead: true };
  });
  const oldestLast = () => line.sort((a, b) => b.id - a.id);

  const choices: Choice[] = [];
  for (let next = oldestLast().pop(); next; next = line.pop()) {
    const { id, lane, isHead } = next;
    const place = admit(lane, capacity);
    if (place) choices.push({ id, lane, place });
    if (!place || !isHead) continue;
    for (const job of await behind(round, next, capacity)) {
      line.push({ id: job.id, lane, isHead: false });
    }
    oldestLast();
  }
  if (choices.length > 0) await begin(round, choices);
}

export function assignmentOf(plans: Plans, row: AttemptRow, limits: WorkflowLimits): Assignment {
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

function roomUnderCap({ vertex, capKey }: Lane, { held }: Capacity): number {
  return (vertex.definition.concurrency ?? Infinity) - (held.get(capKey) ?? 0);
}

/** The next jobs of a lane that could start, and one more, which may have to reserve. */
async function behind(
  round: Round,
  { id, lane }: Omit<Choice, 'place'>,
  capacity: Capacity,
): Promise<{ id: number }[]> {
  const room = lane.places.reduce((sum, place) => sum + place.roomFor(lane.vertex.needs), 0);
  const limit = Math.min(room + 1, roomUnderCap(lane, capacity));
  if (limit <= 0 || !lane.places.some(({ slots }) => slots > 0)) return [];
  const next = sql`where due_at = 0 and lane = ${lane.name} and id > ${id}`;
  return queue.selectSmall(round.session, sql`${next} order by id limit ${limit}`);
}

function admit(lane: Lane, capacity: Capacity): Place | undefined {
  if (lane.isBlocked || roomUnderCap(lane, capacity) <= 0) return undefined;
  const { needs } = lane.vertex;
  let best: Place | undefined;
  for (const place of lane.places) {
    if (place.slots > (best?.slots ?? 0) && place.roomFor(needs) > 0) best = place;
  }
  if (best) {
    best.take(needs);
    capacity.held.set(lane.capKey, (capacity.held.get(lane.capKey) ?? 0) + 1);
  } else {
    lane.isBlocked = true;
    // Always on the same worker, so that younger and smaller jobs cannot keep taking what comes free.
    lane.places[0]?.reserve(needs);
  }
  return best;
}

async function begin(round: Round, choices: readonly Choice[]): Promise<void> {
  const ids = choices.map(({ id }) => id);
  await round.loadJobs(ids);
  // A container fetches its own input.
  const sent = choices.filter(({ place }) => place.worker).map(({ id }) => round.jobs.get(id));
  const inputs = await readInputs(round.session, sent);
  await queue.remove(round.session, 'id', ids);
  for (const { id, lane, place } of choices) {
    const job = round.jobs.get(id);
    const attempt = job.attempts + 1;
    round.move(job, 'running', { attempts: attempt, worker: place.id, startedAt: round.now });
    round.record('job.started', { job, by: place.id, detail: `Attempt ${attempt}` });
    const row = round.attempts.add({
      id: round.nextId(),
      jobId: id,
      attempt,
      instanceId: job.instanceId,
      lane: lane.name,
      worker: place.id,
      isStopped: 0,
      hasParts: 0,
      eventCount: null,
      result: null,
    });
    if (place.worker) {
      const input = inputs.get(id) ?? null;
      const assignment = assignmentOf(round.plans, row, round.settings.limits);
      sendOrder(round, place.worker, Object.assign(assignment, { kind: 'run' as const, input }));
    } else round.hasChangedCluster = true;
  }
}
