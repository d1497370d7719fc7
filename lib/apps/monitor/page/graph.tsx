import type { VNode } from 'preact';
import { useMemo } from 'preact/hooks';
import type { StageStats } from '../../../kernel/meters/stats.js';
import type { RunFrame } from '../model/frame.js';
import { count, percent, rate } from './format.js';
import { layOut, type Box, type Layout } from './layout.js';
import { Canvas, Card, classes, placed } from './parts.js';

const SHARES = ['busy', 'blocked', 'starved'] as const;
const [HEIGHT, SOURCE_HEIGHT] = [104, 80];
const [WIDE, NARROW] = [340, 270];

/** Places stages from top to bottom, on narrower cards if some stand side by side. */
function layOutStages(stages: readonly StageStats[]): Layout {
  const feeders = new Set(stages.flatMap(({ inputs }) => inputs));
  const edges = stages.flatMap(({ name, inputs, within }) => [
    ...inputs.map((input) => ({ from: input, to: name, isDashed: false })),
    // From the end of a pipeline to the stage whose handler returned it.
    ...(within && !feeders.has(name) ? [{ from: name, to: within, isDashed: true }] : []),
  ]);
  const heightOf = ({ kind }: StageStats): number => (kind === 'source' ? SOURCE_HEIGHT : HEIGHT);
  const nodesAt = (width: number) =>
    stages.map((stage) => ({ name: stage.name, width, height: heightOf(stage) }));
  const wide = layOut(nodesAt(WIDE), edges, 26);
  return wide.width <= WIDE ? wide : layOut(nodesAt(NARROW), edges, 26);
}

interface GraphProps {
  readonly run: RunFrame;
  readonly selected: string | undefined;
  readonly onSelect: (stage: string) => void;
}

/** The pipeline, from its sources down to its sinks: each stage's queue, rate and use of time. */
export function Graph({ run: { stages, diagnosis }, selected, onSelect }: GraphProps): VNode {
  const shape = JSON.stringify(stages.map(({ name, inputs }) => [name, inputs]));
  const layout = useMemo(() => stages.length > 0 && layOutStages(stages), [shape]);

  function cardOf(stage: StageStats, box: Box | undefined): VNode {
    const { name, kind, within } = stage;
    const isBottleneck = name === diagnosis?.stage;
    return (
      <button
        key={name}
        class={classes({ stage: true, bottleneck: isBottleneck, inner: within !== undefined })}
        style={placed(box)}
        title={within === undefined ? name : `${name}, within ${within}`}
        data-kind={kind}
        aria-pressed={name === selected}
        onClick={() => {
          onSelect(name);
        }}
      >
        <span class="heading">
          <b class="name">{name}</b>
          {isBottleneck && <span class="flag">Bottleneck</span>}
          <span class="rate">{rate(stage.rate)}</span>
        </span>
        <span class="queue">
          <span class="level" style={{ width: percent(stage.fill) }} />
          <span>{count(stage.queued)} queued</span>
          <span>{`${count(stage.active)} of ${count(stage.concurrency)} slots`}</span>
        </span>
        <span class="shares">
          {SHARES.map((share) => (
            <span class={share} style={{ flexGrow: stage[share].toFixed(3) }} />
          ))}
        </span>
        <span class="keys">
          {SHARES.map((share) => (
            <span class={`key ${share}`}>{`${percent(stage[share])} ${share}`}</span>
          ))}
        </span>
      </button>
    );
  }

  return (
    <Card title="Pipeline">
      <div class="scroller">
        {layout && (
          <Canvas layout={layout}>{stages.map((one, at) => cardOf(one, layout.boxes[at]))}</Canvas>
        )}
      </div>
      <p class="muted hint">
        A blocked stage waits for room after it, and a starved one waits for input.
      </p>
    </Card>
  );
}
