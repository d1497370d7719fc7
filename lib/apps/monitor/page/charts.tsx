import type { VNode } from 'preact';
import { useLayoutEffect, useRef } from 'preact/hooks';
import uPlot from 'uplot';
import { brief, clock, duration, NONE, rate } from './format.js';
import type { Moment } from './history.js';
import { Card } from './parts.js';

/** The time axis is at least this long, so that the first points do not leap about. */
const SHORTEST_SECONDS = 15;
const HEIGHT = 150;

/** Looked up at each draw, since a canvas does not follow a change from light to dark. */
const colour = (name: string) => (): string =>
  getComputedStyle(document.documentElement).getPropertyValue(`--${name}`);

/** `tone` names a colour of the style sheet. */
type Line = uPlot.Series & { readonly tone: string };

type Format = (value: number) => string;

function optionsOf(series: readonly Line[], onAxis: Format, inLegend: Format): uPlot.Options {
  const axis = {
    stroke: colour('muted'),
    font: '11px system-ui, sans-serif',
    ticks: { show: false },
  };
  // Away from the pointer, the legend gives the latest value.
  const value = (plot: uPlot, _: unknown, which: number, at: number | null): string => {
    const values = plot.data[which] ?? [];
    const shown = values[at ?? values.length - 1];
    return typeof shown === 'number' ? inLegend(shown) : NONE;
  };
  return {
    width: 0,
    height: HEIGHT,
    padding: [8, 14, 0, 0],
    legend: {
      markers: { width: 0, fill: (_, which) => `var(--${series[which - 1]?.tone ?? ''})` },
    },
    cursor: { y: false, drag: { x: false, y: false } },
    scales: {
      x: {
        time: false,
        range: (_, least, most) => [least, Math.max(most, least + SHORTEST_SECONDS)],
      },
      y: { range: (_, __, most) => [0, 1.15 * (most || 1)] },
    },
    axes: [
      {
        ...axis,
        size: 24,
        grid: { show: false },
        incrs: [5, 10, 15, 30, 60],
        values: (_, ticks) => ticks.map(clock),
      },
      {
        ...axis,
        size: 54,
        grid: { stroke: colour('line'), width: 1 },
        values: (_, ticks) => ticks.map(onAxis),
      },
    ],
    series: [
      {},
      ...series.map((each) => ({
        width: 2,
        points: { show: false },
        value,
        stroke: colour(each.tone),
        ...each,
      })),
    ],
  };
}

const RATE = optionsOf([{ label: 'Records', tone: 'busy', fill: colour('wash') }], brief, rate);
const P50 = { label: 'p50', tone: 'busy' };
const P99 = { label: 'p99', tone: 'tail', dash: [5, 3] };
const LATENCY = optionsOf([P50, P99], duration, duration);

function Plot({ options, data }: { options: uPlot.Options; data: uPlot.AlignedData }): VNode {
  const holder = useRef<HTMLDivElement>(null);
  const plot = useRef<uPlot>(null);
  useLayoutEffect(() => {
    const element = holder.current as HTMLElement;
    const made = (plot.current = new uPlot(options, data, element));
    const resizing = new ResizeObserver(() => {
      made.setSize({ width: element.clientWidth, height: HEIGHT });
    });
    resizing.observe(element);
    return () => {
      resizing.disconnect();
      made.destroy();
    };
  }, [options]);
  useLayoutEffect(() => plot.current?.setData(data), [data]);
  return <div class="plot" ref={holder} />;
}

/** The rate of one stage and the latency of the run. */
export function Charts({ history, stage = '' }: { history: Moment[]; stage?: string }): VNode {
  const times = history.map(({ seconds }) => seconds);
  const rates = history.map((moment) => moment.rates.get(stage) ?? null);
  const latencies = (name: 'p50' | 'p99') => history.map((at) => at.latencyMs?.[name] ?? null);
  return (
    <div class="charts" hidden={history.length === 0}>
      <Card title={`Rate of ${stage}`}>
        <Plot options={RATE} data={[times, rates]} />
      </Card>
      <Card title="Latency, source to sink">
        <Plot options={LATENCY} data={[times, latencies('p50'), latencies('p99')]} />
      </Card>
    </div>
  );
}
