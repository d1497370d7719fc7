import { Kysely, MysqlDialect } from 'kysely';
import { expect, it } from 'vitest';
import { openSqlite } from '../../../../../lib/entries/sql.js';
import { createWorkflowService } from '../../../../../lib/entries/workflow.js';
import { echo, finish, scriptedBroker, serviceOn, single } from '../engine/support.js';

it.each([
  [{ database: undefined }, 'database takes the path of a SQLite file'],
  [{ database: 'postgres://me:secret@host/db' }, 'not a transaction, but got a string.'],
  [{ database: new Kysely({ dialect: new MysqlDialect({}) }) }, 'but got one on MySQL.'],
  [{ database: openSqlite(':memory:').withSchema('other') }, 'but got SQLite with a schema.'],
  [{ broker: 'redis://me:secret@host' }, 'redisBroker() gives, but got a string.'],
  [{ beatMs: 100, deadAfterMs: 150 }, 'deadAfterMs takes at least two beats of 100 ms'],
  [{ log: {} }, 'log takes a log, such as console'],
  [{ maxFanOut: 0 }, 'maxFanOut takes a whole number'],
  [{ actor: {} }, 'there is no option actor.'],
  [{ jobsDir: 'no-such-folder' }, 'is no folder'],
])('refuses wrong options (%#)', async (options, words) => {
  await expect(createWorkflowService({ database: ':memory:', ...options })).rejects.toThrow(words);
});

it.each([
  [{ actor: 'toString' }, "has no actor 'toString'. There are: "],
  [{ actor: undefined, job: 'load' }, "has no jobsDir for the job file 'load'"],
  [{ executor: 'subprocess' }, "has no executor 'subprocess', which needs actors to be the path"],
  [{ image: 'mine' }, 'has no kubernetes option'],
  [{ resources: { cpu: 1.5 } }, 'has 1 cpu in all, and a job needs 1.5 cpu'],
])('refuses %o, unless other workers can come', async (vertex, words) => {
  const options = { actors: { work: echo }, resources: { cpu: 1 } };
  const alone = await serviceOn(':memory:', options);
  await expect(alone.register(single(vertex))).rejects.toThrow(
    `Vertex 'work' of 'one' could never run: the service ${words}`,
  );
  const joined = await serviceOn(':memory:', { ...options, broker: scriptedBroker() });
  expect((await joined.register(single(vertex))).version).toBe(1);
});

it("leaves a caller's instance open", async () => {
  const db = openSqlite(':memory:');
  const service = await serviceOn(db, { actors: { work: echo } });
  await finish(service, single());
  await service.close();
  const rows = await db.selectFrom('sluice_workflow_instances').select('status').execute();
  expect(rows).toEqual([{ status: 'succeeded' }]);
  await db.destroy();
});
