import { expect, it, onTestFailed } from 'vitest';
import { faultsOf } from './faults.js';
import { soak } from './soak.js';
import { failuresOf } from './verdict.js';

const SMALL = { records: 33_000, seed: 1, quick: true, patienceMs: 3000, stallMs: 300_000 };

it('a small soak gives the right answers through its faults', async ({ signal }) => {
  const lines = [];
  onTestFailed(() => console.error(lines.slice(-200).join('\n')));
  const log = (line: string) => lines.push(line);
  const outcome = await soak({ ...SMALL, signal, log, onRound: ({ fault }) => log(fault) });

  expect(failuresOf(outcome)).toEqual([]);
  expect(new Set(outcome.rounds.map(({ fault }) => fault)).size).toBe(faultsOf(SMALL).length);
  for (const rows of Object.values(outcome.found.rows)) expect(rows).toBeGreaterThan(10);
}, 1_200_000);
