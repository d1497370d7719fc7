import {
  createScheduler,
  distribute,
  pull,
  scheduled,
  sequential,
  start,
  workers,
} from 'rx-sluice';
import { describe, expect, it, vi } from 'vitest';
import { records, STEP } from '../../../operators/workers/support.js';
import { after, upTo } from '../../../support/flow.js';
import { prepareJob } from '../../../support/jobs.js';
import { elapse } from '../../../support/virtual-time.js';
import { by, numbered, transformBlock } from '../../apps/job/run/blocks.js';

const saying = (words) => expect.stringMatching(words);

describe('the advice for a job names the options of its file', () => {
  const work = (options) => ({
    input: { uses: 'test.read', with: { batch_size: 10 } },
    steps: [{ uses: 'work', ...options }],
  });

  it.each([
    [work({}), 'work', 'saturated', 'Give the step concurrency: 8'],
    [work({ concurrency: 2 }), 'work', 'saturated', 'concurrency to 1[56]'],
    [work({ rate_limit: { limit: 10 } }), 'work', 'rate-limit', 'rate_limit.limit to'],
    [work({ shard_by: by('n < `3`') }), 'work', 'hot-key', 'finer shard_by'],
    [{ ...work({}), mode: 'lockstep' }, 'lockstep', 'saturated', 'mode: overlap'],
  ])('%j', async (job, stage, cause, words) => {
    const blocks = [transformBlock('work', (record) => after(20, record))];
    const prepared = await prepareJob(job, { input: numbered(100), blocks });
    vi.useFakeTimers({ now: 0 });
    const run = await prepared.job.start();
    await elapse(run.done);
    expect(run.diagnose()).toMatchObject({ stage, cause, advice: saying(words) });
  });
});

it('a scheduled stage is told to take more partitions', async () => {
  vi.useFakeTimers({ now: 0 });
  const stage = scheduled(createScheduler({ partitions: 2 }), (part) => after(50, part));
  const handle = start(pull(upTo(20).map((n) => [n])).pipe(stage));
  await elapse(handle.done);
  expect(handle.diagnose().advice).toContain('maxPartitionsPerBatch');
});

it('a hot key under distribute is put down to it, and not to the copy that gets the key', async () => {
  vi.useFakeTimers({ now: 0 });
  const copy = () => sequential((n) => after(10, n));
  const handle = start(pull(upTo(300)).pipe(distribute(copy, { workers: 4, by: () => 7 })));
  await vi.advanceTimersByTimeAsync(1000);
  expect(handle.diagnose()).toMatchObject({ stage: 'distribute', cause: 'hot-key', key: 7 });
  handle.abort();
});

it.each([
  [{}, { cause: 'saturated', advice: saying('Restart it with count: ') }],
  [{ key: () => 'whale' }, { cause: 'hot-key', key: 'whale' }],
])('workers with %o', async (options, expected) => {
  vi.useRealTimers();
  const input = records(5000).map((record) => ({ ...record, ms: 30 }));
  const handle = start(pull(input).pipe(workers(STEP, { count: 2, ...options })));
  await expect
    .poll(handle.diagnose, { timeout: 30_000 })
    .toMatchObject({ stage: 'workers', ...expected });
  handle.abort();
  await handle.done.catch(() => undefined);
});
