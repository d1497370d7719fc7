import { existsSync, readdirSync } from 'node:fs';
import { open } from 'node:fs/promises';
import { join } from 'node:path';
import { pull } from 'rx-sluice';
import { defineBlock, z } from 'rx-sluice/job';
import { describe, expect, it, vi } from 'vitest';
import { markAsJson } from '../../../../../lib/io/values/json-fields.js';
import { spelled } from '../../../../../lib/io/values/time.js';
import { sorted, throwing, upTo } from '../../../../support/flow.js';
import { lettersIn, prepareJob, runJob } from '../../../../support/jobs.js';
import { by, numbered, transformBlock, writerBlock } from './blocks.js';

const vet = (record) => (record.n % 2 ? throwing(new Error('odd'))() : record);
const blocks = [transformBlock('even', vet), writerBlock('letters', () => undefined)];
const steps = [{ uses: 'even' }];
const odd = [{ n: 1 }, { n: 3 }];
const dead_letter = { uses: 'letters' };

/** A source that resumes, and calls `ack` for its one batch. */
const queue = (ack) =>
  defineBlock({
    name: 'queue',
    kind: 'source',
    summary: '',
    options: z.object({}),
    plan: () => ({ resumes: true, read: () => pull([numbered(6)], { ack }) }),
  });

it.each([
  [0, {}, [], 'No record was rejected.'],
  [0, {}, [{ n: 0 }], 'No record was rejected.'],
  [0, { error_handling: 'ignore' }, numbered(2), '1 record was rejected and dropped'],
  [3, { error_handling: 'ignore' }, odd, 'ignore says. No record came through.'],
  [0, { dead_letter }, numbered(4), '2 records were rejected and kept in dead_letter (letters).'],
  [3, { dead_letter }, odd, 'No record came through.'],
])('the code is %i with %j and %j, and no file is made', async (exitCode, job, input, words) => {
  const { stats, dir } = await runJob({ steps, ...job }, { input, blocks });
  expect(stats).toMatchObject({ exitCode, summary: expect.stringContaining(words) });
  expect(existsSync(join(dir, 'dead-letters'))).toBe(false);
});

it('a filter does not hide that a later step rejects all', async () => {
  const job = { error_handling: 'ignore', steps: [{ uses: 'filter', with: by('n') }, ...steps] };
  expect((await runJob(job, { input: numbered(2), blocks })).stats.exitCode).toBe(3);
});

it('abort gives 1', async () => {
  const { job } = await prepareJob({ steps, error_handling: 'abort' }, { input: odd, blocks });
  const run = await job.start();
  await expect(run.done).rejects.toThrow('odd');
  const summary = '1 record was rejected and not acknowledged.';
  expect(run.outcome()).toMatchObject({ exitCode: 1, rejected: 1, summary });
});

describe('with neither error_handling nor dead_letter', () => {
  it.each([{}, { mode: 'lockstep' }, { max_partitions_per_batch: 4 }])(
    'runs side by side each keep their letters in a file of their own, with %j',
    async (options) => {
      const given = { input: numbered(100), blocks };
      const job = { ...options, steps: [{ uses: 'even', concurrency: 8 }] };
      const prepared = await prepareJob(job, given);
      const ends = await Promise.all([1, 2].map(async () => (await prepared.job.start()).done));
      for (const { exitCode, rejected, summary, deadLetterFile: file } of ends) {
        expect([exitCode, rejected]).toEqual([3, 50]);
        expect(summary).toBe(`50 records were rejected and kept in ${file}.`);
        const numbers = lettersIn(file).map(({ value }) => JSON.parse(value).n);
        expect(sorted(numbers)).toEqual(upTo(50).map((n) => 2 * n + 1));
      }
      expect(readdirSync(join(prepared.dir, 'dead-letters/test'))).toHaveLength(2);
      expect(prepared.written).toHaveLength(100);
    },
  );

  it("the input's bad lines are kept too", async () => {
    const input = { uses: 'files.read_jsonl', with: { file: 'in' } };
    const { stats } = await runJob({ input }, { files: { 'data/in': '{"n":1}\noops\n' } });
    expect(stats.exitCode).toBe(3);
    expect(lettersIn(stats.deadLetterFile)).toMatchObject([{ value: '{"line":2,"text":"oops"}' }]);
  });

  it('a letter holds its record exactly', async () => {
    const at = '2024-03-10T02:30:00.123456';
    const record = { n: 1, id: 2n ** 53n + 1n, at: spelled(new Date(0), at), doc: null };
    markAsJson(record, 'doc');
    const input = [{ ...record, bytes: Buffer.from([0, 255]), ratio: NaN }];
    const { stats } = await runJob({ steps }, { input, blocks });
    const value = `{"n":1,"id":9007199254740993,"at":"${at}","doc":null,"bytes":"\\\\x00ff","ratio":"NaN"}`;
    expect(lettersIn(stats.deadLetterFile)).toMatchObject([{ value, jsonFields: ['doc'] }]);
  });

  it('a job can read the letters again', async () => {
    const { stats } = await runJob({ steps }, { input: odd, blocks });
    const { written } = await runJob({
      input: { uses: 'files.read_jsonl', with: { file: stats.deadLetterFile } },
      steps: [{ uses: 'map', with: by('json_parse(value)') }],
    });
    expect(written).toEqual(odd);
  });

  it.each([{}, { dead_letter: { uses: 'files.write_jsonl', with: { file: '../letters.jsonl' } } }])(
    "a batch's letters share one sync before it is acknowledged, with %j",
    async (job) => {
      const handle = await open(import.meta.filename);
      await handle.close();
      const sync = vi.spyOn(Object.getPrototypeOf(handle), 'datasync');
      let synced;
      const ack = () => (synced = sync.mock.settledResults.map(({ type }) => type));
      await runJob(
        { input: { uses: 'queue' }, steps, ...job },
        { blocks: [...blocks, queue(ack)] },
      );
      expect(synced).toEqual(['fulfilled']);
    },
  );

  it("a dead_letter's file is synced once if the input still has the records", async () => {
    const handle = await open(import.meta.filename);
    await handle.close();
    const sync = vi.spyOn(Object.getPrototypeOf(handle), 'datasync');
    const dead_letter = { uses: 'files.write_jsonl', with: { file: '../letters.jsonl' } };
    await runJob({ steps, dead_letter }, { input: numbered(6), blocks });
    expect(sync).toHaveBeenCalledOnce();
  });

  it.each([
    ['cannot be written', { 'dead-letters': 'in the way' }, {}],
    ['would go with this container', {}, { isEphemeral: true }],
  ])('the job fails, acknowledging nothing, if the file %s', async (problem, files, options) => {
    const ack = vi.fn();
    const given = { files, blocks: [...blocks, queue(ack)] };
    const { job } = await prepareJob({ input: { uses: 'queue' }, steps }, given);
    const run = await job.start(options);
    await expect(run.done).rejects.toThrow(new RegExp(`${problem}.*Give the job a dead_letter`));
    expect(ack).not.toHaveBeenCalled();
    expect(run.outcome()).toMatchObject({ exitCode: 1, deadLetterFile: undefined });
  });

  it('a preview and a sweep make no file', async () => {
    const job = { steps: [...steps, { uses: 'filter', with: by('n') }] };
    const prepared = await prepareJob(job, { input: numbered(9), blocks });
    await prepared.job.preview();
    await prepared.job.findCapacity('filter', { max: 1, trialMs: 10 });
    expect(readdirSync(prepared.dir).sort()).toEqual(['connections.dy.yaml', 'jobs']);
  });
});
