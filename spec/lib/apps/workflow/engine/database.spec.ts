import { join } from 'node:path';
import Database from 'libsql';
import { expect, it, onTestFinished, vi } from 'vitest';
import { openSqlite } from '../../../../../lib/entries/sql.js';
import { LibsqlConnection } from '../../../../../lib/systems/sqlite/embedded/connection.js';
import { tempDir } from '../../../../support/temp-dir.js';
import { dumpFor, expectToCarryOn } from './format-1/dump.js';
import { expectToOpenWhole } from './release/opens-whole.js';
import { dumpOfRelease } from './release/stored.js';
import { begin, echo, fanOut, finish, heldActor, serviceOn } from './support.js';
import { single, split, until } from './support.js';

const actors = { split, echo, work: (input, { log }) => (log.info('At work'), input) };

function newFile() {
  const path = join(tempDir(), 'flows.db');
  const raw = new Database(path, { timeout: 5000 });
  onTestFinished(() => raw.close());
  return { path, raw };
}

function formatOne() {
  const file = newFile();
  file.raw.exec(`begin; ${dumpFor('sqlite')} commit`);
  return file;
}

it('carries on in a database of format 1', () => expectToCarryOn(formatOne().path));

it('opens whole what the release f364b75 stored', () => {
  const { path, raw } = newFile();
  raw.exec(`begin; ${dumpOfRelease('sqlite')} commit`);
  return expectToOpenWhole('sqlite', path);
});

it('gives a new database the same tables as one that has been migrated', async () => {
  const schemaOf = async ({ path, raw }) => {
    await (await serviceOn(path)).close();
    const rows = raw.prepare('select sql from sqlite_master where sql > 0 order by name').all();
    return rows.map(({ sql }) => sql.replace(/\s+/g, ' '));
  };
  const fresh = await schemaOf(newFile());
  expect(fresh).toEqual(await schemaOf(formatOne()));
  expect(fresh.filter((sql) => !/^CREATE [A-Z ]+ sluice_workflow_/.test(sql))).toEqual([]);
});

it('closes when a newer release migrates the database, and refuses to open it', async () => {
  const { path, raw } = newFile();
  const service = await serviceOn(path, { actors: { work: heldActor() } });
  const waiting = service.wait(await begin(service, single()));
  const words = 'The workflow tables have format 3, and this release of rx-sluice knows format 2.';
  const refusals = [waiting, service.done].map((one) => expect(one).rejects.toThrow(words));
  raw.exec('update sluice_workflow_meta set format = 3');
  await Promise.all(refusals);
  await expect(serviceOn(path)).rejects.toThrow(words);
});

it('refuses every change to the audit log', async () => {
  const { path, raw } = formatOne();
  await (await serviceOn(path)).close();
  for (const change of [
    'update sluice_workflow_audit set at = 0',
    'delete from sluice_workflow_audit where instance_id is null',
    'delete from sluice_workflow_audit where instance_id is not null',
    'replace into sluice_workflow_audit select * from sluice_workflow_audit',
  ]) {
    expect(() => raw.exec(change)).toThrow('The audit log is append-only.');
  }
});

it("waits out another program's lock on the file", async () => {
  const [{ path, raw }, work] = [newFile(), heldActor()];
  const warn = vi.spyOn(process, 'emitWarning').mockImplementation(() => {});
  const db = openSqlite(path, { busyTimeoutMs: 0 });
  onTestFinished(() => db.destroy());
  const service = await serviceOn(db, { actors: { work } });
  const id = await begin(service, single());
  await work.called(1);
  raw.exec('begin immediate');
  work.calls[0].resolve();
  await until(() => expect(warn.mock.lastCall[0]).toContain('waiting for their database'));
  const now = performance.now.bind(performance);
  vi.spyOn(performance, 'now').mockImplementation(() => now() + 3000);
  const outages = [{ of: 'database', message: expect.stringContaining('locked') }];
  expect(await service.health()).toMatchObject({ live: true, ready: false, outages });
  raw.exec('commit');
  expect((await service.wait(id)).status).toBe('succeeded');
  await until(async () => expect((await service.health()).ready).toBe(true));
});

it('reads no growing table from end to end, and keeps no leftovers', async () => {
  const { path, raw } = newFile();
  const service = await serviceOn(path, { actors });
  const execute = vi.spyOn(LibsqlConnection.prototype, 'execute');
  const { id } = await finish(service, fanOut(), Array(200).fill(1));
  const failed = await finish(service, fanOut(), 7);
  await service.retry(failed.id);
  await service.wait(failed.id);
  const after = '5';
  for (const status of [undefined, 'succeeded']) {
    for (const vertex of [undefined, 'work']) await service.jobs(id, { status, vertex, after });
    for (const workflow of [undefined, 'fan']) await service.instances({ status, workflow, after });
  }
  for (const filter of ['workflow', 'instanceId', 'jobId']) await service.audit({ [filter]: id });
  for (const filter of [{}, { workflow: 'fan' }, { instanceId: id }]) {
    await service.audit({ ...filter, withoutJobs: true, newestFirst: true });
  }
  await service.results(id.slice(0, 8), 'work');
  await service.prune({ olderThanMs: 0 });
  await service.close();

  const statements = new Set(execute.mock.calls.map(([sql]) => sql));
  const stepsOf = (sql) => raw.prepare(`explain query plan ${sql}`).all();
  const wasteful = [...statements].filter((sql) =>
    stepsOf(sql).some(
      ({ detail }) =>
        /^SCAN (kept|sluice_workflow_(jobs|inputs|queue|audit|instances|gathered|counts))/.test(
          detail,
        ) ||
        (/TEMP B-TREE FOR ORDER/.test(detail) && /_(jobs|queue|audit|instances)\b/.test(sql)),
    ),
  );
  expect(statements.size).toBeGreaterThan(40);
  expect(wasteful).toEqual([]);
  const emptied = 'queue attempts parts instances jobs inputs gathered logs'.split(' ');
  for (const table of emptied) {
    expect(raw.prepare(`select * from sluice_workflow_${table}`).all()).toEqual([]);
  }
});
