import { sql } from 'kysely';
import { digits } from '../../../base/options.js';
import { gatheredRows } from '../store/inputs.js';
import { isAmong } from '../store/session.js';
import { gathered, type JobRow } from '../store/tables.js';
import { enqueue, loadForEnding } from './jobs.js';
import { endJobs, finalFailure } from './outcomes.js';
import type { UnitOfWork } from './unit-of-work.js';

/** Stores what joins have gathered, and queues those that have nothing more to wait for. */
export async function releaseJoins(unit: UnitOfWork): Promise<void> {
  // A join that is too large fails, and a trigger that handles that may release another.
  while (unit.gathered.size > 0 || unit.releasable.size > 0) {
    const rows = [...unit.gathered].flatMap(([jobId, entries]) => gatheredRows(jobId, entries));
    await gathered.insert(unit.session, rows);
    unit.gathered.clear();
    const ready = [...unit.releasable].filter((job) => unit.instanceOf(job).error === null);
    unit.releasable.clear();
    if (ready.length > 0) await release(unit, ready);
  }
}

async function release(unit: UnitOfWork, ready: readonly JobRow[]): Promise<void> {
  const { maxJoinBytes } = unit.settings.limits;
  const sizes = await gatheredBytes(unit, ready);
  const tooLarge: JobRow[] = [];
  for (const job of ready) {
    const input = emptyInputOf(unit, job);
    if (input.length + (sizes.get(job.id) ?? 0) > maxJoinBytes) tooLarge.push(job);
    else {
      unit.addInput(job, input);
      unit.move(job, 'queued');
      enqueue(unit, job);
    }
  }
  await loadForEnding(unit, idsOf(tooLarge));
  const failure = finalFailure(`Its input is over maxJoinBytes (${digits(maxJoinBytes)}).`);
  await endJobs(unit, new Map(tooLarge.map((job) => [job, failure])));
}

async function gatheredBytes(
  { session }: UnitOfWork,
  jobs: readonly JobRow[],
): Promise<Map<number, number>> {
  const sums = await session.run<{ id: unknown; bytes: unknown }>(
    sql`select job_id as id, sum(bytes) as bytes from ${gathered.name}
      where ${isAmong(session, 'job_id', idsOf(jobs))} group by job_id`,
  );
  // Each payload was counted with a comma, and the last has none.
  return new Map(sums.map(({ id, bytes }) => [Number(id), Number(bytes) - 1]));
}

function emptyInputOf(unit: UnitOfWork, job: JobRow): string {
  const join = unit.plans.get(unit.instanceOf(job).workflowId).joins[job.joinIndex ?? -1];
  return JSON.stringify(Object.fromEntries(join?.from.map((from) => [from, []]) ?? []));
}

const idsOf = (rows: readonly { readonly id: number }[]): number[] => rows.map(({ id }) => id);
