import { CamelCasePlugin, ParseJSONResultsPlugin, sql } from 'kysely';
import { afterAll, beforeAll, expect, it, onTestFinished, vi } from 'vitest';
import { WorkflowStore } from '../../../../../lib/apps/workflow/store/store.js';
import { startDatabase } from '../../../../support/databases.js';
import { startProxy } from '../../../../support/servers/proxy.js';
import { dumpFor, expectToCarryOn } from './format-1/dump.js';
import { operatingSuite } from './operating.suite.js';
import { expectToOpenWhole } from './release/opens-whole.js';
import { dumpOfRelease } from './release/stored.js';
import { reportsSuite } from './reports.suite.js';
import { requestsSuite } from './requests.suite.js';
import { runningSuite } from './running.suite.js';
import { actionsOf, begin, echo, fanOut, heldActor, serviceOn } from './support.js';
import { single, split, until } from './support.js';

let postgres;
let schemas = 0;
beforeAll(async () => (postgres = await startDatabase('postgres')));
afterAll(() => postgres.stop());

/** Each test has a schema of its own, through an instance whose plugins would mangle rows. */
async function newDatabase(db = postgres.db) {
  const schema = `my test ${++schemas}`;
  await sql`create schema ${sql.id(schema)}`.execute(db);
  return db
    .withPlugin(new CamelCasePlugin())
    .withPlugin(new ParseJSONResultsPlugin())
    .withSchema(schema);
}

async function behindProxy() {
  const proxy = await startProxy(postgres.server);
  const db = postgres.connect({ port: proxy.port });
  onTestFinished(() => proxy.stop().then(() => db.destroy()));
  return { proxy, database: await newDatabase(db) };
}

for (const suite of [runningSuite, requestsSuite, reportsSuite, operatingSuite]) suite(newDatabase);

async function formatOne(dump = dumpFor('postgres')) {
  const database = await newDatabase();
  await postgres.db.transaction().execute(async (trx) => {
    await sql`set local search_path = ${sql.id(`my test ${schemas}`)}`.execute(trx);
    await sql.raw(dump).execute(trx);
  });
  return database;
}

it('carries on in a database of format 1', async () => expectToCarryOn(await formatOne()));

it('opens whole what the release f364b75 stored', async () =>
  expectToOpenWhole('postgres', await formatOne(dumpOfRelease('postgres'))));

it('gives a new database the same tables as one that has been migrated', async () => {
  async function schemaOf(database) {
    await (await serviceOn(database)).close();
    const schema = `my test ${schemas}`;
    const { rows } = await sql`
      select concat_ws(' ', table_name, column_name, data_type, is_nullable) as line
      from information_schema.columns where table_schema = ${schema}
      union all select indexdef from pg_indexes where schemaname = ${schema}`.execute(postgres.db);
    return rows.map(({ line }) => line.replace(schema, '')).sort();
  }
  const fresh = await schemaOf(await newDatabase());
  expect(fresh).toContain('sluice_workflow_meta format bigint NO');
  expect(fresh).toEqual(await schemaOf(await formatOne()));
});

it('refuses every change to the audit log', async () => {
  await serviceOn(await formatOne());
  const table = sql.id(`my test ${schemas}`, 'sluice_workflow_audit');
  const changes = [
    sql`update ${table} set at = 0`,
    sql`delete from ${table} where instance_id is null`,
    sql`delete from ${table} where instance_id is not null`,
    sql`truncate ${table}`,
  ];
  for (const change of changes) {
    await expect(change.execute(postgres.db)).rejects.toThrow('The audit log is append-only.');
  }
});

it('takes over the jobs of a service that has lost the database', async () => {
  vi.spyOn(process, 'emitWarning').mockImplementation(() => {});
  const [work, db] = [heldActor(), postgres.connect()];
  const lost = await serviceOn(await newDatabase(db), { actors: { work }, beatMs: 20 });
  const id = await begin(lost, single(), 'again');
  const ended = expect(lost.done).rejects.toThrow('destroyed');
  await db.destroy();
  await ended;
  const options = { actors: { work: echo }, beatMs: 20, deadAfterMs: 100 };
  const heir = await serviceOn(postgres.db.withSchema(`my test ${schemas}`), options);
  await heir.wait(id);
  expect(await heir.results(id, 'work')).toEqual(['again']);
  expect(await actionsOf(heir, {})).toContain('worker.died');
});

it('loses nothing when its connections are cut again and again', async () => {
  const { proxy, database } = await behindProxy();
  const work = (n) => {
    if (n % 10 === 0) setTimeout(proxy.cut, n / 10);
    return n;
  };
  const options = { actors: { split, echo, work }, concurrency: 4, beatMs: 50, deadAfterMs: 300 };
  const service = await serviceOn(database, options);
  const items = Array.from({ length: 60 }, (_, n) => n);
  const id = await begin(service, fanOut(), items);
  await service.wait(id);
  expect(await service.results(id, 'sum')).toEqual([{ work: items }]);
});

it('lets no frozen writer keep the lock, and hangs up on its silent connection', async () => {
  const { proxy, database } = await behindProxy();
  const frozen = new WorkflowStore(database, 250);
  await until(() => frozen.migrate());
  let isFrozen = false;
  const stuck = frozen.write(async (session) => {
    proxy.freeze();
    isFrozen = true;
    await session.run(sql`select 1`);
  });
  const hungUp = expect(stuck).rejects.toThrow('The database gave no answer in 1000 ms.');
  await until(() => expect(isFrozen).toBe(true));
  const other = new WorkflowStore(postgres.db.withSchema(`my test ${schemas}`), 10_000);
  expect(await other.write(async (_, meta) => meta.format)).toBe(2);
  await hungUp;
});

it('rides out a restart of the server', async () => {
  vi.spyOn(process, 'emitWarning').mockImplementation(() => {});
  const work = heldActor();
  const service = await serviceOn(await newDatabase(), { actors: { work } });
  const id = await begin(service, single());
  const waiting = service.wait(id);
  await work.called(1);
  const restarted = postgres.server.restart();
  work.calls[0].resolve('kept');
  await restarted;
  expect((await waiting).status).toBe('succeeded');
  expect(await service.results(id, 'work')).toEqual(['kept']);
});
