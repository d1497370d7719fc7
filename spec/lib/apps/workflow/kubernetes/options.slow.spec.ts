import { execFile } from 'node:child_process';
import { pathToFileURL } from 'node:url';
import { promisify } from 'node:util';
import { createWorkflowService } from 'rx-sluice/workflow';
import { afterEach, expect, test, vi } from 'vitest';
import { tempFile } from '../../../../support/temp-dir.js';

const serviceWith = (options) =>
  createWorkflowService({
    database: ':memory:',
    kubernetes: { serviceUrl: 'http://127.0.0.1', ...options },
  });

afterEach(() => {
  vi.unstubAllEnvs();
});

test.each([
  [{}, 'give either kubeconfig or inCluster'],
  [{ kubeconfig: 'file', inCluster: true }, 'give either kubeconfig or inCluster'],
  [{ inCluster: true, context: 'a' }, 'context needs a kubeconfig'],
  [{ inCluster: true }, 'KUBERNETES_SERVICE_HOST is not set'],
  [{ kubeconfig: 'no-such-file' }, 'cannot read the kubeconfig no-such-file: ENOENT'],
  [{ namespace: 'a/b' }, 'kubernetes.namespace takes up to 63'],
  [{ serviceUrl: undefined }, 'kubernetes.serviceUrl takes an http'],
  [{ serviceUrl: 'http://me:secret@flows' }, 'but got a string.'],
])('%j is refused', async (options, words) => {
  vi.stubEnv('KUBERNETES_SERVICE_HOST', undefined);
  await expect(serviceWith(options)).rejects.toThrow(words);
});

test('an unknown context is refused, with the known ones', async () => {
  const kubeconfig = tempFile('config', 'contexts: [{ name: dev, context: { cluster: dev } }]');
  await expect(serviceWith({ kubeconfig, context: 'prod' })).rejects.toThrow(
    "no cluster for the context 'prod'. Its contexts are: 'dev'.",
  );
});

test('a broken kubeconfig is not quoted', async () => {
  const kubeconfig = tempFile('config', 'users:\n  - user: { token: hunter2\n');
  const { message } = await serviceWith({ kubeconfig }).catch((error) => error);
  expect(message).toMatch('cannot read the kubeconfig');
  expect(message).not.toMatch('hunter2');
});

test('without the client, the command that installs it is named', async () => {
  const hooks = tempFile(
    'hooks.mjs',
    `export const resolve = (name, context, next) => next(name.replace('@kubernetes', '@absent'));`,
  );
  const program = `
    (await import('node:module')).register('${pathToFileURL(hooks).href}');
    const { createWorkflowService } = await import('rx-sluice/workflow');
    const kubernetes = { kubeconfig: 'no-such-file', serviceUrl: 'http://127.0.0.1' };
    await createWorkflowService({ database: ':memory:', kubernetes }).catch(console.log);`;
  const args = ['--input-type=module', '--eval', program];
  const { stdout } = await promisify(execFile)(process.execPath, args);
  expect(stdout).toMatch('npm install @kubernetes/client-node@1');
});
