import { existsSync, readFileSync } from 'node:fs';
import { join } from 'node:path';
import fc from 'fast-check';
import { pull } from 'rx-sluice';
import { defineBlock, z } from 'rx-sluice/job';
import { describe, expect, it, vi } from 'vitest';
import { sorted, throwing, upTo } from '../../../../support/flow.js';
import { prepareJob, runJob } from '../../../../support/jobs.js';
import { by, numbered, numbersOf, transformBlock, writerBlock } from './blocks.js';

const check = ({ n }) => n === 2 && throwing(new Error('two is bad'))();
const picky = {
  transform: transformBlock('picky', (record) => check(record) || record),
  writer: writerBlock('picky', (batch) => batch.forEach(check)),
};

describe.each([
  ['a transform', picky.transform, {}],
  ['a concurrent transform', picky.transform, { concurrency: 3, ordered: true }],
  ['a writer', picky.writer, {}],
])('a record that %s rejects', (_, block, options) => {
  const steps = [{ uses: 'picky', id: 'vet', ...options }];
  const given = { input: numbered(5), blocks: [block] };

  it('is counted, logged and acknowledged, and takes no other along', async () => {
    const { written, acked, logs, counts } = await runJob({ steps }, given);
    expect([numbersOf(written), acked.length]).toEqual([[0, 1, 3, 4], 5]);
    expect(logs).toEqual(['vet: a record was rejected: two is bad']);
    expect(counts[1]).toEqual({ label: 'vet', received: 5, emitted: 4, filtered: 0, rejected: 1 });
  });

  it('fails the job, unacknowledged, with error_handling: abort', async () => {
    const { job, acked } = await prepareJob({ steps, error_handling: 'abort' }, given);
    await expect((await job.start()).done).rejects.toThrow(
      'vet: a record was rejected: two is bad',
    );
    expect(acked).toEqual([]);
  });

  it('goes to dead_letter, even with error_handling: abort', async () => {
    const dead_letter = { uses: 'files.write_jsonl', with: { file: 'rejected.jsonl' } };
    const files = { 'data/.keep': '' };
    const { dir, written } = await runJob(
      { steps, dead_letter, error_handling: 'abort' },
      { ...given, files },
    );
    const letter = JSON.parse(readFileSync(join(dir, 'data/rejected.jsonl'), 'utf8'));
    expect(letter).toMatchObject({
      version: 1,
      stage: 'vet',
      errorMessage: 'two is bad',
      value: '{"n":2}',
    });
    expect(written).toHaveLength(4);
  });

  it('fails the job, unacknowledged, if its dead letter cannot be written', async () => {
    const blocks = [block, writerBlock('full', throwing(new Error('disk full')))];
    const { job, acked } = await prepareJob(
      { steps, dead_letter: { uses: 'full' } },
      { ...given, blocks },
    );
    await expect((await job.start()).done).rejects.toThrow('dead_letter: disk full');
    expect(acked).toEqual([]);
  });
});

it.each([{}, { concurrency: 2 }])(
  'an outage in a transform with %j rejects no record',
  async (options) => {
    const blocks = [
      transformBlock('lookup', null, { transform: throwing(new Error('no server')) }),
    ];
    const { job, acked, logs } = await prepareJob(
      { steps: [{ uses: 'lookup', ...options }] },
      { input: numbered(3), blocks },
    );
    await expect((await job.start()).done).rejects.toThrow('lookup: no server');
    expect([acked, logs]).toEqual([[], []]);
  },
);

