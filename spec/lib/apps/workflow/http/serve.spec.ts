import { build } from 'esbuild';
import { serveMetrics, serveMonitor } from 'rx-sluice/monitor';
import { createWorkflowClient, serveWorkflows } from 'rx-sluice/workflow';
import { expect, test, vi } from 'vitest';
import { apiRoutes } from '../../../../../lib/apps/workflow/http/api-routes.js';
import { ask, frameWhere, monitored, post } from '../../monitor/support.js';
import { served, single } from './support.js';

const START = 'api/workflows/echo/instances';
const bodyOf = async (answer) => JSON.parse((await answer).body);

test('the audit log names whose token it was', async () => {
  const { server, service } = await served({ site: { tokens: { ada: 'one', ci: 'two' } } });
  const as = (token) => createWorkflowClient({ url: server.url, token });
  await as('one').register(single('hang'));
  await as('one').cancel((await as('two').start('hang')).id);
  const by = Object.fromEntries(
    (await service.audit()).items.map(({ action, by }) => [action, by]),
  );
  expect(by).toMatchObject({
    'workflow.registered': 'ada',
    'instance.started': 'ci',
    'instance.cancelled': 'ada',
  });
});

test('no route of the API answers without the token, or to another site', async () => {
  const { server, service } = await served({ site: { token: 'sesame' } });
  const foreign = { authorization: 'Bearer sesame', origin: 'http://site.test' };
  for (const [path, routes] of Object.entries(apiRoutes(service))) {
    for (const { method } of [routes].flat()) {
      expect((await ask(server, path, { method })).status, path).toBe(401);
      expect((await ask(server, path, { method, headers: foreign })).status, path).toBe(403);
    }
  }
  const headers = { authorization: 'Bearer sesame' };
  expect((await ask(server, 'api/attempts/a/1', { headers })).status).toBe(401);
});

test.each([
  [{ host: '0.0.0.0' }, /so give a token/],
  [{ tokens: {} }, /tokens takes one or more/],
  [{ tokens: { a: 'sesame', b: 'sesame' } }, /of its own.*but got an object\.$/],
  [{ token: 'a', tokens: { a: 'b' } }, /not both/],
])('%j is refused', async (options, message) => {
  await expect(serveWorkflows((await served()).service, options)).rejects.toThrow(message);
});

test('takes what curl would send', async () => {
  const { server } = await served();
  const yaml = 'name: hang\nvertices: { hang: { actor: hang } }';
  await post(server, 'api/workflows', yaml, { 'content-type': 'application/yaml' });
  const { id } = await bodyOf(ask(server, 'api/workflows/hang/instances', { method: 'POST' }));
  const wait = (ms) => bodyOf(ask(server, `api/instances/${id}/wait?timeoutMs=${ms}`));
  expect(await wait(0)).toMatchObject({ id, status: 'running' });
  const waiting = wait(300_000);
  await ask(server, `api/instances/${id}/cancel`, { method: 'POST' });
  expect(await waiting).toMatchObject({ status: 'cancelled' });
});

test('a bad request is told what is wrong, and starts nothing', async () => {
  const { server, service } = await served();
  await service.register(single('echo'));
  const form = { 'content-type': 'application/x-www-form-urlencoded' };
  const cases = [
    [post(server, START, '{\n"input": }'), 400, /line 2, column 10/],
    [post(server, START, '[]'), 400, /a JSON object/],
    [post(server, START, { inputs: 1 }), 400, /no field 'inputs'. There are: input,/],
    [post(server, START, '{"input":9007199254740993}'), 400, /would be rounded/],
    [post(server, START, '{"input":1e999}'), 400, /Infinity/],
    [post(server, START, '['.repeat(100_000)), 400, /nested over/],
    [post(server, START, ' '.repeat(4_000_001)), 413, /over 4000000 bytes/],
    [post(server, START, '', form), 415, /application\/json/],
    [post(server, 'api/workflows', 'name: a', form), 415, /application\/yaml/],
    [ask(server, 'api/instances?stat=failed'), 400, /no parameter 'stat'/],
    [ask(server, 'api/instances?limit=1&limit=2'), 400, /twice/],
    [ask(server, 'api/instances?limit=ten'), 400, /limit.*'ten'/],
    [ask(server, 'api/instances/a/wait?timeoutMs=300001'), 400, /timeoutMs/],
    [ask(server, 'api/instances/a/results'), 400, /vertex/],
  ];
  for (const [answer, status, message] of cases) {
    expect((await bodyOf(answer)).error).toMatch(message);
    expect((await answer).status).toBe(status);
  }
  expect((await service.instances()).items).toEqual([]);
});

test("a body may be as large as the service's own limit allows", async () => {
  const { client } = await served({ maxPayloadBytes: 5_000_000 });
  await client.register(single('hang'));
  expect((await client.start('hang', 'x'.repeat(4_500_000))).input).toHaveLength(4_500_000);
});

