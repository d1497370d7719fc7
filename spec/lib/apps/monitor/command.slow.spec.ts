// The flags of `sluice run`, in the command that is built in dist/.
import { once } from 'node:events';
import { expect, it, onTestFinished, vi } from 'vitest';
import { project } from '../../../support/jobs.js';
import { launch, sluice } from '../cli/sluice.js';
import { ask, frameWhere, monitored, post } from './support.js';

const echo = () =>
  project({ 'jobs/echo.dy.yaml': { input: { uses: 'std.read' }, steps: [{ uses: 'std.write' }] } });

async function serving(flags, ...names) {
  const command = launch(echo(), `run ${flags} echo`);
  let stderr = '';
  command.child.stderr.on('data', (text) => (stderr += text));
  await command.logged(`${names.at(-1)}: http`);
  const servers = names.map((name) => ({ url: stderr.match(`${name}: (http\\S+)`)[1] }));
  return { ...command, servers };
}

function setToken(token) {
  vi.stubEnv('SLUICE_MONITOR_TOKEN', token);
  onTestFinished(() => void vi.unstubAllEnvs());
}

it('serves the page and the metrics, and a drain from the page ends the job', async () => {
  const { child, ended, servers } = await serving(
    '--exporter-port 0 --monitor',
    'Monitor',
    'Metrics',
  );
  const [monitor, exporter] = servers;
  child.stdin.write('{"n":1}\n');
  await once(child.stdout, 'data');

  expect((await ask(monitor, '')).body).toContain('<title>Sluice monitor</title>');
  expect((await ask(exporter, '')).body).toContain('incoming_records_total{run="echo"} 1\n');
  const { runs, scheduler } = await frameWhere(monitor);
  expect([runs[0].name, scheduler]).toEqual(['echo', undefined]);

  await post(monitor, 'drain', { run: runs[0].id });
  expect(await ended).toMatchObject({
    code: 0,
    stdout: '{"n":1}\n',
    stderr: expect.stringContaining('stopped'),
  });
});

it('answers probes with no token, and lets a read-only token change nothing', async () => {
  vi.stubEnv('SLUICE_MONITOR_READ_ONLY_TOKEN', 'look');
  setToken('sesame');
  const [monitor] = (await serving('--monitor', 'Monitor')).servers;
  await expect.poll(async () => (await ask(monitor, 'readyz')).status).toBe(200);
  expect((await ask(monitor, 'healthz')).status).toBe(200);
  expect((await post(monitor, 'drain', { run: 1 }, { authorization: 'Bearer look' })).status).toBe(
    403,
  );
});

it('is not live once a job has failed to start, though another goes on', async () => {
  const dir = project({
    'jobs/echo.dy.yaml': { input: { uses: 'std.read' }, steps: [{ uses: 'std.write' }] },
    'jobs/taken.dy.yaml': {
      input: {
        uses: 'http.receiver',
        with: { port: Number(new URL((await monitored([])).url).port) },
      },
      steps: [{ uses: 'std.write' }],
    },
  });
  const stderr = await launch(dir, 'run echo taken --exporter-port 0').logged('the port is in use');
  expect((await ask({ url: /http\S+/.exec(stderr)[0] }, '/healthz')).status).toBe(503);
});

it("shows the jobs' scheduler", async () => {
  const { servers } = await serving('--monitor-port 0 --partitions 3', 'Monitor');
  expect((await frameWhere(servers[0])).scheduler.partitions).toBe(3);
});

it('takes its token from the environment, less the line break that a file gave it', async () => {
  setToken('sesame\n');
  const [exporter] = (await serving('--exporter-port 0', 'Metrics')).servers;
  expect((await ask(exporter, '')).status).toBe(401);
  expect((await ask(exporter, '', { headers: { authorization: 'Bearer sesame' } })).status).toBe(
    200,
  );
});

it('refuses a token with a space by the name of its variable', async () => {
  setToken('open sesame');
  const { code, stderr } = await sluice(echo(), 'run echo --exporter-port 0');
  expect(code).toBe(2);
  expect(stderr).toMatch(/^error: Metrics: SLUICE_MONITOR_TOKEN takes .* but got a string/);
});

it.each([
  [
    '--monitor --monitor-host 0.0.0.0',
    "Monitor: other machines can reach '0.0.0.0', so give SLUICE_MONITOR_TOKEN.",
  ],
  ['--monitor-host localhost', '--monitor-host needs --monitor or --exporter-port.'],
  ['--exporter-port 65536', 'It takes a whole number from 0 to 65535.'],
  ['--exporter-port TAKEN', 'the port is in use'],
])('refuses %s', async (flags, message) => {
  const { port } = new URL((await monitored([])).url);
  const { code, stderr } = await sluice(echo(), `run echo ${flags.replace('TAKEN', port)}`);
  expect({ code, stderr }).toEqual({ code: 2, stderr: expect.stringContaining(message) });
});
