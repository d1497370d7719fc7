import { sink } from 'rx-sluice';
import { defineBlock, z } from 'rx-sluice/job';
import { beforeEach, expect, test, vi } from 'vitest';
import { prepareJob } from '../../../../support/jobs.js';
import { Service } from '../../../../support/service.js';
import { elapse } from '../../../../support/virtual-time.js';

const input = Array.from({ length: 100 }, (_, n) => ({ n }));
const below = (n) => ({
  uses: 'filter',
  with: { language: 'jmespath', expression: `n < \`${n}\`` },
});

beforeEach(() => void vi.useFakeTimers());

/** `test.lookup` and `test.store` call a service of capacity 4, and note what they were given. */
async function prepare(steps, { traits = {}, refuses = false } = {}) {
  const { call } = new Service({ capacity: 4, refuses });
  const given = [];
  const handle = (records) => (given.push(records), call(records));
  const block = (name, kind, plan) =>
    defineBlock({ name, kind, summary: name, options: z.strictObject({}), plan: () => plan });
  const write = (options) => sink(handle, { ...options, isOutage: () => true });
  const blocks = [
    block('test.lookup', 'transform', { transform: handle, ...traits }),
    block('test.store', 'writer', { write, ...traits }),
  ];
  const reader = { uses: 'test.read', with: { batch_size: 10 } };
  const prepared = await prepareJob({ input: reader, steps }, { input, blocks });
  // Modules load in real time, which fake timers cannot wait for.
  const tune = async (step, options?) => {
    const capacity = prepared.job.findCapacity(step, options);
    let isOver = false;
    void Promise.allSettled([capacity]).then(() => (isOver = true));
    await vi.waitUntil(() => isOver || vi.getTimerCount() > 0, 50_000);
    return elapse(capacity);
  };
  return { ...prepared, given, tune };
}

test('a step gets the records that reach it, and nothing is written or acknowledged', async () => {
  const steps = [{ uses: 'test.write' }, below(15), { uses: 'test.lookup', id: 'ask' }];
  const { tune, given, written, acked, logs } = await prepare(steps);
  expect((await tune('ask')).best).toMatchObject({ concurrency: 4, rate: expect.closeTo(200, -2) });
  expect(given.slice(0, 16)).toEqual([...input.slice(0, 15), input[0]].map((record) => [record]));
  expect([written, acked, logs]).toEqual([[], [], ['test.write: not run, since it writes.']]);
});

test('a bulk writer gets batches of its buffer, and its rate counts records', async () => {
  const { tune, given, acked } = await prepare([{ uses: 'test.store', buffer: { size: 25 } }]);
  const { best } = await tune('test.store', { write: true });
  expect(best).toMatchObject({ concurrency: 4, rate: expect.closeTo(5000, -3) });
  expect([given[3], acked]).toEqual([input.slice(75), []]);
});

test("a writer's outage counts as a rise in errors", async () => {
  const { tune } = await prepare([{ uses: 'test.store' }], { refuses: true });
  const capacity = await tune('test.store', { write: true });
  expect(capacity).toMatchObject({ best: { concurrency: 4 }, stoppedBy: 'errors' });
});

test("the step's rate limit holds through all trials", async () => {
  const { tune, given } = await prepare([{ uses: 'test.lookup', rate_limit: { limit: 10 } }]);
  await tune('test.lookup');
  expect(given.length).toBeLessThanOrEqual(10 * (1 + performance.now() / 1000));
});

test.each([
  ['test.store', {}, false, 'give --write'],
  ['test.lookup', { writes: true }, false, 'give --write'],
  ['test.store', { isSingle: true }, true, 'makes one write at a time'],
  ['test.store', { overwrites: 'No.' }, true, 'each trial would wipe it'],
])('%s with %j is not run', async (uses, traits, write, problem) => {
  const { tune, given } = await prepare([{ uses }], { traits });
  await expect(tune(uses, { write })).rejects.toThrow(problem);
  expect(given).toEqual([]);
});

test('a step that no record reaches says so', async () => {
  const { tune } = await prepare([below(0), { uses: 'test.lookup' }]);
  await expect(tune('test.lookup')).rejects.toThrow("none of the input's first records reaches");
});