test('a client that leaves ends its wait in the service', async () => {
  const onInternalError = vi.fn();
  const { service, client } = await served({ site: { onInternalError } });
  await service.register(single('hang'));
  const { id } = await service.start('hang');
  const api = service.as('anonymous');
  const leave = new AbortController();
  const ended = new Promise((resolve) => {
    function wait(...args) {
      leave.abort();
      return api.wait(...args).finally(resolve);
    }
    vi.spyOn(service, 'as').mockReturnValue({ ...api, wait });
  });
  await expect(client.wait(id, { signal: leave.signal })).rejects.toThrow(/aborted/);
  await ended;
  expect((await client.status(id)).status).toBe('running');
  expect(onInternalError).not.toHaveBeenCalled();
});

test('the page can tell whether workflows are there, and which come first', async () => {
  const { server, service } = await served();
  const [both, plain] = [await monitored([], { workflows: service }), await monitored([])];
  const frames = await Promise.all([server, both, plain].map((site) => frameWhere(site)));
  expect(frames.map(({ extension }) => extension)).toEqual(['first', 'second', undefined]);
  expect(frames[0].runs).toHaveLength(service.runs.length);
  expect(await createWorkflowClient({ url: both.url }).workflows()).toEqual([]);
  await expect(createWorkflowClient({ url: plain.url }).workflows()).rejects.toMatchObject({
    name: 'HttpError',
    status: 404,
  });
});

test("the engine's own pipelines can only be watched, and the page opens on the workflows", async () => {
  const { service } = await served();
  const monitor = await monitored(service.runs, { workflows: service });
  const { runs, extension } = await frameWhere(monitor);
  expect(extension).toBe('first');
  for (const { id, isWatchOnly } of runs) {
    expect(isWatchOnly).toBe(true);
    for (const path of ['drain', 'pause', 'resume', 'tune']) {
      expect((await post(monitor, path, { run: id })).status).toBe(403);
    }
  }
  expect(service.runs.map((run) => run.stats().state)).toEqual(runs.map(() => 'running'));
});

test.each([serveMonitor, serveMetrics])('%o counts instances', async (serve) => {
  const { service } = await served();
  await service.register(single('flaky'));
  await service.wait((await service.start('flaky')).id);
  const site = await monitored(service.runs, { workflows: service }, serve);
  const { body } = await ask(site, '/metrics');
  expect(body).toContain('sluice_workflow_started_total{workflow="flaky"} 1\n');
  expect(body).toContain('sluice_workflow_instances{workflow="flaky",status="failed"} 1\n');
  expect(body).toContain('sluice_workflow_instances{workflow="flaky",status="running"} 0\n');
  expect((await ask(site, '/api/workflows')).status).toBe(serve === serveMonitor ? 200 : 404);
  await service.close();
  expect((await ask(site, '/metrics')).body).toContain('sluice_run_state');
});

test('rx-sluice/monitor loads nothing of the engine', async () => {
  const { metafile } = await build({
    entryPoints: ['lib/entries/monitor.ts'],
    ...{ bundle: true, write: false, metafile: true, platform: 'node', packages: 'external' },
    format: 'esm',
  });
  const isOfEngine = (path) => /lib\/(apps\/workflow|systems)\//.test(path);
  expect(Object.keys(metafile.inputs).filter(isOfEngine)).toEqual([]);
});

test('a monitor serves a copy of a service with its own methods, and refuses what is none', async () => {
  const { service } = await served();
  const as = (name) => ({ ...service.as(name), workers: async () => ['mine'] });
  const monitor = await monitored([], { workflows: { ...service, as } });
  expect(await bodyOf(ask(monitor, 'api/workers'))).toEqual(['mine']);
  await expect(serveMonitor([], { workflows: service.as('ada') })).rejects.toThrow(
    'workflows takes what createWorkflowService() gives',
  );
});

test('a read-only token reads all, and changes nothing', async () => {
  const site = { token: 'sesame', readOnlyToken: 'look' };
  const { service, client } = await served({ site, token: 'look' });
  await service.register(single('flaky'));
  const { id } = await service.wait((await service.start('flaky')).id);
  const before = await client.audit();
  for (const change of [
    () => client.register(single('echo')),
    () => client.start('flaky'),
    () => client.cancel(id),
    () => client.retry(id),
    () => client.prune({ olderThanMs: 0 }),
  ]) {
    await expect(change()).rejects.toMatchObject({ status: 403 });
  }
  expect(await client.audit()).toEqual(before);
});

test('/healthz and /readyz need no token, and fail once the service has closed', async () => {
  const { service, server } = await served({ site: { token: 'sesame' } });
  const probe = () =>
    Promise.all(['healthz', 'readyz'].map(async (path) => (await ask(server, path)).status));
  await vi.waitFor(async () => expect(await probe()).toEqual([200, 200]), 30_000);
  await service.close();
  expect(await probe()).toEqual([503, 503]);
});
