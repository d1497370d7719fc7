// The web page that shows and tunes runs, and metrics for Prometheus and OpenTelemetry.
export { observeMetrics } from '../apps/monitor/metrics/open-telemetry.js';
export { serveMetrics, serveMonitor } from '../apps/monitor/serve.js';

export type { Tokens } from '../io/http/options.js';
export type { Runs } from '../apps/monitor/model/board.js';
export type {
  MetricsObserver,
  ObserveMetricsOptions,
} from '../apps/monitor/metrics/open-telemetry.js';
export type { Monitor, MonitorOptions } from '../apps/monitor/serve.js';
export type { ServedWorkflows } from '../apps/monitor/model/extension.js';
