import { sql } from 'kysely';
import { wallTime } from '../../../base/clock.js';
import { digits } from '../../../base/options.js';
import { timesOf } from '../definition/cron.js';
import { WorkflowError } from '../model/errors.js';
import type { Json } from '../model/json.js';
import type { Offer } from '../model/messages.js';
import type {
  Instance,
  JobStatus,
  WorkerSummary,
  WorkflowJob,
  WorkflowSummary,
} from '../model/views.js';
import { checkVertex, findInstance, notFound, verticesOf } from './find.js';
import { byPath, parseJobId } from './ids.js';
import { readInput } from './inputs.js';
import type { StoreSession } from './session.js';
import { ALL_INSTANCES, attempts, counts, jobs, queue, versions, workers } from './tables.js';
import type { VersionRow, WorkerRow } from './tables.js';
import { timeOf, toInstanceSummary, toJobSummary, toWorkflow } from './views.js';

const parse = (text: string | null): Json => JSON.parse(text ?? 'null') as Json;

export const latestVersions = (session: StoreSession): Promise<VersionRow[]> =>
  versions.select(
    session,
    sql`where (name, version) in (select name, max(version) from ${versions.name} group by name)`,
  );

export async function viewWorkflows(session: StoreSession): Promise<WorkflowSummary[]> {
  const latest = await latestVersions(session);
  const totalOf = await totalsIn(session, ALL_INSTANCES);
  return latest
    .sort((a, b) => byPath(a.name, b.name))
    .map((row) => {
      const { running, succeeded, failed, cancelled, pruned = 0 } = totalOf(row.name);
      const started = running + succeeded + failed + cancelled + pruned;
      const workflow = toWorkflow(row);
      const nextRuns = (workflow.definition.schedules ?? []).map(
        (schedule) => timesOf(schedule).nextRun(new Date(wallTime()))?.toISOString() ?? null,
      );
      return { ...workflow, counts: { started, running, succeeded, failed, cancelled }, nextRuns };
    });
}

export async function viewInstance(session: StoreSession, id: string): Promise<Instance> {
  const row = await findInstance(session, id);
  const input = await readInput(session, { id: row.rootId, joinIndex: null });
  const totalOf = await totalsIn(session, id);
  const names = await verticesOf(session, row);
  const vertices = Object.fromEntries(names.map((name) => [name, totalOf(name)]));
  return { ...toInstanceSummary(row), input, vertices };
}

export async function viewJob(session: StoreSession, jobId: string): Promise<WorkflowJob> {
  const { id = 0, instanceId } = parseJobId(jobId) ?? {};
  const [row] = await jobs.select(session, sql`where id = ${id}`);
  if (!row || row.instanceId !== instanceId) throw notFound('job', jobId);
  const { result, stack } = row;
  const [delayed] = await queue.select(session, sql`where id = ${id} and due_at > 0`);
  return {
    ...toJobSummary(row),
    input: await readInput(session, row),
    result: parse(result),
    stack,
    retryAt: delayed ? timeOf(delayed.dueAt) : null,
  };
}

/** They are held in memory together, as a join's input is, and so have its limit. */
export async function viewResults(
  session: StoreSession,
  id: string,
  vertex: string,
  maxJoinBytes: number,
): Promise<Json[]> {
  await checkVertex(session, await findInstance(session, id), vertex);
  const succeeded = sql`where instance_id = ${id} and vertex = ${vertex} and status = 'succeeded'`;
  const [size] = await session.run<{ bytes: unknown }>(
    sql`select sum(octet_length(result)) as bytes from ${jobs.name} ${succeeded}`,
  );
  if (Number(size?.bytes) > maxJoinBytes) {
    const problem = `The results of '${vertex}' are over maxJoinBytes (${digits(maxJoinBytes)}).`;
    throw new WorkflowError('too-large', `${problem} Read them one by one, with jobs and job.`);
  }
  const rows = await jobs.select(session, succeeded, ['path', 'result']);
  return rows.sort((a, b) => byPath(a.path, b.path)).map(({ result }) => parse(result));
}

/** Silence is counted in the services' ticks, so an outage or a wrong clock marks nobody. */
function statusOf({ state, silence }: WorkerRow, silentAfterMs: number): WorkerSummary['status'] {
  const silences = Object.values(JSON.parse(silence) as Record<string, number>);
  if (silences.some((ms) => ms >= silentAfterMs)) return 'silent';
  return state === 'closing' ? 'draining' : 'alive';
}

export async function viewWorkers(
  session: StoreSession,
  silentAfterMs: number,
): Promise<WorkerSummary[]> {
  const rows = await workers.select(session, sql`where state in ('alive', 'closing') order by id`);
  const loads = await session.run<{ worker: string; total: unknown }>(
    sql`select worker, count(*) as total from ${attempts.name} group by worker`,
  );
  const running = new Map(loads.map(({ worker, total }) => [worker, Number(total)]));
  return rows.map((row) => ({
    id: row.id,
    status: statusOf(row, silentAfterMs),
    offer: JSON.parse(row.offer) as Offer,
    running: running.get(row.id) ?? 0,
    seenAt: timeOf(row.seenAt),
  }));
}

type Totals = Record<JobStatus, number> & { readonly pruned?: number };

async function totalsIn(session: StoreSession, scope: string): Promise<(name: string) => Totals> {
  const none = { waiting: 0, queued: 0, running: 0, succeeded: 0, failed: 0, cancelled: 0 };
  const byName = new Map<string, Totals>();
  for (const { name, status, total } of await counts.select(session, sql`where scope = ${scope}`)) {
    byName.set(name, { ...none, ...byName.get(name), [status]: total });
  }
  return (name) => byName.get(name) ?? { ...none };
}
