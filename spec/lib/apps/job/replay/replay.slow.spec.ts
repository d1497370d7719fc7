import { existsSync, readdirSync, readFileSync, writeFileSync } from 'node:fs';
import { join } from 'node:path';
import { gunzipSync } from 'node:zlib';
import { sql } from 'kysely';
import { defineBlock, eachRecord, z } from 'rx-sluice/job';
import { openSqlite } from 'rx-sluice/sql';
import { describe, expect, it, onTestFinished } from 'vitest';
import { lettersIn, project } from '../../../../support/jobs.js';
import { sluice } from '../../cli/sluice.js';
import { COUNT, jobOn, WRITE } from '../store/support.js';

/** A job whose steps `first` and `second` each leave a mark, and reject the ids in their set. */
async function checking(csv, { steps = [WRITE], ...rest } = {}) {
  const refused = { first: new Set(), second: new Set() };
  const hooks = { onRecord: () => undefined };
  const check = defineBlock({
    name: 'check',
    kind: 'transform',
    summary: 'Marks or rejects.',
    options: z.strictObject({ as: z.string() }),
    plan: ({ as }) => ({
      transform: eachRecord((record) => {
        hooks.onRecord(record);
        if (refused[as].has(record.id)) throw new Error(`${as} refuses it`);
        return { ...record, marks: (record.marks ?? '') + as[0] };
      }),
    }),
  });
  const checks = Object.keys(refused).map((as) => ({ id: as, uses: 'check', with: { as } }));
  const made = await jobOn(csv, [...checks, ...steps], rest, { blocks: [check] });
  const folder = join(made.dir, 'dead-letters/test');
  return {
    ...made,
    refused,
    hooks,
    files: () => readdirSync(folder).map((name) => join(folder, name)),
    replay: async (options?) => (await made.job.replay(options)).done,
    mend: () => Object.values(refused).forEach((ids) => ids.clear()),
  };
}

const edit = (path, from, to) => writeFileSync(path, readFileSync(path, 'utf8').replace(from, to));
const idsIn = (rows) => rows.map(({ id }) => id).sort();

describe('a replay', () => {
  it('sends each letter into the step that rejected it, and keeps those that fail again', async () => {
    const job = await checking('id\n1\n2\n3\n4\n');
    job.refused.first.add('2').add('4');
    job.refused.second.add('3');
    await job.run();
    job.mend();
    job.refused.second.add('4');
    const [file] = job.files();
    expect(await job.replay()).toEqual({
      exitCode: 3,
      sent: 3,
      kept: 1,
      summary: `Sent 3 letters again. Kept 1 letter in ${file}.`,
    });
    expect(job.files()).toEqual([file]);
    expect(lettersIn(file)).toMatchObject([{ stage: 'second', value: '{"id":"4","marks":"f"}' }]);

    job.mend();
    expect(await job.replay()).toMatchObject({ exitCode: 0, sent: 1 });
    expect(await job.replay()).toMatchObject({ summary: 'Sent 0 letters again. None is left.' });
    expect(job.rows()).toEqual([...'1234'].map((id) => ({ id, marks: 'fs' })));
    expect(job.files()).toEqual([]);
  });

  it('reads a mended row by the columns that its file had', async () => {
    const input = {
      uses: 'files.read_csv',
      with: { file: '*.csv', settle_ms: 0, file_field: 'from' },
    };
    const job = await checking('id;b\n1;x\n2;y;z\n3;;;q\n4;;;;q\n', { input });
    await job.run();
    writeFileSync(join(job.dir, 'data/in.csv'), 'b,id\n');
    const [file] = job.files();
    edit(file, '2;y;z', '2;y,z');
    expect(await job.replay()).toMatchObject({ kept: 2 });
    edit(file, '3;;;q', '3;q');
    edit(file, /"value":"[^\n]*4;;;;q\\"}"/, '"value":{"id":"4"}');
    expect(await job.replay()).toMatchObject({ kept: 0 });
    const from = join(job.dir, 'data/in.csv');
    expect(job.rows().slice(1)).toEqual([
      { id: '2', b: 'y,z', from, marks: 'fs' },
      { id: '3', b: 'q', from, marks: 'fs' },
      { id: '4', marks: 'fs' },
    ]);
  });

  it("takes a job's zipped dead_letter, or a file that is named", async () => {
    const dead_letter = { uses: 'files.write_jsonl', with: { file: 'bad.jsonl.gz' } };
    const job = await checking('id\n1\n2\n3\n', { dead_letter });
    job.refused.first.add('2').add('3');
    await job.run();
    job.refused.first.delete('2');
    expect(await job.replay()).toMatchObject({ sent: 2, kept: 1 });
    const copy = join(job.dir, 'mended.jsonl');
    writeFileSync(copy, gunzipSync(readFileSync(join(job.dir, 'data/bad.jsonl.gz'))));
    job.mend();
    expect(await job.replay({ files: [copy] })).toMatchObject({ sent: 1, kept: 0 });
    expect(await job.replay({ files: [copy] })).toMatchObject({ sent: 0 });
    expect(idsIn(job.rows())).toEqual([...'123']);
    await expect(job.replay({ files: [`${copy}x`] })).rejects.toThrow('there is no such file');
  });

  it.each([
    ['needs them together', { uses: 'aggregate', with: { results: [COUNT] } }, WRITE],
    ['needs them together', { uses: 'dedupe', with: { key: 'id' } }, WRITE],
    ['would give them numbers', { uses: 'sequence', with: { field: 'n' } }, WRITE],
    ['would wipe records', { ...WRITE, with: { ...WRITE.with, append: false } }],
  ])('leaves letters as they are if a later step %s', async (why, ...steps) => {
    const job = await checking('id\n1\n2\n', { steps });
    job.refused.first.add('2');
    await job.run();
    job.mend();
    const before = [job.text(), lettersIn(job.files()[0])];
    expect(await job.replay()).toMatchObject({ exitCode: 3, sent: 0, kept: 1 });
    expect(job.logs.at(-1)).toContain(why);
    expect([job.text(), lettersIn(job.files()[0])]).toEqual(before);
  });

  it('keeps the letters of an unknown step, and refuses a broken line or repeated letters', async () => {
    const job = await checking('id\n1\n2\n3\n');
    job.refused.first.add('2').add('3');
    await job.run();
    const [file] = job.files();
    await job.run();
    await expect(job.replay()).rejects.toThrow('hold the same record');
    edit(file, '"first"', '"gone');
    await expect(job.replay({ files: [file] })).rejects.toThrow(`${file}, line 1: `);
    edit(file, '"gone', '"gone"');
    job.mend();
    expect(await job.replay({ files: [file] })).toMatchObject({ sent: 1, kept: 1 });
    expect(lettersIn(file)).toMatchObject([{ stage: 'gone' }]);
  });

  it('runs alone, and a run waits for its end if the job writes a file', async () => {
    const job = await checking('id\n1\n2\n');
    job.refused.first.add('2');
    await job.run();
    job.mend();
    const stop = new AbortController();
    job.hooks.onRecord = () => stop.abort();
    await expect(job.replay({ signal: stop.signal })).rejects.toThrow(/abort/i);
    await expect(job.run()).rejects.toThrow('Finish it first');
    const both = await Promise.allSettled([job.replay(), job.replay()]);
    const told = both.map(({ value, reason }) => value?.summary ?? reason.message);
    expect(told).toContain('Sent 1 letter again. None is left.');
    expect(told.join()).toMatch(/Another replay|Sent 0/);
    expect(idsIn(job.rows())).toEqual([...'12']);
  });

  it('refuses while a run has the file open', async () => {
    const job = await checking('id\n1\n2\n');
    job.refused.first.add('2');
    await job.run();
    writeFileSync(join(job.dir, 'data/.writing-out.jsonl'), '');
    await expect(job.replay()).rejects.toThrow('has not finished');
    expect(existsSync(join(job.dir, '.sluice/test.replay.json'))).toBe(false);
  });
});

