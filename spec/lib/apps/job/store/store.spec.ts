import { readFileSync, writeFileSync } from 'node:fs';
import { join } from 'node:path';
import { pull } from 'rx-sluice';
import { defineBlock, loadJob, z } from 'rx-sluice/job';
import { expect, it, vi } from 'vitest';
import { lettersIn } from '../../../../support/jobs.js';
import { open, query } from '../../../../support/sqlite.js';
import { COUNT, jobOn, WRITE } from './support.js';

const connections = {
  db: { type: 'sqlite', database: 'out.db' },
  other: { type: 'sqlite', database: 'other.db' },
};
const table = (options = {}) => ({
  uses: 'relational.write',
  with: { connection: 'db', table: 't', create_table: true, ...options },
});
const windows = (options = {}) => ({
  uses: 'aggregate',
  with: { time: 't', window: { size_ms: 10 }, results: [COUNT], ...options },
});
const lasting = { uses: 'dedupe', with: { key: 't', ttl_ms: 1000 } };
const incremental = {
  uses: 'relational.read',
  with: { connection: 'db', table: 's', incremental: { column: 't' } },
};
const FED = { input: { uses: 'fed' } };

/** An input that cannot resume. Each run takes the next script. */
const fed = (...scripts) =>
  defineBlock({
    name: 'fed',
    kind: 'source',
    summary: 'Runs a script.',
    options: z.strictObject({}),
    plan: () => ({ read: ({ name }) => pull(scripts.shift(), { name }) }),
  });

const never = () => new Promise(() => undefined);

it.each([
  [[table(), { uses: 'sequence', with: { field: 'a' } }], { state: {} }, 'Make it the last step'],
  [[table()], { state: { connection: 'other' } }, 'since the store is elsewhere'],
  [[table()], { state: { connection: 'bd' } }, "There is no connection 'bd'"],
  [[table({ load_strategy: 'REPLACE' }), table()], { state: {} }, 'REPLACE starts over'],
  [[lasting, table({ load_strategy: 'REPLACE' })], {}, 'that dedupe will not give again'],
  [[windows(), table()], { input: incremental }, 'Give grace_ms'],
  [[{ uses: 'dedupe', with: { key: 't' } }, table()], { input: incremental }, 'Give ttl_ms'],
])('refuses a job that could not be exact: %#', async (steps, rest, problem) => {
  await expect(jobOn('', steps, rest, { connections })).rejects.toThrow(problem);
});

it('refuses a store that later runs need in a container with no disk', async () => {
  const job = await jobOn('t\n1\n', [lasting, WRITE]);
  await expect(job.run({ isEphemeral: true })).rejects.toThrow('Give state a connection');
  const whole = await jobOn('t\n1\n', [windows(), WRITE]);
  expect(await whole.run({ isEphemeral: true })).toMatchObject({ exitCode: 0 });
});

it.each([{}, { error_handling: 'abort' }])(
  'keeps and counts a late record, with %j',
  async (rest) => {
    async function* script() {
      yield [{ t: 1 }, { t: 25 }];
      await vi.waitFor(() => expect(job.rows()).toHaveLength(1), 20_000);
      yield [{ t: 2, who: 'late' }];
    }
    const steps = [windows({ grace_ms: 0 }), WRITE];
    const job = await jobOn('', steps, { ...FED, ...rest }, { blocks: [fed(script)] });
    const { exitCode, summary, deadLetterFile } = await job.run();
    expect([exitCode, summary]).toEqual([3, expect.stringContaining('Of them, 1 came after')]);
    expect(lettersIn(deadLetterFile)).toMatchObject([{ value: '{"t":2,"who":"late"}' }]);
    expect(job.rows().map(({ n }) => n)).toEqual([1, 1]);
  },
);

let toCutShort;

async function cutShort(job) {
  toCutShort = undefined;
  const run = (toCutShort = await job.job.start());
  await vi.waitFor(() => {
    expect(run.progress().read).toBeGreaterThan(0);
    expect(run.stats().commits.count).toBeGreaterThan(1);
  }, 20_000);
  run.abort();
  await run.done.catch(() => undefined);
}

