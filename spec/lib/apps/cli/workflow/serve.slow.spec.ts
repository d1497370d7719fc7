import { execFile } from 'node:child_process';
import { cpSync, mkdirSync, symlinkSync } from 'node:fs';
import { join, resolve } from 'node:path';
import { promisify } from 'node:util';
import { build } from 'esbuild';
import { createWorkflowClient } from 'rx-sluice/workflow';
import { expect, onTestFinished, test } from 'vitest';
import { serve } from '../../../../support/http.js';
import { sluice } from '../sluice.js';
import { serving, workflowProject } from './support.js';

test('serve registers, alerts and keeps its limits; a signal gives running jobs back', async () => {
  const hook = await serve((_, response) => response.end());
  onTestFinished(hook.close);
  const hooked = new Promise((resolve) => hook.server.once('request', ({ url }) => resolve(url)));
  const dir = workflowProject();
  const line = 'hang.json flaky.yaml --actors actors.mjs --max-payload-bytes 2000 --loglevel debug';
  const env = {
    SLUICE_WORKFLOW_TOKENS: 'ada=sesame==, ci=other',
    SLUICE_WORKFLOW_ALERT_WEBHOOK: `${hook.url}/sesame`,
  };
  const first = await serving(dir, line, env);
  const client = createWorkflowClient({ url: first.url, token: 'sesame==' });
  await expect(client.start('hang', 'x'.repeat(2000))).rejects.toMatchObject({ code: 'too-large' });
  await client.start('flaky');
  expect(await hooked).toBe('/sesame');
  const { id } = await client.start('hang');
  await first.logged('hanging');
  first.child.kill('SIGTERM');
  const { code, stderr } = await first.ended;
  expect(code).toBe(0);
  expect(stderr).toMatch(/WARN .*out of luck/);
  expect(stderr).not.toContain('sesame');

  const second = await serving(dir, line, env);
  const again = createWorkflowClient({ url: second.url, token: 'other' });
  expect(await again.wait(id)).toMatchObject({ status: 'succeeded' });
  expect(await again.workflow('hang')).toMatchObject({ version: 1 });
  second.child.kill('SIGINT');
  expect((await second.ended).code).toBe(0);
});

/** Puts the address of a server of the test's own in place of HERE. */
async function aimed(line) {
  const { url, close } = await serve((_, response) => response.end());
  onTestFinished(close);
  return line.replaceAll('HERE', new URL(url).host);
}

const SERVE = 'serve --port 0 --actors actors.mjs';

test.each([
  ['validate sums.json flaky.yaml', 0, /sums is valid.*\n.*flaky is valid/],
  ['validate sums.json ./sums.json', 2, /'sums' is in sums.json too/],
  ['serve --port 0', 2, /Nothing could run a job/],
  [`${SERVE} --host 0.0.0.0`, 2, /so set SLUICE_WORKFLOW_TOKEN/],
  [`${SERVE} --namespace a`, 2, /needs --service-url, and either/],
  [`${SERVE} --kubeconfig none.yaml --service-url http://HERE`, 2, /none\.yaml/],
  [`${SERVE} --memory lots`, 2, /memory takes bytes/],
  [`${SERVE} --database mysql://a:sesame@HERE`, 2, /SQLite file, or a postgres/],
  [`${SERVE} --database postgres://HERE/sesame@HERE`, 2, /percent-encode/],
  ['worker --actors actors.mjs --broker amqp://a:sesame@HERE', 2, /nats:\/\//],
  [`${SERVE} --concurrency 0`, 2, /--concurrency.*a whole number from 1 /],
  [`${SERVE} --beat-ms 2147483648`, 2, /--beat-ms.*from 1 to 2147483647/],
  ['status --url http://HERE --limit 1001', 2, /--limit.*from 1 to 1000/],
  [`${SERVE} --beat-ms 20 --dead-after-ms 30`, 2, /^error: serve: .* at least two beats/],
  [`${SERVE} --broker redis://HERE --broker-name a.b`, 2, /: --broker-name takes 1 to 200/],
  ['status --url http://a:sesame@HERE', 2, /: --url takes/],
  ['worker --actors actors.mjs', 2, /needs --broker/],
])('%s exits with %i', async (line, code, message) => {
  const ended = await sluice(workflowProject(), `workflow ${await aimed(line)}`);
  expect(ended).toEqual({ code, stdout: '', stderr: expect.stringMatching(message) });
  expect(ended.stderr).not.toContain('sesame');
});

test('a missing package is named', async () => {
  const dir = workflowProject();
  for (const path of ['dist/bin', 'package.json'])
    cpSync(path, join(dir, path), { recursive: true });
  mkdirSync(join(dir, 'node_modules'));
  for (const name of ['node_modules/kysely', 'node_modules/libsql']) {
    symlinkSync(resolve(name), join(dir, name));
  }
  const cases = [
    ['--database postgres://HERE', 'pg'],
    ['--broker redis://HERE', 'ioredis'],
    ['--broker nats://HERE', '@nats-io/transport-node @nats-io/jetstream'],
  ];
  for (const [flags, packages] of cases) {
    const args = (await aimed(`dist/bin/sluice.js workflow ${SERVE} ${flags}`)).split(' ');
    const { stderr } = await promisify(execFile)(process.execPath, args, { cwd: dir }).catch(
      (end) => end,
    );
    expect(stderr).toContain(`Run: npm install ${packages}\n`);
  }
});

test('the other commands load no engine, worker or client of workflows', async () => {
  const { metafile } = await build({
    entryPoints: ['lib/apps/cli/main.ts'],
    ...{ bundle: true, write: false, metafile: true, platform: 'node', packages: 'external' },
    format: 'esm',
  });
  const loaded = new Set(['lib/apps/cli/main.ts']);
  for (const file of loaded) {
    for (const { path, kind, external } of metafile.inputs[file].imports) {
      if (kind === 'import-statement' && !external) loaded.add(path);
    }
  }
  const ofOtherApps = [...loaded].filter((path) => /\/(workflow|monitor)\//.test(path));
  expect(ofOtherApps).toEqual([
    'lib/apps/cli/workflow/commands.ts',
    'lib/apps/cli/workflow/variables.ts',
  ]);
});
