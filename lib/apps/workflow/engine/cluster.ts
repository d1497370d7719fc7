import { createHmac } from 'node:crypto';
import { sql } from 'kysely';
import { filter, map } from 'rxjs';
import { keyOf, type AttemptId, type ClusterWork } from '../model/messages.js';
import { parseJobId } from '../store/ids.js';
import { readInput } from '../store/inputs.js';
import type { Sql, StoreSession } from '../store/session.js';
import { attempts, jobs, type MetaRow } from '../store/tables.js';
import { assignmentOf } from './assign.js';
import type { Engine } from './engine.js';
import { KUBERNETES } from './settings.js';

export function clusterWorkOn(engine: Engine, { ownerId, secret }: MetaRow): ClusterWork {
  async function assignments(session: StoreSession, rest: Sql) {
    const rows = await attempts.select(session, sql`where worker = ${KUBERNETES} ${rest}`);
    await engine.plans.loadLanes(session, rows);
    return rows.map((row) => assignmentOf(engine.plans, row, engine.settings.limits));
  }

  const orderOf = (wanted: AttemptId) => async (session: StoreSession) => {
    const { id = 0 } = parseJobId(wanted.jobId) ?? {};
    const [assignment] = await assignments(session, sql`and job_id = ${id}`);
    const [job] = await jobs.select(session, sql`where id = ${id}`, ['id', 'joinIndex']);
    if (!job || !assignment || keyOf(assignment) !== keyOf(wanted)) return undefined;
    return { kind: 'run', ...assignment, input: await readInput(session, job) } as const;
  };

  return {
    ownerId,
    running: () => engine.read((session) => assignments(session, sql`order by id`)),
    changes$: engine.commits$.pipe(
      filter(({ unit }) => unit.hasChangedCluster),
      map(() => undefined),
    ),
    keyOf: (attempt) => createHmac('sha256', secret).update(keyOf(attempt)).digest('base64url'),
    orderOf: (attempt) => engine.read(orderOf(attempt)),
    report: (report) => engine.take([report]),
  };
}
