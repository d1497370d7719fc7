import { expect, it, vi } from 'vitest';
import { never } from '../../../../support/flow.js';
import { prepareJob } from '../../../../support/jobs.js';
import { by, numbered, writerBlock } from './blocks.js';

async function countsAfter(ms, steps, input, blocks) {
  const job = { input: { uses: 'test.read', with: { batch_size: 1 } }, steps };
  const prepared = await prepareJob(job, { input, blocks });
  vi.useFakeTimers({ now: 0 });
  const run = await prepared.job.start();
  await vi.advanceTimersByTimeAsync(ms);
  run.abort();
  return run.progress().steps;
}

it('a keyed writer of single records holds few large ones', async () => {
  const stuck = writerBlock('stuck', never, { writesSingly: true });
  const input = numbered(1000).map(({ n }) => ({ n, text: 'x'.repeat(1_000_000) }));
  const [read] = await countsAfter(1000, [{ uses: 'stuck', shard_by: by('n') }], input, [stuck]);
  expect(read.emitted).toBeGreaterThanOrEqual(4);
  expect(read.emitted).toBeLessThan(40);
});
