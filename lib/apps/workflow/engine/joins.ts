import { sql } from 'kysely';
import { digits } from '../../../base/options.js';
import { gatheredRows } from '../store/inputs.js';
import { isAmong } from '../store/session.js';
import { gathered, type JobRow } from '../store/tables.js';
import { endJobs, finalFailure } from './endings.js';
import { enqueue, loadForEnding } from './lineage.js';
import type { Round } from './round.js';

/** Stores what joins have gathered, and queues those that have nothing more to wait for. */
export async function releaseJoins(round: Round): Promise<void> {
  // A join that is too large fails, and a trigger that handles that may release another.
  while (round.gathered.size > 0 || round.releasable.size > 0) {
    const rows = [...round.gathered].flatMap(([jobId, entries]) => gatheredRows(jobId, entries));
    await gathered.insert(round.session, rows);
    round.gathered.clear();
    const ready = [...round.releasable].filter((job) => round.instanceOf(job).error === null);
    round.releasable.clear();
    if (ready.length > 0) await release(round, ready);
  }
}

async function release(round: Round, ready: readonly JobRow[]): Promise<void> {
  const { maxJoinBytes } = round.settings.limits;
  const sizes = await gatheredBytes(round, ready);
  const tooLarge: JobRow[] = [];
  for (const job of ready) {
    const input = emptyInputOf(round, job);
    if (input.length + (sizes.get(job.id) ?? 0) > maxJoinBytes) tooLarge.push(job);
    else {
      round.addInput(job, input);
      round.move(job, 'queued');
      enqueue(round, job);
    }
  }
  await loadForEnding(round, idsOf(tooLarge));
  const failure = finalFailure(`Its input is over maxJoinBytes (${digits(maxJoinBytes)}).`);
  await endJobs(round, new Map(tooLarge.map((job) => [job, failure])));
}

async function gatheredBytes(
  { session }: Round,
  jobs: readonly JobRow[],
): Promise<Map<number, number>> {
  const sums = await session.run<{ id: unknown; bytes: unknown }>(
    sql`select job_id as id, sum(bytes) as bytes from ${gathered.name}
      where ${isAmong(session, 'job_id', idsOf(jobs))} group by job_id`,
  );
  // Each payload was counted with a comma, and the last has none.
  return new Map(sums.map(({ id, bytes }) => [Number(id), Number(bytes) - 1]));
}

function emptyInputOf(round: Round, job: JobRow): string {
  const join = round.plans.get(round.instanceOf(job).workflowId).joins[job.joinIndex ?? -1];
  return JSON.stringify(Object.fromEntries(join?.from.map((from) => [from, []]) ?? []));
}

const idsOf = (rows: readonly { readonly id: number }[]): number[] => rows.map(({ id }) => id);
