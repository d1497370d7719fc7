import { sql } from 'kysely';
import { describe } from '../../../base/options.js';
import { suggest } from '../../../config/documents/suggest.js';
import { WorkflowError } from '../model/errors.js';
import { storable, type StoreSession } from './session.js';
import { instances, versions, type InstanceRow, type VersionRow } from './tables.js';
import { toWorkflow } from './views.js';

export const notFound = (what: string, id: unknown): WorkflowError =>
  new WorkflowError('not-found', `There is no ${what} ${describe(id)}.`);

export async function latestVersion(
  session: StoreSession,
  name: string,
): Promise<VersionRow | undefined> {
  const newest = sql`where name = ${storable(name)} order by version desc limit 1`;
  return (await versions.select(session, newest))[0];
}

export async function findVersion(session: StoreSession, nameOrId: string): Promise<VersionRow> {
  const [byId] = await versions.select(session, sql`where id = ${storable(nameOrId)}`);
  const row = byId ?? (await latestVersion(session, nameOrId));
  if (!row) throw notFound('workflow', nameOrId);
  return row;
}

export async function findInstance(session: StoreSession, id: string): Promise<InstanceRow> {
  const [row] = await instances.select(session, sql`where id = ${storable(id)}`);
  if (!row) throw notFound('instance', id);
  return row;
}

/** Lists show the first 8 characters of an id. */
export const isShortId = (id: string): boolean => /^[0-9a-f]{8,19}$/.test(id);

/** The id of the one instance that begins so, or `start` itself if none does. */
export async function completeId(session: StoreSession, start: string): Promise<string> {
  const alike = sql`where id between ${start.padEnd(20, '0')} and ${start.padEnd(20, 'f')}`;
  const rows = await instances.select(session, sql`${alike} order by id limit 5`, ['id']);
  const ids = rows.map(({ id }) => id);
  if (ids.length <= 1) return ids[0] ?? start;
  const problem = `Several instances begin with '${start}': ${ids.join(', ')}.`;
  throw new WorkflowError('invalid', `${problem} Give more of the id.`);
}

export async function verticesOf(
  session: StoreSession,
  { workflowId }: InstanceRow,
): Promise<string[]> {
  return Object.keys(toWorkflow(await findVersion(session, workflowId)).definition.vertices);
}

export async function checkVertex(
  session: StoreSession,
  row: InstanceRow,
  name: string,
): Promise<void> {
  const names = await verticesOf(session, row);
  if (names.includes(name)) return;
  const problem = `There is no vertex ${describe(name)} in '${row.workflow}'.`;
  throw new WorkflowError('not-found', `${problem} ${suggest(name, names)}`);
}
