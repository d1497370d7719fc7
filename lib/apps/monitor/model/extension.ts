// How a service adds to the monitor, which knows nothing else of it.
import { callable, type Rule } from '../../../base/options.js';
import type { Routes } from '../../../io/http/routes.js';
import type { Health } from '../../../kernel/meters/health.js';
import type { MetricSet } from './metric.js';

export type Probe = Pick<Health, 'live' | 'ready'>;

export interface Extension {
  /** The folder of `dist/page` with the page that is served in place of the monitor's own. */
  readonly page: string;
  readonly routes: Routes;
  readonly metrics: MetricSet;
  readonly probe: () => Promise<Probe>;
}

/** What `createWorkflowService` gives, as far as the monitor knows it. */
export interface ServedWorkflows {
  readonly as: (name: string) => object;
}

/** Registered, since the `sluice` command holds a copy of the library. */
const EXTENSION = Symbol.for('rx-sluice.monitor-extension');

/** `make` gets what the monitor was given, which may be a copy with other methods. */
export function extendMonitor<Service extends ServedWorkflows>(
  service: Service,
  make: (given: Service) => Extension,
): void {
  Object.assign(service, { [EXTENSION]: make });
}

const makerOf = (service: unknown) =>
  Reflect.get(Object(service), EXTENSION) as ((given: unknown) => Extension) | undefined;

export const extensionOf = (service: unknown): Extension | undefined => makerOf(service)?.(service);

export const serviceRule: Rule = {
  takes: 'what createWorkflowService() gives',
  accepts: (value) => callable.accepts(makerOf(value)),
  isSecret: true,
};

const WATCH_ONLY = Symbol.for('rx-sluice.watch-only');

/** Marks a run that a service needs for itself. A monitor shows it, and lets nobody change it. */
export const watchOnly = <Run extends object>(run: Run): Run =>
  Object.assign(run, { [WATCH_ONLY]: true });

export const isWatchOnly = (run: object): boolean => WATCH_ONLY in run;
