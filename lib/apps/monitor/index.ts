// What the other apps may use. Their pages use page/index.ts.
export { extendMonitor, serviceRule, watchOnly } from './model/extension.js';
export { each, metricsOf, type MetricSet } from './model/metric.js';
export { openMetrics, openMonitor, type Monitor } from './serve.js';
