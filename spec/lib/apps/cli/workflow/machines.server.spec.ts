import { createWorkflowClient } from 'rx-sluice/workflow';
import { expect, onTestFinished, test } from 'vitest';
import { until } from '../../../../support/redis.js';
import { startNats, startPostgres, startRedis } from '../../../../support/servers/index.js';
import { launch, sluice } from '../sluice.js';
import { serving, workflowProject } from './support.js';

async function started(start) {
  const server = await start();
  onTestFinished(() => server.stop());
  return `${server.host}:${server.port}`;
}

test.each([
  [
    'nats',
    startNats,
    async () => `postgres://test:sesame@${await started(startPostgres)}/postgres`,
  ],
  ['redis', startRedis, () => 'flows.db'],
])('a service and a worker meet on %s', async (scheme, startBroker, database) => {
  const dir = workflowProject();
  const env = {
    SLUICE_WORKFLOW_BROKER: `${scheme}://${await started(startBroker)}`,
    SLUICE_WORKFLOW_DATABASE: await database(),
  };
  const worker = launch(dir, 'workflow worker --actors actors.mjs --cpu 500m --concurrency 3', env);
  const service = await serving(dir, 'sums.json --loglevel debug', env);
  const client = createWorkflowClient({ url: service.url });
  const { id } = await client.wait((await client.start('sums', [1, 2, 3])).id);
  expect(await client.results(id, 'add')).toEqual([12]);
  const offer = { concurrency: 3, resources: { milliCpu: 500 } };
  expect(await client.workers()).toMatchObject([{ offer }]);
  for (const { child, ended } of [worker, service]) {
    child.kill('SIGTERM');
    expect(await ended).toMatchObject({ code: 0, stderr: expect.not.stringContaining('sesame') });
  }
});

test.each([
  ['Redis', '--broker redis', startRedis, 'WRONGPASS'],
  ['PostgreSQL', '--database postgres', startPostgres, 'role "ada" does not exist'],
])("%s's refusal is told without the password", async (system, flag, start, reason) => {
  const at = await started(start);
  const line = `workflow serve --port 0 --actors actors.mjs --loglevel debug ${flag}://ada:sesame@${at}`;
  const { code, stderr } = await sluice(workflowProject(), line);
  expect(code).toBe(1);
  expect(stderr).toContain(`Cannot connect to ${system} at ${at}: ${reason}`);
  expect(stderr).not.toContain('sesame');
});

test('a second signal cuts short the time that a worker gives its jobs', async () => {
  const dir = workflowProject();
  const env = { SLUICE_WORKFLOW_BROKER: `redis://${await started(startRedis)}` };
  const worker = launch(dir, 'workflow worker --actors actors.mjs --drain-timeout-ms 600000', env);
  const client = createWorkflowClient({ url: (await serving(dir, 'hang.json', env)).url });
  const { id } = await client.start('hang');
  await worker.logged('hanging');
  worker.child.kill('SIGTERM');
  await worker.logged('Send it again');
  expect((await client.jobs(id)).items).toMatchObject([{ status: 'running' }]);
  worker.child.kill('SIGTERM');
  expect((await worker.ended).code).toBe(0);
  await until(async () => expect((await client.jobs(id)).items[0].status).toBe('queued'));
});
