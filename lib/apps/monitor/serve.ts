import { checkOptions, type Rules } from '../../base/options.js';
import type { Routes } from '../../io/http/routes.js';
import { serveSite, siteRules, type SiteOptions } from '../../io/http/site.js';
import { assetRoutes } from './assets.js';
import { controlRoutes } from './controls.js';
import { Events } from './events.js';
import { metricsRoutes } from './metrics/prometheus.js';
import { Board, boardRules, type BoardOptions, type Runs } from './model/board.js';
import type { Probe } from './model/extension.js';
import { probeRoutes } from './probes.js';

/** What the owner of a site adds to it. */
interface Additions {
  /** They override the site's own. */
  readonly routes?: Routes;
  /** Has a say in `/healthz` and `/readyz`. */
  readonly probe?: () => Probe;
}

export interface MonitorOptions extends BoardOptions, SiteOptions {}

/** A server that watches runs. It keeps the process alive until it is closed. */
export interface Monitor {
  /** Where to point a browser, or Prometheus. It never holds the token. */
  readonly url: string;
  /** Watches more runs. Of those that have ended, the latest 20 are kept. */
  readonly add: (runs: Runs) => void;
  /** Sends open pages the last figures, and frees the port. The runs go on. */
  readonly close: () => Promise<void>;
}

const rules: Rules<MonitorOptions> = { ...siteRules, ...boardRules };

/** Serves a page that shows runs and can tune, pause and drain them, `/metrics`, `/healthz` and `/readyz`. */
export async function serveMonitor(runs: Runs, options: MonitorOptions = {}): Promise<Monitor> {
  checkOptions('serveMonitor', options, rules);
  return openMonitor('serveMonitor', runs, options);
}

/** The monitor's site, with any `routes` beside its own. The options have been checked. */
export async function openMonitor(
  owner: string,
  runs: Runs,
  options: MonitorOptions,
  { routes, probe }: Additions = {},
): Promise<Monitor> {
  const board = new Board(owner, runs, options);
  const events = new Events(board);
  const { address, close } = await serveSite(owner, options, {
    ...(await assetRoutes(board.extension?.page)),
    ...metricsRoutes(board),
    ...probeRoutes(board, probe),
    ...controlRoutes(board, events),
    '/events': events.route,
    ...board.extension?.routes,
    ...routes,
  });
  return {
    url: `${address.url}/`,
    add: board.add,
    close() {
      events.close();
      return close();
    },
  };
}

/** Serves `/metrics` for Prometheus, `/healthz` and `/readyz`, and nothing that could change a run. */
export async function serveMetrics(runs: Runs, options: MonitorOptions = {}): Promise<Monitor> {
  checkOptions('serveMetrics', options, rules);
  return openMetrics('serveMetrics', runs, options);
}

/** The options have been checked. */
export async function openMetrics(
  owner: string,
  runs: Runs,
  options: MonitorOptions,
  { probe }: Pick<Additions, 'probe'> = {},
): Promise<Monitor> {
  const board = new Board(owner, runs, options);
  const { address, close } = await serveSite(owner, options, {
    ...metricsRoutes(board),
    ...probeRoutes(board, probe),
  });
  return { url: `${address.url}/metrics`, add: board.add, close };
}
