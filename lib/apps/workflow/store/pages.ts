// Lists, a page at a time. A page starts at a key in an index, so a late one is as quick as the first.
import { sql } from 'kysely';
import type { AuditQuery, InstanceQuery, JobQuery, PageQuery } from '../model/api.js';
import type { AuditEntry, InstanceSummary, JobSummary, Page } from '../model/views.js';
import { checkVertex, findInstance } from './find.js';
import { parseJobId } from './ids.js';
import { isAmong, storable, type Sql, type StoreSession } from './session.js';
import { audit, counts, instances, jobs } from './tables.js';
import { JOB_SUMMARY, toAuditEntry, toInstanceSummary, toJobSummary } from './views.js';

const DEFAULT_LIMIT = 100;

type Filters = Readonly<Record<string, string | number | null | undefined>>;

export async function listInstances(
  session: StoreSession,
  query: InstanceQuery,
): Promise<Page<InstanceSummary>> {
  const { workflow, status } = query;
  const rows = await instances.select(session, range({ workflow, status }, 'root_id', query, true));
  return pageOf(rows, query, ({ rootId }) => rootId, toInstanceSummary);
}

export async function listJobs(
  session: StoreSession,
  instanceId: string,
  query: JobQuery,
): Promise<Page<JobSummary>> {
  const instance = await findInstance(session, instanceId);
  if (query.vertex !== undefined) await checkVertex(session, instance, query.vertex);
  const which =
    (query.vertex ?? query.status) === undefined
      ? range({ instance_id: instanceId }, 'id', query)
      : sql`where ${isAmong(session, 'id', await idsOfJobs(session, instanceId, query))} order by id`;
  const rows = await jobs.select(session, which, JOB_SUMMARY);
  return pageOf(rows, query, ({ id }) => id, toJobSummary);
}

/** Each index would slow every job down, so one serves all filters, a vertex and status at a time. */
async function idsOfJobs(session: StoreSession, scope: string, query: JobQuery): Promise<number[]> {
  const { limit = DEFAULT_LIMIT } = query;
  const groups = await counts.select(session, sql`where scope = ${scope} and total > 0`);
  const ids: number[] = [];
  for (const { name: vertex, status } of groups) {
    if (vertex !== (query.vertex ?? vertex) || status !== (query.status ?? status)) continue;
    const first = range({ instance_id: scope, vertex, status }, 'id', query);
    for (const { id } of await jobs.select(session, first, ['id'])) ids.push(id);
  }
  return ids.sort((a, b) => a - b).slice(0, limit + 1);
}

export async function listAudit(
  session: StoreSession,
  query: AuditQuery,
): Promise<Page<AuditEntry>> {
  const { workflow, instanceId, jobId, newestFirst, withoutJobs } = query;
  if (withoutJobs && jobId !== undefined) return { items: [], next: null };
  // Only the narrowest filter goes to the database, which then cannot choose a wider index.
  const job = jobId === undefined ? undefined : { job_id: parseJobId(jobId)?.id ?? 0 };
  const wider = instanceId === undefined ? { workflow } : { instance_id: instanceId };
  const narrowest = job ?? { ...wider, job_id: withoutJobs ? null : undefined };
  const rows = await audit.select(session, range(narrowest, 'id', query, newestFirst));
  const page = pageOf(rows, query, ({ id }) => id, toAuditEntry);
  // The entries of one job or instance all pass the other filters, or none does.
  const isMatch = (['workflow', 'instanceId', 'jobId'] as const).every(
    (name) => query[name] === undefined || query[name] === page.items[0]?.[name],
  );
  return isMatch ? page : { items: [], next: null };
}

function range(filters: Filters, key: string, query: PageQuery, isFalling = false): Sql {
  const { after, limit = DEFAULT_LIMIT } = query;
  const tests = Object.entries(filters).flatMap(([column, value]) => {
    if (value === undefined) return [];
    if (value === null) return sql`${sql.raw(column)} is null`;
    return sql`${sql.raw(column)} = ${typeof value === 'string' ? storable(value) : value}`;
  });
  if (after !== undefined) {
    tests.push(sql`${sql.raw(`${key} ${isFalling ? '<' : '>'}`)} ${Number(after)}`);
  }
  return sql`where ${sql.join([sql`true`, ...tests], sql` and `)}
    order by ${sql.raw(isFalling ? `${key} desc` : key)} limit ${limit + 1}`;
}

function pageOf<Row, Item>(
  rows: readonly Row[],
  { limit = DEFAULT_LIMIT }: PageQuery,
  keyOf: (row: Row) => number,
  view: (row: Row) => Item,
): Page<Item> {
  const last = rows.length > limit ? rows[limit - 1] : undefined;
  return { items: rows.slice(0, limit).map(view), next: last ? String(keyOf(last)) : null };
}
