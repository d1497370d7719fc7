// Runs the programs of docs/examples/kafka against dist/.
import { execFile, spawn } from 'node:child_process';
import { once } from 'node:events';
import { promisify } from 'node:util';
import pg from 'pg';
import { afterAll, beforeAll, expect, it, onTestFinished } from 'vitest';
import { promisedBy, root } from '../docs/manual.js';
import { openTopic, parse, range, until, warmedUp } from '../support/kafka.js';
import { startPostgres } from '../support/servers/index.js';
import { startKafka } from '../support/servers/kafka.js';

let kafka, postgres;
beforeAll(async () => {
  [kafka, postgres] = await Promise.all([startKafka().then(warmedUp), startPostgres()]);
});
afterAll(() => Promise.all([kafka?.stop(), postgres?.stop()]));

const example = (file, env) => [
  process.execPath,
  ['--import', 'tsx', `docs/examples/kafka/${file}`],
  { cwd: root, env: { ...process.env, KAFKA_BROKERS: kafka.address, ...env } },
];

it('three processes sum windows exactly, through kills, a freeze and rebalances', async () => {
  const DATABASE_URL = `postgres://test@${postgres.host}:${postgres.port}/postgres`;
  const running = promisify(execFile)(...example('three-processes.ts', { DATABASE_URL }));
  onTestFinished(() => void running.child.kill());
  expect((await running).stdout).toBe(promisedBy('docs/examples/kafka/three-processes.ts'));

  const pool = new pg.Pool(postgres.config);
  onTestFinished(() => pool.end());
  const { rows } = await pool.query(`select
    (select count(distinct process)::int from minutes) as processes,
    (select count(*)::int from rx_sluice_state_entries where name like '%late:%') as late`);
  expect(rows).toEqual([{ processes: 4, late: 0 }]);
}, 600_000);

it('the relay passes orders on, and exits by itself once drained', async () => {
  const [from, to] = [await openTopic(kafka), await openTopic(kafka)];
  onTestFinished(() => Promise.all([from.close(), to.close()]));
  const orders = range(10).map((id) => ({ id, customer: `c${id % 3}` }));
  await from.add(orders);
  const relay = spawn(...example('relay.ts', { FROM: from.topic, TO: to.topic }));
  onTestFinished(() => void relay.kill('SIGKILL'));
  await until(async () => expect(await to.all({ decode: parse })).toEqual(orders));
  relay.kill('SIGTERM');
  expect(await once(relay, 'exit')).toEqual([0, null]);
});
