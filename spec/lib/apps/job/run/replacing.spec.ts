import { readdirSync, readFileSync } from 'node:fs';
import { join } from 'node:path';
import Database from 'libsql';
import { expect, it } from 'vitest';
import { prepareJob } from '../../../../support/jobs.js';
import { tempDir } from '../../../../support/temp-dir.js';
import { by } from './blocks.js';

const OLD = [[[0]], [[0]]];
const replace = (table, connection = 'one') => ({
  uses: 'relational.write',
  with: { connection, table, load_strategy: 'REPLACE' },
});

/** Two databases, each with the tables `a` and `b`. `b` refuses 7 only in the last transaction. */
async function prepare(text, job = {}) {
  const folder = tempDir();
  const [one, two] = ['one', 'two'].map((name) => {
    const db = new Database(join(folder, name));
    db.exec(`create table a (n integer); create table b (n integer check (n <> 5));
      insert into a values (0); insert into b values (0);
      create trigger vet before insert on b when new.n = 7 begin select raise(abort, 'seven'); end`);
    return db;
  });
  const connections = Object.fromEntries(
    ['one', 'two'].map((name) => [name, { type: 'sqlite', database: join(folder, name) }]),
  );
  const input = { uses: 'files.read_csv', with: { file: 'in' } };
  const prepared = await prepareJob(
    { input, steps: [replace('a'), replace('b')], ...job },
    { connections, files: { 'data/in': text } },
  );
  const rowsOf = (db, table) => db.prepare(`select n from ${table}`).raw(true).all();
  async function run() {
    const started = await prepared.job.start();
    await started.done.catch(() => undefined);
    const rows = [rowsOf(one, 'a'), rowsOf(one, 'b')];
    return { ...started.outcome(), rows, other: rowsOf(two, 'b') };
  }
  return { ...prepared, folder, run };
}

const outcomeOf = async (text, job?) => (await prepare(text, job)).run();

it.each([
  ['a bad row', 3, 'n\n1\n"2\n', {}],
  ['a record that a later writer rejects', 3, 'n\n1\n5\n', {}],
  ['the same on a scheduler', 3, 'n\n1\n5\n', { max_partitions_per_batch: 2 }],
  ['every record rejected', 3, 'm\n1\n', { error_handling: 'ignore' }],
  ["a failure in a later writer's last transaction", 1, 'n\n7\n', {}],
  ['an error message in place of the file', 1, 'Not Found', {}],
  ['a page in place of the file', 1, '<html><body>502</body></html>\n', {}],
  ['a file with no header', 1, '', {}],
])('%s gives %i, and leaves every table', async (_, exitCode, text, job) => {
  const summary = expect.stringMatching(/The table a is as it was. The table b is as it was.$/);
  expect(await outcomeOf(text, job)).toMatchObject({ exitCode, rows: OLD, summary });
});

it('a failure in one database leaves the table in another', async () => {
  const steps = [replace('a'), replace('b', 'two')];
  expect(await outcomeOf('n\n7\n', { steps })).toMatchObject({ rows: OLD, other: [[0]] });
  expect(await outcomeOf('n\n1\n', { steps })).toMatchObject({ exitCode: 0, other: [[1]] });
});

it('a header alone empties the table, if the table or a step has one of its names', async () => {
  expect(await outcomeOf('N,more\n')).toMatchObject({ exitCode: 0, rows: [[], []] });
  const steps = [{ uses: 'map', with: by('{n: count}') }, replace('a')];
  expect(await outcomeOf('count\n', { steps })).toMatchObject({ exitCode: 0, rows: [[], [[0]]] });
});

it('a preview changes no byte of a SQLite file', async () => {
  const input = { connection: 'one', table: 'a' };
  const { job, folder } = await prepare('', { input: { uses: 'relational.read', with: input } });
  const content = () => readdirSync(folder).map((name) => readFileSync(join(folder, name), 'hex'));
  const before = content();
  expect((await job.preview())[0].records).toEqual([{ n: 0 }]);
  expect(content()).toEqual(before);
});
