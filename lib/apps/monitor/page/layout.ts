import { Graph, layout } from '@dagrejs/dagre';

interface Point {
  readonly x: number;
  readonly y: number;
}

export interface Size {
  readonly width: number;
  readonly height: number;
}

/** `x` and `y` are its centre. */
export type Box = Point & Size;

export interface Edge {
  readonly from: string;
  readonly to: string;
  readonly isDashed: boolean;
  /** The room to leave for a label. */
  readonly label?: Size;
}

export interface Layout<Given extends Edge = Edge> extends Size {
  /** Of each node. */
  readonly boxes: readonly Box[];
  readonly edges: readonly (Given & { readonly path: string; readonly labelBox: Box })[];
}

const NO_BOX = { x: 0, y: 0, width: 0, height: 0 };

/** Places nodes from top to bottom, in rows that are `gap` apart. `isInOrder` puts their order before few crossings. */
export function layOut<Given extends Edge>(
  nodes: readonly (Size & { readonly name: string })[],
  links: readonly Given[],
  gap: number,
  { isInOrder = false } = {},
): Layout<Given> {
  // Numbers stand for the nodes, since a name may be any text, such as `__proto__`.
  const ids = new Map(nodes.map(({ name }, at) => [name, String(at)]));
  const graph = new Graph().setGraph({ nodesep: 16, ranksep: gap });
  const boxes = nodes.map(({ width, height }, at) => {
    const box = { ...NO_BOX, width, height };
    graph.setNode(String(at), box);
    return box;
  });
  const courses = links.map((link) => {
    const [tail = '', head = ''] = [ids.get(link.from), ids.get(link.to)];
    const course = { ...NO_BOX, ...link.label, labelpos: 'c', points: [] as Point[] };
    graph.setEdge(tail, head, course);
    return { link, course, from: boxes[Number(tail)] as Box, to: boxes[Number(head)] as Box };
  });
  layout(graph, { disableOptimalOrderHeuristic: isInOrder });

  const edges = courses.map(({ link, course, from, to }) => ({
    ...link,
    labelBox: course,
    path: curveThrough(
      { x: from.x, y: from.y + from.height / 2 },
      // An edge that passes other nodes keeps to the gap that was left for it.
      ...(link.label
        ? throughLabel(course.points.slice(1, -1), course)
        : course.points.slice(2, -2)),
      { x: to.x, y: to.y - to.height / 2 },
    ),
  }));
  const { width, height } = graph.graph() as Size;
  return { width, height, boxes, edges };
}

/** Enters the label at its top, and leaves at its bottom. */
const throughLabel = (points: readonly Point[], { x, y, height }: Box): Point[] =>
  points.flatMap((point) =>
    point.y === y
      ? [
          { x, y: y - height / 2 },
          { x, y: y + height / 2 },
        ]
      : [point],
  );

function curveThrough(...points: readonly Point[]): string {
  const segments = points.map(({ x, y }, at) => {
    const before = points[at - 1];
    if (!before) return `M${x},${y}`;
    const middle = (before.y + y) / 2;
    return `C${before.x},${middle} ${x},${middle} ${x},${y}`;
  });
  return segments.join('');
}
