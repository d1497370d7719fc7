import type { ExecutorName, VertexDefinition, WorkflowDefinition } from './definition.js';
import type { Json } from './json.js';

/** Resources as whole numbers, so that sums are exact. What was not declared is 0. */
export interface Amounts {
  readonly milliCpu: number;
  readonly memoryBytes: number;
  readonly gpu: number;
}

export interface PlannedTrigger {
  /** Its place in the definition. */
  readonly index: number;
  readonly on: string;
  readonly to: string;
  /** Throws if `when` fails on this payload. */
  readonly accepts: (payload: Json) => boolean;
  readonly join: PlannedJoin | undefined;
}

/** All the triggers that have one `to` and one `join`. */
export interface PlannedJoin {
  /** Its place among the plan's joins. */
  readonly index: number;
  /** The vertex that `join` names. */
  readonly scope: string;
  readonly to: string;
  /** The keys of its input. */
  readonly from: readonly string[];
  /**
   * The vertices whose jobs it waits for: those in `from`, and those whose jobs can have a descendant
   * there. A join's job counts as a child of its scope's job.
   */
  readonly awaits: ReadonlySet<string>;
}

export interface PlannedVertex {
  readonly name: string;
  readonly definition: VertexDefinition;
  readonly executor: ExecutorName;
  readonly needs: Amounts;
  /** Those that lead from it. */
  readonly triggers: readonly PlannedTrigger[];
  /** Those that have it as their scope. */
  readonly joins: readonly PlannedJoin[];
}

/** A definition that has been checked, in the shape that the engine works with. */
export interface WorkflowPlan {
  readonly definition: WorkflowDefinition;
  readonly root: PlannedVertex;
  readonly vertices: ReadonlyMap<string, PlannedVertex>;
  readonly joins: readonly PlannedJoin[];
}