const COUNT_OF = 3000;

/** It rejects all in the job's run, and in a replay every seventh. */
const STEP = `
export default (record) => {
  const { KILL_AT, MENDED } = process.env;
  if (record.n === KILL_AT) process.kill(process.pid, 'SIGKILL');
  if (!MENDED || record.n % 7 === 0) throw new Error('No.');
  return record;
};`;

describe('sluice replay', () => {
  const table = { uses: 'relational.write', with: { connection: 'db', table: 't' } };
  it.each([
    ['a file', WRITE],
    ['a table that refuses some rows', table],
  ])('loses and doubles nothing in %s when it is killed', async (_name, writer) => {
    const numbers = Array.from({ length: COUNT_OF }, (_, n) => n);
    const dir = project({
      'data/in.csv': `n\n${numbers.join('\n')}\n`,
      'step.mjs': STEP,
      'connections.dy.yaml': { db: { type: 'sqlite', database: 'out.db' } },
      'jobs/a.dy.yaml': {
        input: { uses: 'files.read_csv', with: { file: 'in.csv' } },
        steps: [{ uses: 'module', with: { path: 'step.mjs' } }, writer],
      },
    });
    const db = openSqlite(join(dir, 'data/out.db'));
    onTestFinished(() => db.destroy());
    await sql`create table t (n integer check (n % 500 <> 1))`.execute(db);
    expect((await sluice(dir, 'run a')).code).toBe(3);
    for (const KILL_AT of ['1500', '2999']) {
      expect((await sluice(dir, 'replay a', { MENDED: '1', KILL_AT })).code).toBe(null);
    }
    const { code, stderr } = await sluice(dir, 'replay a', { MENDED: '1' });
    expect([code, stderr.trim().split('\n').at(-1)]).toEqual([
      3,
      expect.stringMatching(/a: Sent .* Kept 4\d\d letters in /),
    ]);

    const folder = join(dir, 'dead-letters/a');
    const kept = readdirSync(folder).flatMap((name) => lettersIn(join(folder, name)));
    const written =
      writer === table
        ? (await sql`select n from t`.execute(db)).rows
        : lettersIn(join(dir, 'data/out.jsonl'));
    const found = [...written, ...kept.map(({ value }) => JSON.parse(value))].map(({ n }) =>
      Number(n),
    );
    expect(found.sort((one, other) => one - other)).toEqual(numbers);
  });
});
