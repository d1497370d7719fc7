import { equal } from 'node:assert/strict';
import { mkdtempSync, rmSync } from 'node:fs';
import { tmpdir } from 'node:os';
import { join } from 'node:path';
import { aggregate, generate, run, shard } from 'rx-sluice';
import { openSqlite, sqlState } from 'rx-sluice/sql';
import { emitted, peakMegabytes } from '../measure.js';

export const title = 'Peak memory with many keys, in a SQLite store';
export const unit = 'MB';
export const rounds = 1;

const STAGES = {
  shard: (state) => shard(String, (_, context) => (context.state.value = 1), { state }),
  aggregate: (state) =>
    aggregate({
      key: String,
      time: () => 0,
      window: { sizeMs: 60_000 },
      initial: () => 0,
      reduce: (count) => count + 1,
      state,
    }),
};

const peakFor = (stage, count) => async () => {
  const dir = mkdtempSync(join(tmpdir(), 'rx-sluice-'));
  const db = openSqlite(join(dir, 'state.db'));
  const keys = generate((key) => key, { count });
  equal(emitted(await run(keys.pipe(STAGES[stage](sqlState(db, 'keys'))))), count);
  await db.destroy();
  rmSync(dir, { recursive: true });
  return peakMegabytes();
};

export const contenders = Object.fromEntries(
  Object.keys(STAGES).flatMap((stage) => [
    [`${stage}, 200,000`, peakFor(stage, 200_000)],
    [`${stage}, 2,000,000`, peakFor(stage, 2_000_000)],
  ]),
);

export const ratios = Object.keys(STAGES).map((stage) => ({
  of: `${stage}, 2,000,000`,
  to: `${stage}, 200,000`,
  atMost: 1.2,
}));
