import { checkOptions, having, required } from '../../../base/options.js';
import type { PartitionScheduler } from '../../../strategies/scheduler/scheduler.js';
import { schedulerRule } from '../../../strategies/scheduler/settings.js';
import { Board, type Runs } from '../board.js';
import { serviceRule, type MonitorOptions } from '../serve.js';
import { METRICS, read } from './catalog.js';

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

export interface ObserveMetricsOptions<Instrument = unknown> {
  /** From `getMeter()` of `@opentelemetry/api` or of a `MeterProvider`. */
  readonly meter: Meter<Instrument>;
  /** Its slots and pools are reported too. */
  readonly scheduler?: PartitionScheduler;
  /** What `createWorkflowService` gave. */
  readonly workflows?: MonitorOptions['workflows'];
}

/** What `observeMetrics` gives. */
export interface MetricsObserver {
  /** Watches more runs. Of those that have ended, the latest 20 are kept. */
  readonly add: (runs: Runs) => void;
  readonly close: () => void;
}

const rules = {
  meter: required(having('an OpenTelemetry Meter', 'addBatchObservableCallback')),
  scheduler: schedulerRule,
  workflows: serviceRule,
};

/** Reports runs to OpenTelemetry. The figures are taken only when its reader collects them. */
export function observeMetrics<Instrument>(
  runs: Runs,
  options: ObserveMetricsOptions<Instrument>,
): MetricsObserver {
  checkOptions('observeMetrics', options, rules);
  const { meter, scheduler, workflows } = options;
  const board = new Board('observeMetrics', runs, scheduler, workflows);
  const observed = METRICS.map(({ name, kind, help, samples }) => {
    const create = kind === 'counter' ? 'createObservableCounter' : 'createObservableGauge';
    const unit = kind === 'seconds' ? 's' : '';
    return { instrument: meter[create](name, { description: help, unit }), samples };
  });
  const instruments = observed.map(({ instrument }) => instrument);

  const collect: Collect<Instrument> = async (result) => {
    const reading = await read(board);
    for (const { instrument, samples } of observed) {
      for (const [labels, value] of samples(reading)) result.observe(instrument, value, labels);
    }
  };
  meter.addBatchObservableCallback(collect, instruments);
  return {
    add: board.add,
    close() {
      meter.removeBatchObservableCallback(collect, instruments);
    },
  };
}
