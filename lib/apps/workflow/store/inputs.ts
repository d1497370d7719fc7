// A join's input is never stored whole. Its row has an empty array for each vertex, and reading it
// fills those from what was gathered, so that the largest joins are not copied.
import { sql } from 'kysely';
import type { Json } from '../model/json.js';
import { byPath } from './ids.js';
import { isAmong, type StoreSession } from './session.js';
import { gathered, inputs, type GatheredRow, type JobRow } from './tables.js';

const ROW_BYTES = 1_000_000;

/** An event on its way into a join's input. */
export type JoinEntry = readonly [path: string, from: string, payload: string];

export function gatheredRows(jobId: number, entries: readonly JoinEntry[]): GatheredRow[] {
  const rows: GatheredRow[] = [];
  let [first, bytes] = [0, 0];
  entries.forEach(([, , payload], index) => {
    bytes += Buffer.byteLength(payload) + ','.length;
    if (bytes < ROW_BYTES && index < entries.length - 1) return;
    const lines = entries.slice(first, index + 1).map((entry) => entry.join('\t'));
    rows.push({ jobId, bytes, entries: lines.join('\n') });
    [first, bytes] = [index + 1, 0];
  });
  return rows;
}

/** By job id. A join's job that has not been released has none. */
export async function readInputs(
  session: StoreSession,
  jobs: readonly Pick<JobRow, 'id' | 'joinIndex'>[],
): Promise<Map<number, Json>> {
  if (jobs.length === 0) return new Map();
  const ids = jobs.map(({ id }) => id);
  const rows = await inputs.select(session, sql`where ${isAmong(session, 'id', ids)}`);
  const byId = new Map(rows.map(({ id, input }) => [id, JSON.parse(input) as Json]));
  const joins = jobs.flatMap(({ id, joinIndex }) => (joinIndex !== null && byId.has(id) ? id : []));
  for (const { jobId, from, payload } of await gatheredFor(session, joins)) {
    (byId.get(jobId) as Record<string, Json[]>)[from]?.push(JSON.parse(payload) as Json);
  }
  return byId;
}

export async function readInput(
  session: StoreSession,
  job: Pick<JobRow, 'id' | 'joinIndex'>,
): Promise<Json> {
  return (await readInputs(session, [job])).get(job.id) ?? null;
}

/** In fan-out order. */
async function gatheredFor(session: StoreSession, jobIds: readonly number[]) {
  if (jobIds.length === 0) return [];
  const rows = await gathered.select(session, sql`where ${isAmong(session, 'job_id', jobIds)}`);
  return rows
    .flatMap(({ jobId, entries }) =>
      entries.split('\n').map((line) => {
        const [path = '', from = '', payload = ''] = line.split('\t');
        return { jobId, path, from, payload };
      }),
    )
    .sort((a, b) => byPath(a.path, b.path));
}
