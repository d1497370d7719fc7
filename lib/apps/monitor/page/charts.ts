import uPlot from 'uplot';
import { hasEnded, type RunFrame } from '../frame.js';
import { card, el, setText } from './dom.js';
import { brief, clock, duration, NONE, rate } from './format.js';

const HISTORY_SECONDS = 120;
/** The time axis is at least this long, so that the first points do not leap about. */
const SHORTEST_SECONDS = 15;
const HEIGHT = 150;

interface Moment {
  readonly seconds: number;
  readonly rates: ReadonlyMap<string, number>;
  readonly latencyMs: RunFrame['latencyMs'];
}

/** Looked up at each draw, since a canvas does not follow a change from light to dark. */
const colour = (name: string) => (): string =>
  getComputedStyle(document.documentElement).getPropertyValue(`--${name}`);

/** `tone` names a colour of the style sheet. */
type Line = uPlot.Series & { readonly tone: string };

class Chart {
  readonly #title = el('span');
  readonly #holder = el('div.plot');
  readonly element = card(this.#title, this.#holder);
  readonly #plot: uPlot;
  readonly #resizing = new ResizeObserver(() => {
    this.#plot.setSize({ width: this.#holder.clientWidth, height: HEIGHT });
  });

  constructor(
    series: readonly Line[],
    onAxis: (value: number) => string,
    inLegend: (value: number) => string,
  ) {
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
    const options: uPlot.Options = {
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
    this.#plot = new uPlot(options, [[], ...series.map(() => [])], this.#holder);
    this.#resizing.observe(this.#holder);
  }

  draw(title: string, data: uPlot.AlignedData): void {
    setText(this.#title, title);
    this.#plot.setData(data);
  }

  destroy(): void {
    this.#resizing.disconnect();
    this.#plot.destroy();
  }
}

/** The rate of one stage and the latency of the run, over the last two minutes. */
export class Charts {
  readonly element = el('div.charts');
  #history: readonly Moment[] = [];
  /** Made when first shown, since a page may hold many runs. */
  #charts: readonly [Chart, Chart] | undefined;

  record(run: RunFrame): void {
    // The figures of a run that has ended are of its whole time, and belong to no moment.
    if (hasEnded(run)) return;
    const seconds = run.elapsedMs / 1000;
    const rates = new Map(run.stages.map((stage) => [stage.name, stage.rate]));
    const kept = this.#history.filter((moment) => seconds - moment.seconds <= HISTORY_SECONDS);
    this.#history = [...kept, { seconds, rates, latencyMs: run.latencyMs }];
  }

  draw(stage = ''): void {
    const [rates, latencies] = (this.#charts ??= this.#make());
    const column = (of: (moment: Moment) => number | undefined): (number | null)[] =>
      this.#history.map((moment) => of(moment) ?? null);
    const times = this.#history.map(({ seconds }) => seconds);
    this.element.hidden = times.length === 0;
    rates.draw(`Rate of ${stage}`, [times, column((moment) => moment.rates.get(stage))]);
    latencies.draw('Latency, source to sink', [
      times,
      column(({ latencyMs }) => latencyMs?.p50),
      column(({ latencyMs }) => latencyMs?.p99),
    ]);
  }

  destroy(): void {
    for (const chart of this.#charts ?? []) chart.destroy();
  }

  #make(): readonly [Chart, Chart] {
    const p50 = { label: 'p50', tone: 'busy' };
    const p99 = { label: 'p99', tone: 'tail', dash: [5, 3] };
    const charts = [
      new Chart([{ label: 'Items', tone: 'busy', fill: colour('wash') }], brief, rate),
      new Chart([p50, p99], duration, duration),
    ] as const;
    this.element.append(...charts.map(({ element }) => element));
    return charts;
  }
}
