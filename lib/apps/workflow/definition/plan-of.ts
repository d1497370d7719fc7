import { isObject } from '../../../base/options.js';
import { compileCondition } from '../../../config/expressions/jmespath/compile.js';
import type {
  TriggerDefinition,
  VertexDefinition,
  WorkflowDefinition,
} from '../model/definition.js';
import type { Json } from '../model/json.js';
import type { PlannedJoin, PlannedTrigger, PlannedVertex, WorkflowPlan } from '../model/plan.js';
import { amountsOf } from './amounts.js';
import { checkDefinition } from './check.js';
import { joinKey } from './graph.js';
import type { Lineage } from './lineage.js';
import { readSource } from './read-source.js';

/**
 * Checks a definition, which is an object, or JSON or YAML text. Two that differ only in spelling or
 * in the order of keys have the same `JSON.stringify(plan.definition)`.
 */
export function planOf(given: unknown): WorkflowPlan {
  const { definition: checked, order, lineage } = checkDefinition(readSource(given));
  const definition = canonical(checked, order);
  const { triggers = [] } = definition;
  const joins = planJoins(triggers, lineage);

  const vertices = new Map(order.map((name) => [name, planVertex(name, definition)]));
  for (const join of joins.values()) vertices.get(join.scope)?.joins.push(join);
  for (const [index, trigger] of triggers.entries()) {
    const { from, on, to, when } = trigger;
    const accepts = when === undefined ? () => true : compileCondition(when);
    const join = joins.get(joinKey(trigger));
    vertices.get(from)?.triggers.push({ index, on, to, accepts, join });
  }
  const [root] = vertices.values();
  return { definition, root: root as PlannedVertex, vertices, joins: [...joins.values()] };
}

function planVertex(
  name: string,
  { vertices }: WorkflowDefinition,
): PlannedVertex & { triggers: PlannedTrigger[]; joins: PlannedJoin[] } {
  const definition = vertices[name] as VertexDefinition;
  const { image, executor = image === undefined ? 'in-process' : 'kubernetes' } = definition;
  const needs = amountsOf(definition.resources);
  return { name, definition, executor, needs, triggers: [], joins: [] };
}

function planJoins(
  triggers: readonly TriggerDefinition[],
  lineage: Lineage,
): Map<string, PlannedJoin> {
  const groups = new Map<string, { scope: string; to: string; from: Set<string> }>();
  for (const trigger of triggers) {
    const { from, to, join: scope } = trigger;
    if (scope === undefined) continue;
    const group = groups.get(joinKey(trigger)) ?? { scope, to, from: new Set() };
    group.from.add(from);
    groups.set(joinKey(trigger), group);
  }
  return new Map(
    [...groups].map(([key, { scope, to, from }], index) => {
      const awaits = lineage.ancestorsOf(...from).filter((name) => lineage.descends(name, scope));
      return [key, { index, scope, to, from: [...from], awaits: new Set(awaits) }];
    }),
  );
}

/** The schema has put its own keys in order. This does the same for those that the user named. */
function canonical(definition: WorkflowDefinition, order: readonly string[]): WorkflowDefinition {
  const { vertices, schedules } = definition;
  return {
    ...definition,
    vertices: Object.fromEntries(order.map((name) => [name, vertices[name] as VertexDefinition])),
    ...(schedules && {
      schedules: schedules.map(({ input, ...times }) =>
        input === undefined ? times : { ...times, input: withSortedKeys(input) },
      ),
    }),
  };
}

function withSortedKeys(value: Json): Json {
  if (Array.isArray(value)) return value.map(withSortedKeys);
  if (!isObject(value)) return value;
  const entries = Object.entries(value).sort(([a], [b]) => (a < b ? -1 : 1));
  return Object.fromEntries(entries.map(([key, item]) => [key, withSortedKeys(item)]));
}
