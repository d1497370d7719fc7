import { line, putAt, resize, svg } from '../../monitor/page/canvas.js';
import { card, el, set, setChildren, withData } from '../../monitor/page/dom.js';
import { count } from '../../monitor/page/format.js';
import type { VertexDefinition, WorkflowDefinition } from '../model/definition.js';
import type { Instance, JobStatus } from '../model/views.js';
import { layOutDag, type DagLayout } from './dag-layout.js';
import { JOB_STATUSES, statusMark } from './parts.js';
import { hrefOf, type Place } from './place.js';

type Counts = Readonly<Record<JobStatus, number>>;

/** A wider graph gets the page's whole width. */
const WIDEST_BESIDE = 560;
const [PLAIN_HEIGHT, LIVE_HEIGHT] = [56, 88];
/** The first of these that a vertex has a job in gives it its colour. */
const URGENCY = ['failed', 'running', 'queued', 'waiting', 'cancelled', 'succeeded'] as const;

export const totalOf = (counts: Counts | undefined): number =>
  JOB_STATUSES.reduce((sum, status) => sum + (counts?.[status] ?? 0), 0);

function plainVertex(name: string, { actor, job = '' }: VertexDefinition = {}): HTMLElement {
  const work = el('span.name.muted', actor === undefined ? `job ${job}` : `actor ${actor}`);
  return set(el('div.vertex', el('b.name', name), work), { title: name });
}

function liveVertex(name: string, counts: Counts | undefined, place: Place): HTMLElement {
  const of = (status: JobStatus): number => counts?.[status] ?? 0;
  const present = JOB_STATUSES.filter((status) => of(status) > 0);
  const total = totalOf(counts);
  const done = of('succeeded') + of('failed');
  const shares = present.map((status) => {
    const share = withData(el('span'), { status, key: status });
    share.style.flexGrow = String(of(status));
    return share;
  });
  const marks = present.map((status) => statusMark(status, `${count(of(status))} ${status}`));
  const progress = total > 0 ? `${count(done)} of ${count(total)}` : '';
  const element = el(
    'a.vertex',
    el('span.heading', el('b.name', name), el('span.rate', progress)),
    el('span.shares', ...shares),
    el('span.marks', ...(total > 0 ? marks : ['No jobs'])),
  );
  const isChosen = name === place.vertex;
  const href = hrefOf({ instance: place.instance, vertex: isChosen ? undefined : name });
  withData(element, { status: URGENCY.find((status) => of(status) > 0) ?? 'none' });
  return set(element, { href, title: name, ariaCurrent: String(isChosen) });
}

/** A workflow's graph: one node for each vertex, however many jobs it has. */
export class Dag {
  readonly #nodes = el('div');
  readonly #scroller = el('div.scroller');
  readonly element = card('Graph', this.#scroller);
  readonly #definition: WorkflowDefinition;
  #layout: DagLayout | undefined;

  constructor(definition: WorkflowDefinition) {
    this.#definition = definition;
    this.element.classList.add('dag');
  }

  /** Without an instance, it shows what each vertex runs. */
  draw(instance?: Instance, place: Place = {}): void {
    if (!this.#nodes.isConnected) this.#arrange(instance ? LIVE_HEIGHT : PLAIN_HEIGHT);
    const { vertices } = this.#definition;
    const nodes = (this.#layout?.names ?? Object.keys(vertices)).map((name, at) => {
      const node = instance
        ? liveVertex(name, instance.vertices[name], place)
        : plainVertex(name, vertices[name]);
      const box = this.#layout?.boxes[at];
      return box ? putAt(box, node) : node;
    });
    setChildren(this.#nodes, nodes);
  }

  #arrange(height: number): void {
    const layout = (this.#layout = layOutDag(this.#definition, height));
    this.element.classList.toggle('wide', !layout || layout.width > WIDEST_BESIDE);
    if (!layout) {
      this.#nodes.classList.add('tiles');
      this.#scroller.append(el('p.muted', 'It is too large to draw with its edges.'), this.#nodes);
      return;
    }
    const edges = set(svg('svg'), { ariaHidden: 'true' });
    edges.append(...layout.edges.map(({ path, link }) => line(path, link.isJoin)));
    const labels = layout.edges.map(({ link, labelBox }) => {
      const ends = el('span.unseen', `From ${link.from} to ${link.to} on `);
      const lines = link.lines.map((words) =>
        el(/^(when|join) /.test(words) ? 'span.muted' : 'span', words),
      );
      const label = el('p.trigger', ends, ...lines);
      return putAt(labelBox, set(label, { title: link.title }));
    });
    const canvas = el('div.canvas', edges, this.#nodes, ...labels);
    resize(canvas, layout);
    this.#scroller.append(canvas);
    this.#scroller.scrollLeft = (layout.boxes[0]?.x ?? 0) - this.#scroller.clientWidth / 2;
  }
}
