import { createScheduler } from 'rx-sluice';
import { beforeEach, describe, expect, it, vi } from 'vitest';
import { after, fullestWindow, never, sorted, upTo } from '../../../../support/flow.js';
import { prepareJob } from '../../../../support/jobs.js';
import { elapse } from '../../../../support/virtual-time.js';
import { by, numbered, numbersOf, transformBlock, writerBlock } from './blocks.js';

/** Starts a job on real timers, since loading needs them, and runs it on fake ones. */
async function started(job, count, blocks, options?) {
  const prepared = await prepareJob(job, { input: numbered(count), blocks });
  vi.useFakeTimers({ now: 0 });
  return { ...prepared, run: await prepared.job.start(options) };
}

async function played(...args) {
  const result = await started(...args);
  await elapse(result.run.done);
  return result;
}

let most;
beforeEach(() => void (most = 0));

/** Takes `msOf(record)`, and notes the most calls at once. */
function slow(msOf) {
  let running = 0;
  return async (value) => {
    most = Math.max(most, ++running);
    await after(msOf(value));
    running--;
    return value;
  };
}

const uneven = () =>
  transformBlock(
    'work',
    slow(({ n }) => 10 - (n % 4) * 3),
  );

describe("a transform's options count records", () => {
  it('concurrency', async () => {
    const { written, acked } = await played({ steps: [{ uses: 'work', concurrency: 5 }] }, 60, [
      uneven(),
    ]);
    expect([most, sorted(numbersOf(written)), acked.length]).toEqual([5, upTo(60), 60]);
    expect(numbersOf(written)).not.toEqual(upTo(60));
  });

  it('ordered', async () => {
    const { written } = await played(
      { steps: [{ uses: 'work', concurrency: 5, ordered: true }] },
      60,
      [uneven()],
    );
    expect([most, numbersOf(written)]).toEqual([5, upTo(60)]);
  });

  it('shard_by, also for a key that is an array', async () => {
    const steps = [{ uses: 'work', concurrency: 8, shard_by: by('[n < `30`]') }];
    const numbers = numbersOf((await played({ steps }, 60, [uneven()])).written);
    expect([most, numbers.filter((n) => n < 30), numbers.length]).toEqual([2, upTo(30), 60]);
  });

  it('rate_limit, with retry', async () => {
    const times = [];
    const flaky = transformBlock('work', (record) =>
      times.push(Date.now()) % 2 ? Promise.reject(new Error()) : record,
    );
    const steps = [{ uses: 'work', rate_limit: { limit: 4 }, retry: { attempts: 2, delay_ms: 1 } }];
    const { written } = await played({ steps }, 10, [flaky]);
    expect([numbersOf(written), times.length, fullestWindow(times, 1000)]).toEqual([
      upTo(10),
      20,
      4,
    ]);
  });

  it('timeout_ms, which rejects the record', async () => {
    const stuck = transformBlock('work', (record) => (record.n === 1 ? never() : record));
    const { written, logs } = await played(
      { steps: [{ uses: 'work', timeout_ms: 50 }], error_handling: 'ignore' },
      3,
      [stuck],
    );
    expect(numbersOf(written)).toEqual([0, 2]);
    expect(logs).toEqual(['work: a record was rejected: an attempt took over 50 ms.']);
  });

  it('timeout_ms, which is an outage for a block that calls out', async () => {
    const stuck = transformBlock('work', never, { callsOut: true });
    const { run, acked } = await started({ steps: [{ uses: 'work', timeout_ms: 50 }] }, 3, [stuck]);
    await expect(elapse(run.done)).rejects.toThrow('work: an attempt took over 50 ms.');
    expect(acked).toEqual([]);
  });
});

describe('a writer', () => {
  const noting = (writes, traits?) =>
    writerBlock(
      'store',
      (batch) => slow(() => 10)(writes.push([Date.now(), batch.length])),
      traits,
    );

  it('gets batches of buffer.size, and the rest on the beat of flush_ms', async () => {
    const writes = [];
    const steps = [
      { uses: 'work', concurrency: 1 },
      { uses: 'store', buffer: { size: 3, flush_ms: 1000 } },
    ];
    await played({ steps }, 6, [
      transformBlock(
        'work',
        slow(() => 210),
      ),
      noting(writes),
    ]);
    expect(writes).toEqual([
      [630, 3],
      [1000, 1],
      [1260, 2],
    ]);
  });

  it('gets batches again after a step that takes single records', async () => {
    const writes = [];
    const steps = [{ uses: 'work', concurrency: 4 }, { uses: 'store' }];
    await played({ steps }, 2500, [transformBlock('work', (record) => record), noting(writes)]);
    expect(writes.map(([, size]) => size)).toEqual([1000, 1000, 500]);
  });

  it.each([
    ['writes if it is a bulk writer', {}, 2],
    ['records if it writes singly', { writesSingly: true }, 20],
  ])('counts %s', async (_, traits, count) => {
    const writes = [];
    const job = {
      input: { uses: 'test.read', with: { batch_size: 10 } },
      steps: [{ uses: 'store', rate_limit: { limit: 1 } }],
    };
    const { written } = await played(job, 20, [noting(writes, traits)]);
    expect(writes.map(([time]) => Math.floor(time / 1000))).toEqual(upTo(count));
    expect(numbersOf(written)).toEqual(upTo(20));
  });
});