it('every record is written, filtered or dead-lettered once, whatever the strategies', async () => {
  const strategy = fc.constantFrom(
    {},
    { concurrency: 3 },
    { concurrency: 3, ordered: true },
    { shard_by: by('n') },
    { buffer: { size: 4, flush_ms: 1 } },
    { retry: { attempts: 2, delay_ms: 0 } },
  );
  const step = fc.record({
    isWriter: fc.boolean(),
    strategy,
    bad: fc.nat(20),
    dropped: fc.nat(20),
  });
  const property = async (plans, size, parts) => {
    const [letters, dropped] = [[], []];
    const blocks = plans.map(({ isWriter, bad, dropped: unwanted }, at) => {
      const vet = ({ n }) => n === bad && throwing(new Error('bad'))();
      const keep = (record) =>
        vet(record) || (record.n === unwanted ? void dropped.push(record.n) : record);
      return isWriter
        ? writerBlock(`b${at}`, (batch) => batch.forEach(vet))
        : transformBlock(`b${at}`, keep);
    });
    const job = {
      input: { uses: 'test.read', with: { batch_size: size } },
      steps: plans.map((plan, at) => ({ uses: `b${at}`, ...plan.strategy })),
      dead_letter: { uses: 'letters' },
      max_partitions_per_batch: parts,
    };
    blocks.push(writerBlock('letters', ([{ value }]) => letters.push(JSON.parse(value))));
    const { written, acked, counts } = await runJob(job, { input: numbered(20), blocks });
    expect(sorted([...numbersOf([...written, ...letters]), ...dropped])).toEqual(upTo(20));
    expect(acked).toHaveLength(20);
    for (const { received, emitted, filtered, rejected } of counts)
      expect(emitted + filtered + rejected).toBe(received);
  };
  const inputs = [
    fc.array(step, { maxLength: 4 }),
    fc.integer({ min: 1, max: 25 }),
    fc.constantFrom(undefined, 3),
  ];
  await fc.assert(fc.asyncProperty(...inputs, property), { numRuns: 40 });
});

describe('a job', () => {
  const sourceBlock = (plan) =>
    defineBlock({ name: 'mine', kind: 'source', summary: '', options: z.object({}), plan });

  it('opens a resource once for all its blocks, and closes it before done', async () => {
    const [open, close] = [vi.fn(() => 'client'), vi.fn()];
    const mine = sourceBlock((_, { resource }) => ({
      open: () => Promise.all([resource('one', open, close), resource('one', open, close)]),
      read: () => pull([numbered(1)]),
    }));
    await runJob({ input: { uses: 'mine' } }, { blocks: [mine] });
    expect([open.mock.calls, close.mock.calls]).toEqual([[[]], [['client']]]);
  });

  it('whose input cannot be opened touches no writer', async () => {
    const blocks = [sourceBlock(() => ({ open: throwing(new Error('not there')) }))];
    const steps = [{ uses: 'files.write_jsonl', with: { file: 'out.jsonl' } }];
    const { job, dir } = await prepareJob({ input: { uses: 'mine' }, steps }, { blocks });
    await expect(job.start()).rejects.toThrow('mine: not there');
    expect(existsSync(join(dir, 'data/out.jsonl'))).toBe(false);
  });

  it('whose input resumes may not overwrite a file', async () => {
    const blocks = [sourceBlock(() => ({ resumes: true }))];
    const job = (append) => ({
      input: { uses: 'mine' },
      steps: [{ uses: 'files.write_jsonl', with: { file: 'out', append } }],
    });
    await expect(prepareJob(job(false), { blocks })).rejects.toThrow('Leave out append: false.');
    await expect(prepareJob(job(undefined), { blocks })).resolves.toBeDefined();
  });
});

describe('a preview', () => {
  it('shows the first records after each step, and writes and acknowledges nothing', async () => {
    const steps = [{ uses: 'picky' }, { uses: 'filter', with: by('n > `6`') }];
    const { job, written, acked } = await prepareJob(
      { steps },
      { input: numbered(50), blocks: [picky.transform] },
    );
    const views = await job.preview({ count: 3 });
    expect(
      views.map((view) => [
        view.label,
        numbersOf(view.records),
        view.rejected.length,
        view.isSkipped,
      ]),
    ).toEqual([
      ['test.read', [0, 1, 2], 0, false],
      ['picky', [0, 1, 3], 1, false],
      ['filter', [7, 8, 9], 0, false],
      ['test.write', [7, 8, 9], 0, true],
    ]);
    expect([written, acked]).toEqual([[], []]);
  });

  it('of an empty input shows nothing', async () => {
    const views = await (await prepareJob({})).job.preview();
    expect(views.map(({ records }) => records)).toEqual([[], []]);
  });
});

it('a record whose shard_by fails on a SQL writer is rejected alone', async () => {
  const write = { uses: 'relational.write', with: { table: 'numbers', create_table: true } };
  const input = [{ n: 1 }, { n: 'two' }, { n: 3 }];
  const { written, logs } = await runJob(
    { steps: [{ ...write, shard_by: by('abs(n)') }] },
    { input },
  );
  expect(sorted(numbersOf(written))).toEqual([1, 3]);
  expect(logs).toEqual([expect.stringMatching(/rejected: abs/)]);
});
