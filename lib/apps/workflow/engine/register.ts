import { isDeepStrictEqual } from 'node:util';
import { suggest } from '../../../config/documents/suggest.js';
import { WorkflowError } from '../model/errors.js';
import type { Offer } from '../model/messages.js';
import type { PlannedVertex, WorkflowPlan } from '../model/plan.js';
import { latestVersion } from '../store/find.js';
import { randomId } from '../store/ids.js';
import { versions, type VersionRow } from '../store/tables.js';
import { lackOf } from './runners.js';
import type { ServiceSettings } from './settings.js';
import type { UnitOfWork } from './unit-of-work.js';

export async function registerPlan(
  unit: UnitOfWork,
  plan: WorkflowPlan,
  by: string,
): Promise<VersionRow> {
  const { name } = plan.definition;
  const definition = JSON.stringify(plan.definition);
  const latest = await latestVersion(unit.session, name);
  if (latest && isDeepStrictEqual(JSON.parse(latest.definition), JSON.parse(definition))) {
    return latest;
  }
  const version = (latest?.version ?? 0) + 1;
  const row = { id: randomId(), name, version, registeredAt: unit.now, definition };
  await versions.insert(unit.session, [row]);
  unit.registrations++;
  unit.record('workflow.registered', { by, workflow: name, detail: `Version ${version}` });
  return row;
}

/** For a service whose own worker is the only one that can come. */
export function checkRunnable(
  plan: WorkflowPlan,
  offer: Offer,
  { hasKubernetes }: ServiceSettings,
): void {
  const problemOf = (vertex: PlannedVertex): string | undefined => {
    if (vertex.executor === 'kubernetes') {
      return hasKubernetes ? undefined : "has no kubernetes option for the executor 'kubernetes'";
    }
    if (offer.executors.includes(vertex.executor)) return lackOf(offer, vertex);
    return `has no executor '${vertex.executor}', which needs actors to be the path of a module`;
  };
  for (const vertex of plan.vertices.values()) {
    const problem = problemOf(vertex);
    if (problem === undefined) continue;
    const which = `Vertex '${vertex.name}' of '${plan.definition.name}'`;
    const { actor = '' } = vertex.definition;
    const hint = problem.startsWith('has no actor') ? ` ${suggest(actor, offer.actors)}` : '';
    throw new WorkflowError('invalid', `${which} could never run: the service ${problem}.${hint}`);
  }
}
