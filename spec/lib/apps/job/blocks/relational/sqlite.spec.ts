import { existsSync } from 'node:fs';
import { join } from 'node:path';
import { expect, it } from 'vitest';
import { prepareJob, runJob } from '../../../../../support/jobs.js';
import { tempDir } from '../../../../../support/temp-dir.js';
import { historyCases } from './history-cases.js';
import { readingCases } from './reading-cases.js';
import { useDatabase } from './support.js';
import { writingCases } from './writing-cases.js';

const rig = useDatabase('sqlite');
writingCases(rig);
historyCases(rig);
readingCases(rig);

it('writes to a file in the data folder if no connection is named', async () => {
  const steps = [{ uses: 'relational.write', with: { table: 'a', create_table: true } }];
  const input = [JSON.parse('{"__proto__": "x", "constructor": 1}')];
  const { dir } = await runJob({ steps }, { input });
  rig.connection.database = join(dir, 'data', 'sluice.db');
  expect((await rig.read({ table: 'a' })).map(Object.entries)).toEqual(input.map(Object.entries));
});

it.each([
  (file) => ({ condition: `writefile('${file}', 'x') > 0` }),
  (file) => ({ condition: `"WriteFile" /* */ ('${file}', 'x') > 0` }),
  (file) => ({ table: undefined, query: `select readfile('${file}')` }),
  (file) => ({ table: undefined, query: `select * from 'fsdir' where path = '${file}'` }),
  (file) => ({ table: undefined, query: `select load_extension('${file}')` }),
  (file) => ({ table: undefined, query: `attach '${file}' as other` }),
  (file) => ({ table: undefined, query: `vacuum into '${file}'` }),
])('refuses a lookup that would reach a file, also in a preview: %#', async (options) => {
  await rig.sql('create table $t as select 1 as id');
  const file = join(tempDir(), 'outside');
  const job = { steps: [rig.use('lookup', options(file))] };
  await expect(rig.run(job, { input: [{}] })).rejects.toThrow(/refuses this lookup/);
  const prepared = await rig.prepare(job, { input: [{}] });
  await expect(prepared.job.preview()).rejects.toThrow(/refuses this lookup/);
  expect(existsSync(file)).toBe(false);
});

it('refuses a TYPE2 mapping that would reach a file', async () => {
  await rig.sql('create table $t (id, state, closed)');
  const file = join(tempDir(), 'outside');
  const options = {
    ...{ load_strategy: 'TYPE2', keys: ['id'], active_record_indicator: 'closed is null' },
    inactive_record_mapping: [{ target: 'closed', source: `writefile('${file}', 'x')` }],
  };
  const input = [1, 2].map((state) => ({ id: 1, state }));
  await expect(rig.write(options, input)).rejects.toThrow(/cannot use writefile/);
  expect(existsSync(file)).toBe(false);
});

it('makes no file for a read', async () => {
  const { job, dir } = await prepareJob({
    input: { uses: 'relational.read', with: { table: 'a' } },
  });
  await expect(job.start()).rejects.toThrow(/no SQLite database/);
  expect(existsSync(join(dir, 'data'))).toBe(false);
});

it.each([
  [{ load_strategy: 'UPSERT' }, {}, /UPSERT needs keys/],
  [{ load_strategy: 'APPEND', opcode_field: 'op', keys: ['id'] }, {}, /not both/],
  [{ load_strategy: 'TYPE2', keys: ['id'] }, {}, /needs active_record_indicator/],
  [{ version_column: 'v' }, {}, /version_column needs/],
  [{ load_strategy: 'REPLACE' }, { threads: 2 }, /only one/],
])('refuses %j with %j', async (options, step, problem) => {
  await expect(rig.prepare({ steps: [rig.use('write', options, step)] })).rejects.toThrow(problem);
});

it('refuses to replace a table from an input that resumes', async () => {
  const input = rig.use('read', { incremental: { column: 'id' } });
  const steps = [rig.use('write', { load_strategy: 'REPLACE' })];
  await expect(rig.prepare({ input, steps })).rejects.toThrow(/wipe records/);
});
