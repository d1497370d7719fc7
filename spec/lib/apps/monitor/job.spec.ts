import { sink } from 'rx-sluice';
import { defineBlock, z } from 'rx-sluice/job';
import { describe, expect, it, onTestFinished, vi } from 'vitest';
import { prepareJob } from '../../../support/jobs.js';
import { peopleJob } from './people.js';
import { frameWhere, monitored, post } from './support.js';

async function frameOf(run) {
  await run.done.catch(() => undefined);
  return (await frameWhere(await monitored(run))).runs[0];
}

describe("a job's frame", () => {
  it.each([
    [{}, {}],
    [{ concurrency: 4 }, {}],
    [{ buffer: { size: 30 } }, {}],
    [{}, { max_partitions_per_batch: 2 }],
  ])('has its own steps alone, in records, with %j and %j', async (step, options) => {
    const { job } = await peopleJob(step, options);
    const frame = await frameOf(await job.start());
    const rows = frame.stages.map(({ name, inputs, recordsIn, recordsOut, step }) => [
      name,
      inputs,
      recordsIn,
      recordsOut,
      step.filtered,
      step.rejected,
    ]);
    expect(rows).toEqual([
      ['test.read', [], 2001, 2001, 0, 0],
      ['adults', ['test.read'], 2001, 1501, 500, 0],
      ['check', ['adults'], 1501, 1300, 0, 201],
      ['test.write', ['check'], 1300, 1300, 0, 0],
    ]);
    expect(frame.job).toMatchObject({
      read: 2001,
      rejected: 201,
      summary: expect.stringMatching(/^201 records/),
    });
    expect(frame.errors).toHaveLength(20);
    expect(frame.diagnosis.advice).not.toMatch(/\((split|buffer|to buffer)\)/);
  });

  it("has each rejection's cause and its record's place", async () => {
    const { job } = await peopleJob();
    expect((await frameOf(await job.start())).errors.at(-1)).toMatchObject({
      stage: 'check',
      message: 'no such town: HTTP 404',
      record: 'record 2,001 of the input, with the id 2000',
    });
  });

  it("has the line of a file's bad row", async () => {
    const { job } = await prepareJob(
      { input: { uses: 'files.read_csv', with: { file: 'in.csv' } } },
      { files: { 'data/in.csv': 'a,b\n1,2\n1,2,3\n' } },
    );
    expect((await frameOf(await job.start())).errors).toMatchObject([
      { stage: 'files.read_csv', record: 'line 3' },
    ]);
  });

  it('names the step that ended it', async () => {
    const { job } = await peopleJob({}, { error_handling: 'abort' });
    expect((await frameOf(await job.start())).ending).toEqual({
      stage: 'check',
      place: 'check',
      message: expect.stringContaining('no such town: HTTP 404'),
    });
  });
});

it("tunes a step's buffer by the step's name", async () => {
  const { job } = await prepareJob({
    input: { uses: 'http.receiver', with: { port: 0 } },
    steps: [{ uses: 'std.write', id: 'print', buffer: { size: 30 } }],
  });
  const run = await job.start();
  onTestFinished(() => run.abort());
  const monitor = await monitored(run);
  await post(monitor, 'tune', { run: 1, stage: 'print', settings: { size: 7 } });
  expect((await frameWhere(monitor)).runs[0].stages[1].settings.size).toBe(7);
});

describe('job.start', () => {
  it.each([{}, { concurrency: 4 }])(
    'tells onEvent of each rejection once, with %j',
    async (step) => {
      const events = [];
      const { job } = await peopleJob(step);
      await (
        await job.start({ onEvent: (event) => events.push(event) })
      ).done;
      expect(events).toHaveLength(201);
      expect(events[0]).toMatchObject({
        type: 'dead-letter',
        run: 'test',
        stage: 'check',
        value: { id: 0 },
        error: { message: 'no such town' },
      });
    },
  );

  it('tells of no dead letter where the rejection ends the job', async () => {
    const types = [];
    const { job } = await peopleJob({ concurrency: 1 }, { error_handling: 'abort' });
    const run = await job.start({ onEvent: ({ type }) => types.push(type) });
    await expect(run.done).rejects.toThrow('no such town');
    expect([types, run.health().live]).toEqual([['failure'], false]);
  });

  it('is not ready while its dead_letter is away', async () => {
    vi.useFakeTimers({ toFake: ['Date'] });
    let isAway = true;
    const write = () => (isAway ? Promise.reject(new Error('no server')) : undefined);
    const retry = { attempts: 1_000_000, delayMs: 1, maxDelayMs: 1 };
    const letters = defineBlock({
      name: 'test.letters',
      kind: 'writer',
      summary: 'Is away at first.',
      options: z.strictObject({}),
      plan: () => ({ write: (options) => sink(write, { ...options, retry }) }),
    });
    const { job } = await prepareJob(
      {
        input: { uses: 'files.read_csv', with: { file: 'in.csv' } },
        dead_letter: { uses: 'test.letters' },
      },
      { files: { 'data/in.csv': 'a,b\n1,2\n1,2,3\n' }, blocks: [letters] },
    );
    const types = [];
    const onEvent = ({ type }) => {
      if (type === 'retry') vi.setSystemTime(Date.now() + 1000);
      else types.push(type);
    };
    const run = await job.start({ onEvent });
    await expect
      .poll(() => run.health().stages.at(-1))
      .toMatchObject({ name: 'dead_letter', ready: false });
    isAway = false;
    await run.done;
    expect(types).toEqual(['dead-letter', 'outage', 'recovery']);
  });

  it('is ready until drainOn drains it', async () => {
    const stop = new AbortController();
    const { job } = await prepareJob({ input: { uses: 'http.receiver', with: { port: 0 } } });
    const run = await job.start({ drainOn: stop.signal });
    expect(run.health()).toMatchObject({ live: true, ready: true });
    stop.abort();
    expect(await run.done).toMatchObject({ state: 'done', exitCode: 0 });
    expect(run.health()).toMatchObject({ live: true, ready: false });
  });
});
