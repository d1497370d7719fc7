import type { RunEvent } from '../../base/events.js';
import { logRule, type Log } from '../../base/log.js';
import { callable, having, milliseconds, text, whole, type Rules } from '../../base/options.js';
import type { StockLimits } from '../runs/run.js';
import type { RunTracer } from '../runs/tracing.js';
import { drainOnRule, signalRule, type DrainCue } from './drain-on.js';

/** What `sqlState`, `redisState` or `memoryState` gives. */
export interface RunStore {
  /** For the run's own use. */
  readonly attach: (run: object) => void;
}

export const storeRule = having('what memoryState(), sqlState() or redisState() gives', 'attach');

export interface RunOptions extends Partial<StockLimits> {
  /** The run's store. State, how far the sources have come, and the last sink's rows are committed to it together. */
  readonly state?: RunStore;
  /** Its name in `stats()` and in the monitor. */
  readonly name?: string;
  /** Aborts the run. */
  readonly signal?: AbortSignal;
  /** How long a drain may take before the run is aborted. 30,000 by default. */
  readonly drainTimeoutMs?: number;
  /** Told of trouble that fails nothing, such as a skipped row. By default that is a process warning. */
  readonly log?: Log;
  /** Told of each retry, outage, recovery and dead letter, and of the run's failure. It is not awaited. */
  readonly onEvent?: (event: RunEvent) => unknown;
  /** An OpenTelemetry tracer. Each attempt is then a span, in the trace of its message. */
  readonly tracer?: RunTracer;
  /** Drains the run at these, such as `['SIGTERM', 'SIGINT']`. A second signal aborts it. */
  readonly drainOn?: DrainCue | readonly DrainCue[];
}

export const runRules: Rules<RunOptions> = {
  name: text,
  state: storeRule,
  signal: signalRule,
  drainTimeoutMs: milliseconds(0),
  log: logRule,
  onEvent: callable,
  tracer: having('an OpenTelemetry tracer', 'startSpan', 'startActiveSpan'),
  drainOn: drainOnRule,
  maxQueued: whole(1),
  maxActive: whole(1),
  maxBuffered: whole(1),
};
