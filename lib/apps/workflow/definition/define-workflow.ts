import type { Actors } from '../model/actor.js';
import type {
  TriggerDefinition,
  VertexDefinition,
  WorkflowDefinition,
} from '../model/definition.js';
import { planOf } from './plan-of.js';

/** A vertex whose actor the compiler checks. */
export interface TypedVertex<ActorName extends string> extends VertexDefinition {
  readonly actor?: ActorName;
}

/** A trigger whose vertices the compiler checks. */
export interface TypedTrigger<Vertex extends string> extends TriggerDefinition {
  readonly from: Vertex;
  readonly to: Vertex;
  readonly join?: Vertex;
}

/** A definition whose names the compiler checks. */
export interface TypedWorkflow<
  Vertex extends string,
  ActorName extends string,
> extends WorkflowDefinition {
  readonly vertices: Readonly<Record<Vertex, TypedVertex<ActorName>>>;
  readonly triggers?: readonly TypedTrigger<NoInfer<Vertex>>[];
}

/**
 * A definition whose names the compiler checks: those in triggers against `vertices`, and those of
 * actors against `actors`, which serves only for its type. It throws what `register` would.
 */
export function defineWorkflow<Vertex extends string, Given extends Actors = Actors>(
  definition: TypedWorkflow<Vertex, keyof NoInfer<Given> & string>,
  actors?: Given,
): WorkflowDefinition;
export function defineWorkflow(definition: WorkflowDefinition): WorkflowDefinition {
  return planOf(definition).definition;
}
