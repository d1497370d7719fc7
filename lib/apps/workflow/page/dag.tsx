import type { CSSProperties, VNode } from 'preact';
import { useLayoutEffect, useMemo, useRef } from 'preact/hooks';
import { Canvas, Card, classes, count, placed } from '../../monitor/page/index.js';
import type { WorkflowDefinition } from '../model/definition.js';
import type { Instance, JobStatus } from '../model/views.js';
import { layOutDag, type DagLayout } from './dag-layout.js';
import { JOB_STATUSES, statusMark } from './parts.js';
import { hrefOf } from './place.js';

/** A wider graph gets the page's whole width. */
const WIDEST_BESIDE = 560;
const [PLAIN_HEIGHT, LIVE_HEIGHT] = [56, 88];
/** The first of these that a vertex has a job in gives it its colour. */
const URGENCY = ['failed', 'running', 'queued', 'waiting', 'cancelled', 'succeeded'] as const;

export const totalOf = (counts: Instance['vertices'][string] | undefined): number =>
  JOB_STATUSES.reduce((sum, status) => sum + (counts?.[status] ?? 0), 0);

interface DagProps {
  readonly definition: WorkflowDefinition;
  /** Without one, the graph shows what each vertex runs. */
  readonly instance?: Instance;
  /** The vertex whose jobs are listed. */
  readonly chosen?: string;
}

/** A workflow's graph: one node for each vertex, however many jobs it has. */
export function Dag(props: DagProps): VNode {
  const { definition, instance } = props;
  const height = instance ? LIVE_HEIGHT : PLAIN_HEIGHT;
  const layout = useMemo(() => layOutDag(definition, height), [definition, height]);
  const scroller = useRef<HTMLDivElement>(null);
  useLayoutEffect(() => {
    const element = scroller.current as HTMLElement;
    element.scrollLeft = (layout?.boxes[0]?.x ?? 0) - element.clientWidth / 2;
  }, [layout]);

  const nodes = (layout?.names ?? Object.keys(definition.vertices)).map((name, at) =>
    vertexOf(name, placed(layout?.boxes[at]), props),
  );
  const isWide = !layout || layout.width > WIDEST_BESIDE;
  return (
    <Card title="Graph" class={classes({ dag: true, wide: isWide })}>
      <div class="scroller" ref={scroller}>
        {layout && <Canvas layout={layout}>{[nodes, layout.edges.map(labelOf)]}</Canvas>}
        {!layout && <p class="muted">It is too large to draw with its edges.</p>}
        {!layout && <div class="tiles">{nodes}</div>}
      </div>
    </Card>
  );
}

const labelOf = ({ from, to, lines, title, labelBox }: DagLayout['edges'][number]): VNode => (
  <p class="trigger" style={placed(labelBox)} title={title}>
    <span class="unseen">{`From ${from} to ${to} on `}</span>
    {lines.map((words) => (
      <span class={classes({ muted: /^(when|join) /.test(words) })}>{words}</span>
    ))}
  </p>
);

function vertexOf(name: string, style: CSSProperties | undefined, props: DagProps): VNode {
  const { definition, instance, chosen } = props;
  if (!instance) {
    const { actor, job = '' } = definition.vertices[name] ?? {};
    return (
      <div class="vertex" style={style} title={name}>
        <b class="name">{name}</b>
        <span class="name muted">{actor === undefined ? `job ${job}` : `actor ${actor}`}</span>
      </div>
    );
  }
  const of = (status: JobStatus): number => instance.vertices[name]?.[status] ?? 0;
  const present = JOB_STATUSES.filter((status) => of(status) > 0);
  const marks = present.map((status) => statusMark(status, `${count(of(status))} ${status}`));
  const [done, total] = [of('succeeded') + of('failed'), totalOf(instance.vertices[name])];
  return (
    <a
      class="vertex"
      style={style}
      title={name}
      href={hrefOf({ instance: instance.id, vertex: name === chosen ? undefined : name })}
      data-status={URGENCY.find((status) => of(status) > 0) ?? 'none'}
      aria-current={name === chosen}
    >
      <span class="heading">
        <b class="name">{name}</b>
        <span class="rate">{total > 0 && `${count(done)} of ${count(total)}`}</span>
      </span>
      <span class="shares">
        {present.map((status) => (
          <span key={status} data-status={status} style={{ flexGrow: of(status) }} />
        ))}
      </span>
      <span class="marks">{total > 0 ? marks : 'No jobs'}</span>
    </a>
  );
}