describe('mode: lockstep', () => {
  const job = { mode: 'lockstep', steps: [{ uses: 'a' }, { uses: 'b' }] };

  it('takes one record through all the steps before the next', async () => {
    const events = [];
    const a = transformBlock('a', (record) =>
      after(5, (events.push(`a${record.n}`), record.n === 1 ? undefined : record)),
    );
    const b = writerBlock('b', ([{ n } = {}]) => n !== undefined && after(9, events.push(`b${n}`)));
    const { acked } = await played(job, 3, [a, b]);
    expect([events, acked.length]).toEqual([['a0', 'b0', 'a1', 'a2', 'b2'], 3]);
  });

  it('finishes what it has read on a drain', async () => {
    const blocks = [
      transformBlock(
        'a',
        slow(() => 5),
      ),
      writerBlock(
        'b',
        slow(() => 5),
      ),
    ];
    const { run, acked, written } = await started(
      { ...job, input: { uses: 'test.read', with: { batch_size: 4 } } },
      400,
      blocks,
    );
    await vi.advanceTimersByTimeAsync(25);
    await elapse(run.drain());
    expect(written.length).toBeLessThan(50);
    expect([acked, written.length]).toEqual([written, run.progress().read]);
  });
});

describe('a job on a scheduler', () => {
  it('takes max_partitions_per_batch of its slots, and keeps its order', async () => {
    const scheduler = createScheduler({ partitions: 10, pools: { low: { maxConcurrency: 1 } } });
    const job = { max_partitions_per_batch: 3, pool: 'low', steps: [{ uses: 'work' }] };
    const { run, written } = await started(job, 30, [uneven()], { scheduler });
    await vi.advanceTimersByTimeAsync(1);
    expect(scheduler.stats()).toMatchObject({ partitionsInUse: 3, running: [{ name: 'test' }] });
    await elapse(run.done);
    expect([numbersOf(written), scheduler.stats().partitionsInUse]).toEqual([upTo(30), 0]);
  });

  it('takes turns with another', async () => {
    const scheduler = createScheduler({ partitions: 1 });
    const job = {
      input: { uses: 'test.read', with: { batch_size: 1 } },
      steps: [{ uses: 'work' }],
    };
    const options = {
      input: numbered(5),
      blocks: [
        transformBlock(
          'work',
          slow(() => 10),
        ),
      ],
    };
    const jobs = [await prepareJob(job, options), await prepareJob(job, options)];
    vi.useFakeTimers();
    const runs = await Promise.all(jobs.map((one) => one.job.start({ scheduler })));
    await elapse(Promise.all(runs.map(({ done }) => done)));
    expect([most, ...jobs.map(({ written }) => written.length)]).toEqual([1, 5, 5]);
  });

  it('is refused if the scheduler lacks its pool', async () => {
    const { job } = await prepareJob({ pool: 'low' });
    await expect(job.start()).rejects.toThrow(/test\.dy\.yaml.*there is no pool 'low'/s);
  });
});

it.each([
  [{ uses: 'work', threads: 2, processes: 2 }, {}, 'Give threads or processes, not both.'],
  [{ uses: 'work', threads: 2, concurrency: 4 }, {}, 'threads already says how many'],
  [{ uses: 'work', threads: 2 }, {}, 'Use the module block.'],
  [{ uses: 'work', ordered: true, shard_by: by('n') }, {}, 'Give it or ordered.'],
  [{ uses: 'file', concurrency: 2 }, {}, 'file makes one write at a time.'],
  [{ uses: 'file', processes: 2 }, {}, 'There can be only one file'],
  [{ uses: 'work', buffer: { size: 2 } }, { mode: 'lockstep' }, 'a buffer would never fill'],
  [{ uses: 'work', buffer: { flush_ms: null } }, { pool: 'p' }, 'would wait for ever'],
  [{ uses: 'file' }, { mode: 'lockstep' }, 'only when it saves its file'],
])('%j with %j is refused at its line', async (step, options, message) => {
  const blocks = [uneven(), writerBlock('file', never, { isSingle: true, acknowledgesLate: true })];
  const error = await prepareJob({ ...options, steps: [step] }, { blocks }).catch(
    (reason) => reason,
  );
  expect([error.name, error.message]).toEqual(['JobFileError', expect.stringContaining(message)]);
  expect(error.message).toMatch(/test\.dy\.yaml:\d+:\d+/);
});
