import { checkOptions, having, required } from '../../../base/options.js';
import { Board, boardRules, type BoardOptions, type Runs } from '../model/board.js';
import { collect } from '../model/metric.js';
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

/** Reports runs to OpenTelemetry. The figures are taken only when its reader collects them. */
export function observeMetrics<Instrument>(
  runs: Runs,
  options: ObserveMetricsOptions<Instrument>,
): MetricsObserver {
  checkOptions('observeMetrics', options, rules);
  const { meter } = options;
  const board = new Board('observeMetrics', runs, options);
  const sets = metricSetsOf(board);
  const metrics = sets.flatMap((set) => set.metrics);
  const instruments = metrics.map(({ name, kind, help }) => {
    const create = kind === 'counter' ? 'createObservableCounter' : 'createObservableGauge';
    return meter[create](name, { description: help, unit: kind === 'seconds' ? 's' : '' });
  });

  const observe: Collect<Instrument> = async (result) => {
    for (const [metric, samples] of await collect(sets)) {
      const instrument = instruments[metrics.indexOf(metric)] as Instrument;
      for (const [labels, value] of samples) result.observe(instrument, value, labels);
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
