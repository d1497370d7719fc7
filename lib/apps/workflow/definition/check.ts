import { describe, digits, isObject } from '../../../base/options.js';
import { check } from '../../../config/documents/check.js';
import type { WorkflowDefinition } from '../model/definition.js';
import { checkGraph, type Ends, type Graph } from './graph.js';
import { MOST_SCHEDULES, MOST_TRIGGERS, MOST_VERTICES } from './limits.js';
import { nameAt, type Mistakes } from './mistakes.js';
import type { Draft } from './read-source.js';
import { nameRule, workflowSchema } from './schema.js';

const MOST = { vertices: MOST_VERTICES, triggers: MOST_TRIGGERS, schedules: MOST_SCHEDULES };

/** Throws one error with all the mistakes, both of form and of the graph. */
export function checkDefinition({
  value,
  mistakes,
}: Draft): { definition: WorkflowDefinition } & Graph {
  if (!isObject(value)) {
    const hint = typeof value === 'string' ? " Give a file's text, and not its name." : '';
    mistakes.add([], () => `A workflow is a map with the keys 'name' and 'vertices'.${hint}`);
    throw mistakes.toError();
  }
  checkCounts(value, mistakes);
  mistakes.throwIfAny();

  const data = check(mistakes, workflowSchema, { path: [], value, name: nameAt });
  const { vertices, triggers = [] } = value;
  const names = isObject(vertices) ? checkNames(vertices, mistakes) : [];
  const hasStrayKey = Object.keys(value).some((key) => !Object.hasOwn(workflowSchema.shape, key));
  // Under a misspelt `triggers`, every vertex would look like a root.
  const mayLackTriggers = hasStrayKey && !('triggers' in value);
  const graph =
    names.length > 0 && Array.isArray(triggers) && !mayLackTriggers
      ? checkGraph(names, triggers.map(endsOf), mistakes)
      : undefined;
  mistakes.throwIfAny();
  if (!data || !graph) throw mistakes.toError();
  delete data.$schema;
  return { definition: data as WorkflowDefinition, ...graph };
}

function checkCounts(value: Record<string, unknown>, mistakes: Mistakes): void {
  for (const [key, most] of Object.entries(MOST)) {
    const count = typeof value[key] === 'object' ? Object.keys(value[key] ?? {}).length : 0;
    if (count <= most) continue;
    mistakes.add(
      [key],
      () => `There are ${digits(count)} ${key}, and the limit is ${digits(most)}.`,
    );
  }
}

function checkNames(vertices: object, mistakes: Mistakes): string[] {
  const names = Object.keys(vertices);
  if (names.length === 0) mistakes.add(['vertices'], () => 'vertices needs at least one vertex.');
  for (const name of names) {
    // Vertices are the keys of plain objects, such as a join's input.
    const isTaken = name in Object.prototype;
    if (!isTaken && nameRule.accepts(name)) continue;
    const why = isTaken ? 'every JavaScript object has that key' : `a name takes ${nameRule.takes}`;
    const problem = `A vertex cannot be named ${describe(name)}: ${why}.`;
    mistakes.add(['vertices', name], () => problem, 'key');
  }
  return names;
}

function endsOf(trigger: unknown): Ends {
  const isEnd = ([key, name]: [string, unknown]): boolean =>
    typeof name === 'string' && ['from', 'to', 'join'].includes(key);
  return Object.fromEntries(Object.entries(isObject(trigger) ? trigger : {}).filter(isEnd));
}
