import { sql } from 'kysely';
import { planOf } from '../definition/plan-of.js';
import type { PlannedVertex, WorkflowPlan } from '../model/plan.js';
import { parseLane } from '../store/ids.js';
import { isAmong, type StoreSession } from '../store/session.js';
import { versions } from '../store/tables.js';

/** The plans of the versions in use. A version never changes, so each is read once. */
export class PlanCache {
  readonly #byId = new Map<string, WorkflowPlan>();

  async load(session: StoreSession, workflowIds: readonly string[]): Promise<void> {
    const unknown = [...new Set(workflowIds)].filter((id) => !this.#byId.has(id));
    if (unknown.length === 0) return;
    const rows = await versions.select(session, sql`where ${isAmong(session, 'id', unknown)}`);
    for (const { id, definition } of rows) this.#byId.set(id, planOf(JSON.parse(definition)));
  }

  loadLanes(session: StoreSession, lanes: readonly { readonly lane: string }[]): Promise<void> {
    return this.load(
      session,
      lanes.map(({ lane }) => parseLane(lane).workflowId),
    );
  }

  get(workflowId: string): WorkflowPlan {
    const plan = this.#byId.get(workflowId);
    if (!plan) throw new Error(`The workflow tables lack version ${workflowId}.`);
    return plan;
  }

  vertex(workflowId: string, name: string): PlannedVertex {
    const vertex = this.get(workflowId).vertices.get(name);
    if (!vertex) throw new Error(`Version ${workflowId} has no vertex ${name}.`);
    return vertex;
  }

  lane(lane: string): { workflow: string; vertex: PlannedVertex } {
    const { workflowId, vertex } = parseLane(lane);
    const workflow = this.get(workflowId).definition.name;
    return { workflow, vertex: this.vertex(workflowId, vertex) };
  }
}
