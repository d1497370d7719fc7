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

const probe = async (url, path) => {
  const answer = await fetch(new URL(path, url));
  return { status: answer.status, ...(await answer.json()) };
};

const becomes = (urls, expected) =>
  Promise.all(
    urls.map((url) =>
      expect.poll(() => probe(url, '/readyz'), { timeout: 200_000 }).toMatchObject(expected),
    ),
  );

test.each([
  ['nats', startNats],
  ['redis', startRedis],
])('neither a service nor a worker is ready while %s is away', async (scheme, start) => {
  const [dir, broker] = [workflowProject(), await start()];
  onTestFinished(() => broker.stop());
  const env = {
    SLUICE_WORKFLOW_BROKER: `${scheme}://${broker.host}:${broker.port}`,
    SLUICE_WORKFLOW_READ_ONLY_TOKEN: 'look',
  };
  const worker = launch(dir, 'workflow worker --actors actors.mjs --port 0 --beat-ms 200', env);
  const service = await serving(dir, 'sums.json --beat-ms 200 --retention 30d', env);
  const urls = [service.url, /Health: (\S+)/.exec(await worker.logged('is ready'))[1]];
  await becomes(urls, { status: 200 });
  await broker.kill();
  await becomes(urls, { status: 503, away: ['broker'] });
  for (const url of urls) expect((await probe(url, '/healthz')).status).toBe(200);
  await broker.start();
  await becomes(urls, { status: 200, away: [] });
  const client = createWorkflowClient({ url: service.url, token: 'look' });
  await expect(client.start('sums')).rejects.toThrow('This token is read-only.');
});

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