async function* half() {
  yield [{ t: 1 }];
  await vi.waitFor(() => expect(toCutShort?.stats().commits.count).toBeGreaterThan(0), 20_000);
  yield [{ t: 25 }];
  await never();
}
const whole = () => [[{ t: 1 }, { t: 25 }]];

it('starts over if its input cannot resume and it has written nothing', async () => {
  const job = await jobOn('', [windows(), table()], FED, {
    connections,
    blocks: [fed(half, whole)],
  });
  await cutShort(job);
  await job.run();
  const db = await open(join(job.dir, 'data/out.db'), []);
  expect(await query(db, 'select n from t')).toEqual([{ n: 1 }, { n: 1 }]);
});

it('refuses to write again what an input that cannot resume has given', async () => {
  const more = { connections, blocks: [fed(half, whole)] };
  const job = await jobOn('', [table()], { ...FED, state: {} }, more);
  await cutShort(job);
  await expect(job.run()).rejects.toThrow(/cannot resume.*--start-over/);
  expect(await job.run({ startOver: true })).toMatchObject({ exitCode: 0 });
});

it('refuses a store that was made with other options', async () => {
  const { dir, run } = await jobOn('t,u\n1,1\n', [lasting, WRITE]);
  await run();
  const file = join(dir, 'jobs/test.dy.yaml');
  writeFileSync(file, readFileSync(file, 'utf8').replace('key: t', 'key: u'));
  const changed = await loadJob('test', { dir });
  await expect(changed.start()).rejects.toThrow('made with another dedupe');
  expect(await (await changed.start({ startOver: true })).done).toMatchObject({ exitCode: 0 });
});

it('has code 3 if the table refuses every row', async () => {
  const rest = { state: {}, error_handling: 'ignore' };
  const job = await jobOn('t\n1\n2\n', [table()], rest, { connections });
  await open(join(job.dir, 'data/out.db'), ['create table t (t integer check (t > 5))']);
  expect(await job.run()).toMatchObject({ exitCode: 3, rejected: 2 });
});

it('closes the windows of an incremental read as later runs move time on', async () => {
  const steps = [windows({ grace_ms: 0 }), table()];
  const job = await jobOn('', steps, { input: incremental }, { connections });
  const db = await open(join(job.dir, 'data/out.db'), ['create table s (t integer primary key)']);
  for (const rows of ['(1), (2)', '(3), (15)']) {
    await query(db, `insert into s values ${rows}`);
    await job.run();
  }
  expect(await query(db, 'select n from t')).toEqual([{ n: 3 }]);
});

it('keeps the windows behind a dedupe when an input that cannot resume comes again', async () => {
  const steps = [{ uses: 'dedupe', with: { key: 't', ttl_ms: 60_000 } }, windows(), table()];
  const job = await jobOn('', steps, FED, { connections, blocks: [fed(half, whole)] });
  await cutShort(job);
  await job.run();
  const db = await open(join(job.dir, 'data/out.db'), []);
  expect(await query(db, 'select n from t')).toEqual([{ n: 1 }, { n: 1 }]);
});

it('fails a REPLACE whose store another run has used, and leaves the table whole', async () => {
  async function* slow() {
    yield [{ t: 1 }];
    await vi.waitFor(() => expect(first.stats().commits.count).toBeGreaterThan(0), 20_000);
    await job.run();
  }
  const steps = [windows(), table({ load_strategy: 'REPLACE' })];
  const job = await jobOn('', steps, FED, { connections, blocks: [fed(slow, whole)] });
  const first = await job.job.start();
  await expect(first.done).rejects.toThrow(/Another (run|process)/);
  const db = await open(join(job.dir, 'data/out.db'), []);
  expect(await query(db, 'select n from t')).toEqual([{ n: 1 }, { n: 1 }]);
});
