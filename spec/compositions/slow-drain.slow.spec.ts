import {
  parallel,
  pull,
  queue,
  rateLimit,
  sequential,
  shard,
  sink,
  start,
  unbatch,
} from 'rx-sluice';
import { connectorSource } from 'rx-sluice/connector';
import { defineBlock, z } from 'rx-sluice/job';
import { concatMap, mergeAll, pipe } from 'rxjs';
import { describe, expect, it, vi } from 'vitest';
import { prepareJob } from '../support/jobs.js';

const wait = (ms) => new Promise((resolve) => setTimeout(resolve, ms));

/** A source that has more than a test gets through. */
function backlog(batchSize?) {
  let read = 0;
  return connectorSource('backlog', { batchSize }, ({ wanted }) => ({
    isEndless: true,
    async *read() {
      while (read < 20_000) {
        yield { records: Array.from({ length: wanted() }, () => ({ id: read++ })) };
      }
    },
    ack: () => undefined,
  }));
}

/** How many virtual seconds a drain takes that begins after `ms`. */
async function drainOf(run, ms) {
  await vi.advanceTimersByTimeAsync(ms);
  let isOver = false;
  const drained = run.drain({ timeoutMs: 60_000 }).finally(() => (isOver = true));
  drained.catch(() => undefined);
  let seconds = 0;
  for (; !isOver; seconds++) await vi.advanceTimersByTimeAsync(1000);
  return drained.then(
    () => seconds,
    () => Infinity,
  );
}

describe.each([
  [50, 1000],
  [50, 8000],
  [1, 1000],
  [1, 20_000],
])('at %i records a second, a drain after %i ms ends soon', (limit, ms) => {
  const rate = { limit, perMs: 1000 };
  const same = (value) => value;
  const slow = (value) => wait(1000 / limit).then(() => value);
  const limited = () => parallel(same, { rateLimit: rate });
  const byRecord = { limit: 5 * limit, perMs: 5000, cost: ({ length }) => length };

  it.each(
    Object.entries({
      'a slow handler': () => pipe(unbatch(), sequential(slow)),
      'the option rateLimit': () => pipe(unbatch(), limited()),
      'the stage rateLimit': () => pipe(unbatch(), rateLimit(rate), sink(same)),
      shard: () =>
        pipe(
          unbatch(),
          shard(({ id }) => id % 7, same, { rateLimit: rate }),
        ),
      mergeAll: () => pipe(mergeAll(), limited()),
      'concatMap, twice': () => pipe(concatMap(same), concatMap(slow)),
      'unbatch and concatMap': () => pipe(unbatch(), concatMap(slow)),
      queue: () => pipe(unbatch(), queue(), limited()),
      'a cost for each record, as a stage': () => rateLimit(byRecord),
      'a cost for each record, as an option': () => sink(same, { rateLimit: byRecord }),
    }),
  )('behind %s', async (name, stages) => {
    // Where 16 records hold slots or wait in `concatMap`, they alone take that many seconds.
    const hasSixteen = /option rateLimit|shard|mergeAll|concatMap|queue/.test(name);
    vi.useFakeTimers();
    expect(
      await drainOf(
        start(backlog(name.includes('cost') ? byRecord.limit : undefined).pipe(stages())),
        ms,
      ),
    ).toBeLessThanOrEqual(limit === 1 && hasSixteen ? 29 : 15);
  });

  it.each([
    ['rate_limit', [{ uses: 'test.slow', with: { ms: 0 }, rate_limit: { limit } }]],
    ['a slow step', [{ uses: 'test.slow', with: { ms: 1000 / limit } }]],
    [
      'a slow step after others',
      [
        { uses: 'test.slow', with: { ms: 0 } },
        { uses: 'test.slow', with: { ms: 0 }, concurrency: 2 },
        { uses: 'test.slow', with: { ms: 0 } },
        { uses: 'test.slow', with: { ms: 0 }, rate_limit: { limit } },
      ],
    ],
  ])('in a job with %s', async (_, steps) => {
    const blocks = [
      defineBlock({
        name: 'test.backlog',
        kind: 'source',
        summary: 'Always has more.',
        options: z.strictObject({}),
        plan: () => ({ read: () => backlog() }),
      }),
      defineBlock({
        name: 'test.slow',
        kind: 'transform',
        summary: 'Takes its time over each record.',
        options: z.strictObject({ ms: z.number() }),
        plan: ({ ms }) => ({
          goesOneByOne: true,
          transform: (records) => (ms ? wait(ms * records.length).then(() => records) : records),
        }),
      }),
    ];
    const { job } = await prepareJob({ input: { uses: 'test.backlog' }, steps }, { blocks });
    vi.useFakeTimers();
    expect(await drainOf(await job.start(), ms)).toBeLessThanOrEqual(limit === 1 ? 29 : 15);
  });
});

it('a drain leaves the long line of a busy key with its source, and keeps its order', async () => {
  vi.useFakeTimers();
  const [handled, acknowledged, warn] = [[], [], vi.fn()];
  const source = pull(Array.from({ length: 5000 }).keys(), {
    isEndless: true,
    ack: (id) => acknowledged.push(id),
  });
  const stage = shard(
    (id) => id % 2,
    (id) => wait(1000).then(() => handled.push(id)),
  );
  const handle = start(source.pipe(stage), { log: { ...console, warn } });
  await vi.advanceTimersByTimeAsync(2500);
  const drained = handle.drain();
  await vi.advanceTimersByTimeAsync(11_000);
  expect((await drained).state).toBe('done');
  expect(handled).toEqual(Array.from({ length: 26 }, (_, id) => id));
  expect(acknowledged).toEqual(handled);
  expect(warn).toHaveBeenCalledOnce();
});
