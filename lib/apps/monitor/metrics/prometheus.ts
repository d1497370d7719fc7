import type { Routes } from '../../../io/http/routes.js';
import type { Board } from '../board.js';
import { METRICS, read, type Labels, type Reading } from './catalog.js';

const SUFFIXES = { counter: '_total', gauge: '', seconds: '_seconds' };

const escaped = (value: string): string => value.replace(/[\\"]/g, '\\$&').replaceAll('\n', '\\n');

function labelsText(labels: Labels): string {
  const pairs = Object.entries(labels).map(([name, value]) => `${name}="${escaped(value)}"`);
  return pairs.length > 0 ? `{${pairs.join()}}` : '';
}

/** Prometheus's text format, version 0.0.4. */
function exposition(reading: Reading): string {
  const lines = METRICS.flatMap(({ name: dotted, kind, help, samples }) => {
    const name = dotted.replaceAll('.', '_') + SUFFIXES[kind];
    const rows = samples(reading).map(
      ([labels, value]) => `${name}${labelsText(labels)} ${value}\n`,
    );
    const type = kind === 'counter' ? kind : 'gauge';
    return rows.length > 0 ? [`# HELP ${name} ${help}\n# TYPE ${name} ${type}\n`, ...rows] : [];
  });
  return lines.join('');
}

export const metricsRoutes = (board: Board): Routes => ({
  '/metrics': {
    method: 'GET',
    async answer(_, response) {
      const body = exposition(await read(board));
      response.writeHead(200, { 'content-type': 'text/plain; version=0.0.4; charset=utf-8' });
      response.end(body);
    },
  },
});
