import { cut, layOut, type Edge, type Layout } from '../../monitor/page/index.js';
import type { TriggerDefinition, WorkflowDefinition } from '../model/definition.js';

/** All the triggers from one vertex to another. */
interface TriggerEdge extends Edge {
  readonly lines: readonly string[];
  /** The label, uncut. */
  readonly title: string;
}

export interface DagLayout extends Layout<TriggerEdge> {
  readonly names: readonly string[];
}

const WIDTH = 236;
const [LETTER, LINE, PADDING] = [6.7, 15, 8];
const [MOST_LETTERS, MOST_LINES] = [30, 6];
/** Laying out this much can already freeze the page for a second. */
const [MOST_VERTICES, MOST_EDGES] = [100, 200];

const clausesOf = ({ on, when, join }: TriggerDefinition): string[] => [
  on,
  ...(when === undefined ? [] : [`when ${when}`]),
  ...(join === undefined ? [] : [`join ${join}`]),
];

function edgeOf(triggers: readonly TriggerDefinition[]): TriggerEdge {
  const { from, to } = triggers[0] as TriggerDefinition;
  const clauses = triggers.flatMap(clausesOf);
  const kept = clauses.length > MOST_LINES ? [...clauses.slice(0, MOST_LINES - 1), '…'] : clauses;
  const lines = kept.map((clause) => cut(clause.replace(/\s+/g, ' '), MOST_LETTERS));
  const label = {
    width: LETTER * Math.max(...lines.map(({ length }) => length)) + 2 * PADDING,
    height: LINE * lines.length + PADDING,
  };
  const isDashed = triggers.some(({ join }) => join !== undefined);
  return { from, to, label, lines, isDashed, title: clauses.join('\n') };
}

/** `undefined` if the graph is too large. Its vertices come in the order in which they are read. */
export function layOutDag(definition: WorkflowDefinition, height: number): DagLayout | undefined {
  const pairs = new Map<string, TriggerDefinition[]>();
  for (const trigger of definition.triggers ?? []) {
    const pair = JSON.stringify([trigger.from, trigger.to]);
    pairs.set(pair, [...(pairs.get(pair) ?? []), trigger]);
  }
  const nodes = Object.keys(definition.vertices).map((name) => ({ name, width: WIDTH, height }));
  if (nodes.length > MOST_VERTICES || pairs.size > MOST_EDGES) return undefined;
  const layout = layOut(nodes, [...pairs.values()].map(edgeOf), 40);
  const boxes = layout.boxes
    .map((box, at) => ({ ...box, name: nodes[at]?.name ?? '' }))
    .sort((one, other) => one.y - other.y || one.x - other.x);
  return { ...layout, boxes, names: boxes.map(({ name }) => name) };
}
