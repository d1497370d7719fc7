import { mkdtemp, readdir, rm } from 'node:fs/promises';
import { tmpdir } from 'node:os';
import { join } from 'node:path';
import { pull, run } from 'rx-sluice';
import { toParquet } from 'rx-sluice/files';

const folder = await mkdtemp(join(tmpdir(), 'orders-'));

const orders = [
  { id: 1, placed: '2026-03-04T09:30:00Z' },
  { id: 2, placed: '2026-03-05T11:00:00Z' },
];
await run(
  pull([orders]).pipe(
    toParquet(join(folder, 'part.parquet'), {
      partitionBy: (order) => ({ day: order.placed.slice(0, 10) }),
      rollRows: 1_000_000,
    }),
  ),
);
console.log((await readdir(folder)).sort());

await rm(folder, { recursive: true });

// Prints:
// [ 'day=2026-03-04', 'day=2026-03-05' ]
