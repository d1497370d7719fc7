import { join } from 'node:path';
import { expect, it } from 'vitest';
import { open, query } from '../../../../support/sqlite.js';
import { sluice } from '../../cli/sluice.js';
import { expectTotals, killable, numbers, ROWS, TOTALS } from './kills.js';

const connections = { db: { type: 'sqlite', database: 'out.db' } };
const toTable = (options = {}, step = {}) => ({
  uses: 'relational.write',
  with: { connection: 'db', table: 't', create_table: true, ...options },
  ...step,
});
const toCsv = (file = 'out.csv') => ({ uses: 'files.write_csv', with: { file } });

async function column({ dir }, name) {
  const db = await open(join(dir, 'data', 'out.db'), []);
  const rows = await query(db, `select ${name} as cell from t`);
  return rows.map(({ cell }) => Number(cell)).sort((a, b) => a - b);
}

it.each([
  ['by default', {}, {}],
  ['with threads', { threads: 2 }, {}],
  ['in lockstep', {}, { mode: 'lockstep' }],
  ['on a scheduler', {}, { max_partitions_per_batch: 2 }],
])('a killed job has each row once in its table, %s', async (_, step, rest) => {
  const job = killable([toTable({}, step)], { state: {}, ...rest }, connections);
  await job.survive();
  expect(await column(job, 'n')).toEqual(numbers);
});

it('a killed job has each row once in its file, and its numbers go on', async () => {
  const numbering = { uses: 'sequence', with: { field: 'at', start: 0 } };
  const job = killable([numbering, toCsv()], { state: {} });
  await job.survive();
  expect(job.lines('out.csv')).toEqual([
    'n,k,v,at',
    ...numbers.map((n) => `${n},${n % 3},0.1,${n}`),
  ]);
});

it('a killed job has the same windows, and an earlier file loses no row', async () => {
  const job = killable([toCsv('all.csv'), TOTALS, toTable()], {}, connections);
  await job.survive();
  expectTotals(await column(job, 'total'));
  expect(new Set(job.lines('all.csv')).size).toBe(ROWS + 1);
});

it('REPLACE starts over, and ends with all the rows', async () => {
  const job = killable(
    [TOTALS, toTable({ load_strategy: 'REPLACE' })],
    { error_handling: 'ignore' },
    connections,
  );
  await job.kill(8000);
  expect((await sluice(job.dir, 'run a')).code).toBe(0);
  expectTotals(await column(job, 'total'));
});

it('--start-over forgets a killed run', async () => {
  const job = killable([TOTALS, toCsv()]);
  await job.kill(8000);
  const { code, stderr } = await sluice(job.dir, 'run a --start-over');
  expect([code, stderr]).toEqual([3, expect.stringContaining('a incomplete: 12,003 records')]);
  expectTotals(
    job
      .lines('out.csv')
      .slice(1)
      .map((line) => line.split(',').at(-1)),
  );
});
