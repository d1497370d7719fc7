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
