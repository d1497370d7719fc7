// Set FC_SEED for other victims, inputs and moments.
import fc from 'fast-check';
import { sql } from 'kysely';
import { afterAll, beforeAll, expect, it, onTestFailed, onTestFinished } from 'vitest';
import { startDatabase } from '../../../../support/databases.js';
import { startFleet } from './fleet.js';
import { SYSTEMS } from './systems.js';

/** Squares each number of each row, and gathers the rows and then the table again. */
const SQUARES = {
  name: 'squares',
  vertices: {
    table: { actor: 'each' },
    row: { actor: 'each' },
    cell: { actor: 'square', retry: { attempts: 2, delayMs: 1 } },
    newRow: { actor: 'gather' },
    newTable: { actor: 'gather' },
  },
  triggers: [
    { from: 'table', on: 'item', to: 'row' },
    { from: 'row', on: 'item', to: 'cell' },
    { from: 'cell', on: 'succeeded', to: 'newRow', join: 'row' },
    { from: 'newRow', on: 'succeeded', to: 'newTable', join: 'table' },
  ],
};

const countsFor = (table) => ({
  table: 1,
  row: table.length,
  cell: table.flat().length,
  newRow: table.length,
  newTable: 1,
});
const jobsIn = (table) => Object.values(countsFor(table)).reduce((a, b) => a + b);

const VICTIMS = {
  NATS: [['s1'], ['s2'], ['w1'], ['s2', 'w2'], ['s1', 's2'], ['w1', 'w2']],
  Redis: [['s1', 's2'], ['w1', 'w2'], ['broker']],
};

/** In each turn, instances start, and its victims die when `share` of their jobs have run. */
function turnsFor(system) {
  const table = fc.array(fc.array(fc.nat(99), { maxLength: 6 }), { minLength: 1, maxLength: 4 });
  const count = VICTIMS[system].length;
  const turn = fc.record({
    tables: fc.array(table, { minLength: 3, maxLength: 3 }),
    share: fc.integer({ min: 1, max: 100 }).map((percent) => percent / 100),
  });
  const plan = fc.tuple(
    fc.shuffledSubarray(VICTIMS[system], { minLength: count }),
    fc.array(turn, { minLength: count, maxLength: count }),
  );
  const [[victims, turns]] = fc.sample(plan, { numRuns: 1, unbiased: true });
  return turns.map((one, at) => ({ ...one, victims: victims[at] }));
}

let postgres;
beforeAll(async () => (postgres = await startDatabase('postgres')));
afterAll(() => postgres.stop());

/** The moments cannot be repeated exactly, so a failure has to explain itself. */
async function printLastEntries(database) {
  const db = postgres.connect({ database });
  const { rows } = await sql`select at, author, action, job_id, detail
    from sluice_workflow_audit order by id desc limit 40`.execute(db);
  await db.destroy();
  console.error(rows.map((row) => Object.values(row).join(' ')).join('\n'));
}

it.each(SYSTEMS)(
  'with PostgreSQL and $system, killed services and workers change no result and repeat no join',
  async ({ system, start }) => {
    const broker = await start();
    onTestFinished(broker.stop);
    const database = system.toLowerCase();
    await sql`create database ${sql.id(database)}`.execute(postgres.db);
    const fleet = startFleet({
      system,
      address: { host: broker.host, port: broker.port },
      postgres: { ...postgres.server.config, database },
    });
    await fleet.ready();
    await fleet.call('register', SQUARES);

    onTestFailed(() => printLastEntries(database));

    const instances = new Map();
    const kill = (name) => (name === 'broker' ? broker.restartEmpty() : fleet.killAndRestart(name));
    for (const { tables, share, victims } of turnsFor(system)) {
      const jobs = tables.map(jobsIn).reduce((a, b) => a + b);
      const struck = fleet.atJob(Math.ceil(share * jobs), () => Promise.all(victims.map(kill)));
      const startAll = () =>
        Promise.all(
          tables.map((table, at) =>
            fleet.call('start', 'squares', table, { idempotencyKey: `${victims.join()} ${at}` }),
          ),
        );
      // A service may die before it answers, so the caller asks again with the same keys.
      await Promise.all([struck, Promise.race([struck, startAll()])]);
      await fleet.ready();
      (await startAll()).forEach(({ id }, at) => instances.set(id, tables[at]));
    }

    const actions = [];
    for (const [id, table] of instances) {
      expect(await fleet.call('wait', id)).toMatchObject({ status: 'succeeded', error: null });
      const squares = table.map((row) => row.map((n) => n * n));
      expect(await fleet.call('results', id, 'newTable')).toEqual([squares]);
      const jobs = (await fleet.call('jobs', id)).items;
      const counts = Object.fromEntries(Object.keys(SQUARES.vertices).map((name) => [name, 0]));
      for (const { vertex } of jobs) counts[vertex]++;
      expect(counts).toEqual(countsFor(table));
      const { items } = await fleet.call('audit', { instanceId: id, limit: 1000 });
      const successes = items.filter(({ action }) => action === 'job.succeeded');
      expect(successes.map(({ jobId }) => jobId).sort()).toEqual(jobs.map((job) => job.id).sort());
      actions.push(...items.map(({ action }) => action));
    }
    expect((await fleet.call('instances')).items).toHaveLength(instances.size);
    expect(actions).toContain('job.lost');
  },
  // It starts up to twelve processes, which can take minutes on a busy machine.
  900_000,
);
