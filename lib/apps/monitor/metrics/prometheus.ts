import type { Routes } from '../../../io/http/routes.js';
import type { Board } from '../model/board.js';
import { collect, type Labels, type Metric, type Sample } from '../model/metric.js';
import { metricSetsOf } from './catalog.js';

const SUFFIXES = { counter: '_total', gauge: '', seconds: '_seconds', histogram: '_seconds' };

const escaped = (value: string): string => value.replace(/[\\"]/g, '\\$&').replaceAll('\n', '\\n');

function labelsText(labels: Labels): string {
  const pairs = Object.entries(labels).map(([name, value]) => `${name}="${escaped(value)}"`);
  return pairs.length > 0 ? `{${pairs.join()}}` : '';
}

/** Prometheus's text format, version 0.0.4. */
function exposition([{ name: dotted, kind, help }, samples]: [Metric, readonly Sample[]]): string {
  if (samples.length === 0) return '';
  const name = dotted.replaceAll('.', '_') + SUFFIXES[kind];
  const type = kind === 'seconds' ? 'gauge' : kind;
  const rows = samples.map(
    ([labels, value, part]) => `${name}${part ? `_${part}` : ''}${labelsText(labels)} ${value}\n`,
  );
  return `# HELP ${name} ${help}\n# TYPE ${name} ${type}\n${rows.join('')}`;
}

export const metricsRoutes = (board: Board): Routes => ({
  '/metrics': {
    method: 'GET',
    async answer(_, response) {
      const body = [...(await collect(metricSetsOf(board)))].map(exposition).join('');
      response.writeHead(200, { 'content-type': 'text/plain; version=0.0.4; charset=utf-8' });
      response.end(body);
    },
  },
});
