import { describe, digits } from '../../../base/options.js';
import { suggest } from '../../../config/documents/suggest.js';
import { MOST_JOIN_JOBS, MOST_JOINS } from './limits.js';
import { Lineage } from './lineage.js';
import { nameAt, type Mistakes } from './mistakes.js';

/** What the graph needs of a trigger. A part that is missing or is not text is `undefined`. */
export type Ends = Readonly<Partial<Record<'from' | 'to' | 'join', string>>>;

interface Edge {
  readonly index: number;
  readonly from: string;
  readonly to: string;
  readonly join?: string;
}

export interface Graph {
  /** The root first, and each vertex before those that it leads to. */
  readonly order: readonly string[];
  readonly lineage: Lineage;
}

const MOST_NAMED = 20;

/** Tells apart the joins: all triggers with one `join` and one `to` are one. */
export const joinKey = ({ join, to }: Ends): string => JSON.stringify([join, to]);

/** The graph, unless it has a mistake after which no more can be said of it. */
export function checkGraph(
  names: readonly string[],
  triggers: readonly Ends[],
  mistakes: Mistakes,
): Graph | undefined {
  const edges = knownEdges(names, triggers, mistakes);
  const into = new Map(names.map((name) => [name, [] as Edge[]]));
  for (const edge of edges) into.get(edge.to)?.push(edge);

  const roots = names.filter((name) => into.get(name)?.length === 0);
  // A misspelt trigger leaves a root behind, which is no mistake of its own.
  const isWhole = edges.length === triggers.length;
  if (isWhole && roots.length > 1) {
    const problem = `A workflow has one root vertex, but no trigger leads to ${list(roots, ' or ')}.`;
    mistakes.add(['vertices', roots[1] ?? ''], () => problem);
  }
  const order = sorted(roots, edges, into);
  if (order.length < names.length) reportCycle(new Set(order), into, mistakes);
  if (!isWhole || order.length < names.length) return undefined;

  const lineage = new Lineage(order, into);
  checkJoins(edges, lineage, mistakes);
  checkJoinJobs(order, edges, mistakes);
  return { order, lineage };
}

function knownEdges(names: readonly string[], all: readonly Ends[], mistakes: Mistakes): Edge[] {
  const known = new Set(names);
  return all.flatMap((ends, index) => {
    const unknown = Object.entries(ends).filter(([, name]) => !known.has(name));
    for (const [part, name] of unknown) {
      const path = ['triggers', index, part];
      const problem = `${nameAt(path)}: there is no vertex ${describe(name)}.`;
      mistakes.add(path, () => `${problem} ${suggest(name.slice(0, 200), names)}`);
    }
    const { from, to, join } = ends;
    if (from === undefined || to === undefined || unknown.length > 0) return [];
    return [{ index, from, to, join }];
  });
}

/** Leaves out the vertices that are on a cycle or after one. */
function sorted(
  roots: readonly string[],
  edges: readonly Edge[],
  into: ReadonlyMap<string, readonly Edge[]>,
): string[] {
  const unmet = new Map([...into].map(([name, { length }]) => [name, length]));
  const targets = new Map([...into.keys()].map((name) => [name, [] as string[]]));
  for (const { from, to } of edges) targets.get(from)?.push(to);
  const order = [...roots];
  for (const name of order) {
    for (const to of targets.get(name) ?? []) {
      const left = (unmet.get(to) ?? 0) - 1;
      unmet.set(to, left);
      if (left === 0) order.push(to);
    }
  }
  return order;
}

/** Each vertex that was left out has a trigger from another such, so walking back finds a cycle. */
function reportCycle(
  placed: ReadonlySet<string>,
  into: ReadonlyMap<string, readonly Edge[]>,
  mistakes: Mistakes,
): void {
  const walked = new Set<string>();
  for (const start of into.keys()) {
    const trail: Edge[] = [];
    let name = start;
    while (!walked.has(name)) {
      walked.add(name);
      const edge = into.get(name)?.find(({ from }) => !placed.has(from));
      if (!edge) break;
      trail.push(edge);
      name = edge.from;
    }
    const first = trail.findIndex(({ to }) => to === name);
    if (first < 0) continue;
    const cycle = trail.slice(first).reverse();
    const names = list([name, ...cycle.map(({ to }) => to)], ' → ');
    const latest = Math.max(...cycle.map(({ index }) => index));
    mistakes.add(['triggers', latest], () => `The triggers form a cycle: ${names}.`);
  }
}

function checkJoins(edges: readonly Edge[], lineage: Lineage, mistakes: Mistakes): void {
  const keys = new Set<string>();
  for (const edge of edges) {
    const { index, from, join } = edge;
    if (join === undefined) continue;
    keys.add(joinKey(edge));
    if (lineage.descends(from, join)) continue;
    const path = ['triggers', index, 'join'];
    mistakes.add(
      path,
      () =>
        `${nameAt(path)}: no job of ${describe(from)} descends from a job of ${describe(join)}. ` +
        `It can be joined at ${list(lineage.ancestorsOf(from), ' or ')}.`,
    );
  }
  if (keys.size <= MOST_JOINS) return;
  const problem = `There are ${digits(keys.size)} joins, and the limit is ${digits(MOST_JOINS)}.`;
  mistakes.add(['triggers'], () => problem);
}

/** A job is made together with its joins' jobs, and they with theirs, which can double at each step. */
function checkJoinJobs(order: readonly string[], edges: readonly Edge[], mistakes: Mistakes): void {
  const targets = new Map(order.map((name) => [name, new Set<string>()]));
  for (const { join, to } of edges) if (join !== undefined) targets.get(join)?.add(to);
  const counts = new Map<string, number>();
  for (const [name, own] of [...targets].reverse()) {
    const count = [...own].reduce((sum, to) => sum + 1 + (counts.get(to) ?? 0), 0);
    counts.set(name, count);
    if (count <= MOST_JOIN_JOBS) continue;
    const many = `over ${digits(MOST_JOIN_JOBS)} jobs, by its joins and the joins at their targets`;
    mistakes.add(['vertices', name], () => `Each job of ${describe(name)} would bring ${many}.`);
    return;
  }
}

function list(names: readonly string[], between: string): string {
  const shown = names.slice(0, MOST_NAMED).map(describe);
  if (names.length > MOST_NAMED) shown.push(`${names.length - MOST_NAMED} more`);
  return shown.join(between);
}
