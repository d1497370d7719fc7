import { sql } from 'kysely';
import type { LogLine } from '../model/log-tail.js';
import { keyOf, type AttemptReport } from '../model/messages.js';
import type { AttemptLog } from '../model/views.js';
import { notFound } from './find.js';
import { parseJobId, publicJobId } from './ids.js';
import { isAmong, type StoreSession } from './session.js';
import { jobs, logs, type LogRow } from './tables.js';

/** Of one job. */
const ATTEMPTS_KEPT = 3;

const KEEP_THE_LATER = sql`on conflict (job_id, attempt) do update
  set total = excluded.total, lines = excluded.lines where excluded.total > ${logs.name}.total`;

/** A log may come after its attempt's end, so it needs only its job to be there. */
export async function saveLogs(
  session: StoreSession,
  reports: readonly AttemptReport[],
): Promise<void> {
  const ids = reports.flatMap(({ jobId, log }) => (log && parseJobId(jobId)?.id) ?? []);
  if (ids.length === 0) return;
  const among = sql`where ${isAmong(session, 'id', ids)}`;
  const found = await jobs.select(session, among, ['id', 'instanceId', 'attempts']);
  const byId = new Map(found.map((job) => [publicJobId(job.instanceId, job.id), job]));
  const latest = new Map<string, LogRow>();
  for (const report of reports) {
    const { attempt, log } = report;
    const job = byId.get(report.jobId);
    if (!log || !job || attempt > job.attempts) continue;
    if (log.total <= (latest.get(keyOf(report))?.total ?? 0)) continue;
    const lines = JSON.stringify(log.lines);
    latest.set(keyOf(report), { jobId: job.id, attempt, total: log.total, lines });
  }
  await logs.insert(session, [...latest.values()], KEEP_THE_LATER);

  const retried = found.filter(({ attempts }) => attempts > ATTEMPTS_KEPT).map(({ id }) => id);
  if (retried.length === 0) return;
  await session.run(sql`delete from ${logs.name} as log where ${isAmong(session, 'job_id', retried)}
    and (select count(*) from ${logs.name} as later
      where later.job_id = log.job_id and later.attempt > log.attempt) >= ${ATTEMPTS_KEPT}`);
}

export async function viewLogs(session: StoreSession, jobId: string): Promise<AttemptLog[]> {
  const { id = 0, instanceId } = parseJobId(jobId) ?? {};
  const [job] = await jobs.select(session, sql`where id = ${id}`, ['instanceId']);
  if (!job || job.instanceId !== instanceId) throw notFound('job', jobId);
  const rows = await logs.select(session, sql`where job_id = ${id} order by attempt`);
  return rows.map(({ attempt, total, lines: json }) => {
    const lines = JSON.parse(json) as LogLine[];
    return { attempt, dropped: total - lines.length, lines };
  });
}
