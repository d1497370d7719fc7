import type { VNode } from 'preact';
import { useLayoutEffect, useMemo, useRef, useState } from 'preact/hooks';
import type { StageFrame } from '../model/frame.js';
import { brief, count, percent, rate } from './format.js';
import type { SeenRun } from './history.js';
import type { Box } from './layout.js';
import { Canvas, Card, classes, placed } from './parts.js';
import { layOutStages } from './stage-layout.js';

const SHARES = ['busy', 'blocked', 'starved'] as const;
/** What the card takes of its row, beside the graph. */
const FRAME = 34;
/** A graph that takes more of the row has it to itself. */
const MOST_SHARE = 0.55;

interface GraphProps {
  readonly run: SeenRun;
  readonly selected: string | undefined;
  readonly onSelect: (stage: string) => void;
}

function flagOf({ name, outage }: StageFrame, { diagnosis, ending }: SeenRun): string | undefined {
  if (name === ending?.stage) return ending.place === name ? 'Failed' : 'Failed upstream';
  if (outage) return 'Outage';
  return name === diagnosis?.stage ? 'Bottleneck' : undefined;
}

/** Three of these share a line. The stage's detail has them in full. */
const short = (records: number): string => (records < 100_000 ? count(records) : brief(records));

function queuedIn({ queuedRecords, received, recordsIn, step }: StageFrame): string {
  const isEstimate = queuedRecords > 0 && (step !== undefined || received !== recordsIn);
  return `${isEstimate ? '≈' : ''}${count(queuedRecords)} queued`;
}

/** The pipeline, from its sources down to its sinks: each stage's queue, rate and use of time. */
export function Graph({ run, selected, onSelect }: GraphProps): VNode {
  const { stages, rates } = run;
  const holder = useRef<HTMLDivElement>(null);
  const [room, setRoom] = useState(Infinity);
  useLayoutEffect(() => {
    const row = holder.current?.closest('.run') as HTMLElement;
    const measure = (): void => {
      // A hidden run has no width.
      if (row.clientWidth > 0) setRoom(row.clientWidth - FRAME);
    };
    const resizing = new ResizeObserver(measure);
    resizing.observe(row);
    measure();
    return () => {
      resizing.disconnect();
    };
  }, []);
  const shape = JSON.stringify(stages.map(({ name, inputs }) => [name, inputs]));
  const layout = useMemo(() => stages.length > 0 && layOutStages(stages, room), [shape, room]);

  function cardOf(stage: StageFrame, box: Box | undefined): VNode {
    const { name, kind, within, step } = stage;
    const flag = flagOf(stage, run);
    return (
      <button
        key={name}
        class={classes({
          stage: true,
          bottleneck: flag !== undefined,
          inner: within !== undefined,
        })}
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
          {flag && <span class="flag">{flag}</span>}
          <span class="rate">{rate(rates.get(name) ?? 0)}</span>
        </span>
        {step && (
          <span class="counts">
            <span>{`${short(stage.recordsOut)} ${kind === 'source' ? 'read' : 'processed'}`}</span>
            {kind !== 'source' && <span>{`${short(step.filtered)} filtered`}</span>}
            <span
              class={classes({ alarm: step.rejected > 0 })}
            >{`${short(step.rejected)} rejected`}</span>
          </span>
        )}
        <span class="queue">
          <span class="level" style={{ width: percent(stage.fill) }} />
          <span>{queuedIn(stage)}</span>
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
    <Card
      title={run.job ? 'Steps' : 'Pipeline'}
      class={classes({ wide: layout && layout.width > MOST_SHARE * room })}
    >
      <div class="scroller" ref={holder}>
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
