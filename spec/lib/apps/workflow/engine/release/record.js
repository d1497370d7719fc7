// Wrote the files beside it, with the release f364b75:
//   node record.js CHECKOUT_OF_THAT_RELEASE REDIS_PORT SQLITE_FILE_OR_POSTGRES_URL > SYSTEM.json
// It leaves an instance in each status, and one whose job's report waits in the broker.
import { once } from 'node:events';
import { join } from 'node:path';
import { setTimeout as sleep } from 'node:timers/promises';
import Redis from 'ioredis';
import pg from 'pg';

const [release, port, where] = process.argv.slice(2);
const kysely = join(release, 'node_modules/kysely/dist/esm/index.js');
const { Kysely, PostgresDialect, sql } = await import(kysely);
const entry = (name) => import(join(release, 'dist/lib/entries', `${name}.js`));
const { createWorkflowService, createWorkflowWorker } = await entry('workflow');
const { redisBroker } = await entry('redis');
const { openSqlite } = await entry('sql');

const db = where.includes('://')
  ? new Kysely({ dialect: new PostgresDialect({ pool: new pg.Pool({ connectionString: where }) }) })
  : openSqlite(where);
const redis = new Redis({ host: '127.0.0.1', port: Number(port) });
await redis.flushall();
const orders = [];
// MONITOR escapes a line break, and each byte beyond ASCII.
const unescaped = (text) =>
  text
    .replace('\\n', '\n')
    .replace(/(\\x\w\w)+/g, (run) => Buffer.from(run.replaceAll('\\x', ''), 'hex').toString());
(await redis.monitor()).on('monitor', (_, [command, key, ...rest]) => {
  if (/xadd/i.test(command) && key.includes(':orders:')) orders.push(unescaped(rest.at(-1)));
});

const gate = new EventTarget();
const actors = {
  async split(items, { emit }) {
    for (const item of items) await emit('item', item);
  },
  async work(item, { signal }) {
    if (item === 'bad') throw new Error('No good: \u00e9\u{1F600}');
    if (item === 'held') await once(gate, 'open', { signal });
    return { item, by: 'the release' };
  },
  echo: (input) => input,
};
const options = { broker: redisBroker(redis), beatMs: 60_000 };
const service = await createWorkflowService({ database: db, deadAfterMs: 600_000, ...options });
await createWorkflowWorker({ actors, ...options });
await service.as('ada').register({
  name: 'fan',
  vertices: { split: { actor: 'split' }, work: { actor: 'work' }, sum: { actor: 'echo' } },
  triggers: [
    { from: 'split', on: 'item', to: 'work' },
    { from: 'work', on: 'succeeded', to: 'sum', join: 'split' },
  ],
});

const start = async (idempotencyKey, input) =>
  (await service.as('ada').start('fan', input, { idempotencyKey })).id;
const ids = { succeeded: await start('succeeded', [1.5, '\u00fc']) };
ids.failed = await start('failed', ['bad']);
ids.cancelled = await start('cancelled', ['held']);
ids.running = await start('running', ['first', 'held']);
await sleep(5000);
await service.cancel(ids.cancelled);
await sleep(3000);

const views = {};
for (const [status, id] of Object.entries(ids)) {
  const { items } = await service.jobs(id);
  views[status] = {
    instance: await service.status(id),
    jobs: await Promise.all(items.map((job) => service.job(job.id))),
    audit: (await service.audit({ instanceId: id })).items,
  };
}
await service.close();
gate.dispatchEvent(new Event('open'));
await sleep(3000);

const reports = (await redis.xrange('sluice:workflow:workflows:reports', '-', '+')).map(
  ([, [, data]]) => data,
);
const tables = {};
for (const { name } of await db.introspection.getTables()) {
  tables[name] = (await sql`select * from ${sql.id(name)}`.execute(db)).rows;
}
console.log(JSON.stringify({ tables, views, orders, reports }));
process.exit();
