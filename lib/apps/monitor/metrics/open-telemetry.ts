import { checkOptions, having, required } from '../../../base/options.js';
import { Board, boardRules, type BoardOptions, type Runs } from '../model/board.js';
import { collect, HISTOGRAM_PARTS, type Metric } from '../model/metric.js';
import { metricSetsOf } from './catalog.js';

interface InstrumentOptions {
  description: string;
  unit: string;
}

type Collect<Instrument> = (result: {
  observe(instrument: Instrument, value: number, attributes: Record<string, string>): void;
}) => Promise<void>;

/** The part of OpenTelemetry's `Meter` that is used, so that nothing of it need be installed. */
interface Meter<Instrument> {
  createObservableCounter(name: string, options: InstrumentOptions): Instrument;
  createObservableGauge(name: string, options: InstrumentOptions): Instrument;
  addBatchObservableCallback(collect: Collect<Instrument>, instruments: Instrument[]): void;
  removeBatchObservableCallback(collect: Collect<Instrument>, instruments: Instrument[]): void;
}

export interface ObserveMetricsOptions<Instrument = unknown> extends BoardOptions {
  /** From `getMeter()` of `@opentelemetry/api` or of a `MeterProvider`. */
  readonly meter: Meter<Instrument>;
}

/** What `observeMetrics` gives. */
export interface MetricsObserver {
  /** Watches more runs. Of those that have ended, the latest 20 are kept. */
  readonly add: (runs: Runs) => void;
  readonly close: () => void;
}

const rules = {
  meter: required(having('an OpenTelemetry Meter', 'addBatchObservableCallback')),
  ...boardRules,
};

/**
 * A `Meter`'s own histogram takes one call for each duration, and none that are already counted. So a
 * histogram is three counters, as Prometheus has it.
 */
function instrumentsOf<Instrument>(
  { name, kind, help: description }: Metric,
  meter: Meter<Instrument>,
): (readonly [string, Instrument])[] {
  if (kind === 'histogram') {
    return HISTOGRAM_PARTS.map((part) => {
      const options = { description, unit: part === 'sum' ? 's' : '' };
      return [`${name}.${part}`, meter.createObservableCounter(`${name}.${part}`, options)];
    });
  }
  const create = kind === 'counter' ? 'createObservableCounter' : 'createObservableGauge';
  return [[name, meter[create](name, { description, unit: kind === 'seconds' ? 's' : '' })]];
}

/** Reports runs to OpenTelemetry. The figures are taken only when its reader collects them. */
export function observeMetrics<Instrument>(
  runs: Runs,
  options: ObserveMetricsOptions<Instrument>,
): MetricsObserver {
  checkOptions('observeMetrics', options, rules);
  const { meter } = options;
  const board = new Board('observeMetrics', runs, options);
  const sets = metricSetsOf(board);
  const named = new Map(
    sets.flatMap((set) => set.metrics).flatMap((metric) => instrumentsOf(metric, meter)),
  );
  const instruments = [...named.values()];

  const observe: Collect<Instrument> = async (result) => {
    for (const [{ name }, samples] of await collect(sets)) {
      for (const [labels, value, part] of samples) {
        result.observe(named.get(part ? `${name}.${part}` : name) as Instrument, value, labels);
      }
    }
  };
  meter.addBatchObservableCallback(observe, instruments);
  return {
    add: board.add,
    close() {
      meter.removeBatchObservableCallback(observe, instruments);
    },
  };
}
