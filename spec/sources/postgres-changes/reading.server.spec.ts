import { spawn } from 'node:child_process';
import { once } from 'node:events';
import { describe, expect, it, onTestFinished } from 'vitest';
import { eventually } from '../../support/exact.js';
import { prepareJob, runJob } from '../../support/jobs.js';
import { changeCases } from './change-cases.js';
import { partitionCases } from './partition-cases.js';
import { slotCases } from './slot-cases.js';
import { LARGE, usePostgres } from './support.js';
import { tableCases } from './table-cases.js';
import { valueCases } from './value-cases.js';

const rig = usePostgres();

changeCases(rig);
valueCases(rig);
tableCases(rig);
partitionCases(rig);
slotCases(rig);

describe('a job', () => {
  const connections = () => ({ db: { type: 'postgresql', ...rig.config } });
  const inputOf = (t) => ({
    uses: 'postgres.read_changes',
    with: { connection: 'db', ...t.options, follow: false },
  });

  it.each([[undefined], [['n', 'at', 'body']]])(
    'keeps a copy, with the mapping %j',
    async (mapping) => {
      const t = await rig.table(
        'id bigint primary key, n numeric, at timestamptz, body text not null',
        `insert into $t select id, 0.10, now(), ${LARGE} from generate_series(1, 3) as id`,
      );
      const write = {
        connection: 'db',
        table: t.copy,
        keys: ['id'],
        opcode_field: '__$$opcode',
        mapping,
      };
      const job = { input: inputOf(t), steps: [{ uses: 'relational.write', with: write }] };
      const { written } = await runJob(job, { connections: connections() });
      expect(written[0]).toMatchObject({ id: 1, n: '0.10', __$$opcode: 'c', __$$table: t.name });
      await t.sql(`update $t set n = 2; delete from $t where id = 1;
      update $t set id = 9007199254740993 where id = 2`);
      const second = await runJob(job, { connections: connections() });
      expect(second.written.map((record) => record.__$$opcode).join('')).toBe('uuuddc');
      expect(await t.differences()).toEqual([]);
    },
  );

  it('makes no slot for a preview', async () => {
    const t = await rig.table(undefined, 'insert into $t values (1, 0)');
    const { job } = await prepareJob({ input: inputOf(t) }, { connections: connections() });
    expect(JSON.stringify(await job.preview())).toContain('"id":1,"n":0');
    expect(await t.made()).toEqual([]);
  });
});

it('runs the example', async () => {
  await rig.query(`create table orders (id int primary key, total numeric); insert into orders values (1, 5);
    create table orders_copy (like orders including all)`);
  const { host, port, user, database } = rig.config;
  const url = `postgres://${user}@${host}:${port}/${database}`;
  const start = (name) => {
    const child = spawn(
      process.execPath,
      ['--import', 'tsx', `docs/examples/postgres-changes/${name}.ts`],
      {
        env: { ...process.env, DATABASE_URL: url, COPY_URL: url },
        stdio: ['ignore', 'ignore', 'inherit'],
      },
    );
    onTestFinished(() => void child.kill('SIGKILL'));
    return { child, exited: once(child, 'exit') };
  };
  const { child, exited } = start('replica');
  const copied = expect.poll(() => rig.query('table orders_copy'), { timeout: 200_000 });
  await copied.toEqual([{ id: 1, total: '5' }]);
  await rig.query('truncate orders');
  await eventually(() => rig.query('table orders_copy')).toEqual([]);
  child.kill('SIGTERM');
  expect(await exited).toEqual([0, null]);
  expect(await start('drop').exited).toEqual([0, null]);
  expect(await rig.query(`select from pg_publication where pubname = 'orders_copy'`)).toEqual([]);
});
