import { readFileSync } from 'node:fs';
import { join } from 'node:path';
import { expect } from 'vitest';
import { project } from '../../../../support/jobs.js';
import { sluice } from '../../cli/sluice.js';

export const ROWS = 12_000;
/** Rows with a cell too many: before the first kill, and just after a commit may fall. */
const BAD = [7, 2000, 3001];

/** A run that is to die goes slowly, so that commits fall before that. One long call would put them off. */
const KILLER = `
const at = Number(process.env.KILL_AT);
export default async (record) => {
  if (at && record.n % 25 === 0) await new Promise((go) => setTimeout(go, 10));
  if (Number(record.n) === at) process.kill(process.pid, 'SIGKILL');
  return record;
};`;

export const numbers = Array.from({ length: ROWS }, (_, n) => n);

export function killable(steps, rest = {}, connections = {}) {
  const lines = numbers.map((n) => `${BAD.includes(n) ? 'a,b,c,d\n' : ''}${n},${n % 3},0.1\n`);
  const dir = project({
    'data/in.csv': `n,k,v\n${lines.join('')}`,
    'killer.mjs': KILLER,
    'connections.dy.yaml': connections,
    'jobs/a.dy.yaml': {
      input: { uses: 'files.read_csv', with: { file: 'in.csv', batch_size: 500 } },
      steps: [{ uses: 'module', with: { path: 'killer.mjs' } }, ...steps],
      ...rest,
    },
  });
  async function kill(at) {
    const { code, stderr } = await sluice(dir, 'run a', { KILL_AT: at });
    expect(code, stderr).toBe(null);
  }
  return {
    dir,
    kill,
    lines: (file) =>
      readFileSync(join(dir, 'data', file), 'utf8')
        .trim()
        .split(/\r?\n/),
    /** Kills it twice, and runs it to its end. */
    async survive() {
      await kill(5000);
      await kill(11_000);
      const { code, stderr } = await sluice(dir, 'run a');
      expect(stderr).toMatch(/this one resumes after [1-9][\d,]+ records/);
      expect(stderr).toMatch(/a: 3 records were rejected and kept in .*\n$/);
      expect(code).toBe(3);
    },
  };
}

export const TOTALS = {
  uses: 'aggregate',
  with: {
    key: 'k',
    time: 'n',
    window: { size_ms: 300 },
    grace_ms: 0,
    results: [{ field: 'total', function: 'sum', of: 'v' }],
  },
};

export const expectTotals = (totals) => {
  expect(totals.map(Number)).toEqual(Array.from({ length: ROWS / 100 }, () => 10));
};
