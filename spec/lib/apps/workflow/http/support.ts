import { once } from 'node:events';
import { createWorkflowClient, createWorkflowService, serveWorkflows } from 'rx-sluice/workflow';
import { onTestFinished } from 'vitest';

export const sums = {
  name: 'sums',
  vertices: { split: { actor: 'split' }, double: { actor: 'double' }, add: { actor: 'add' } },
  triggers: [
    { from: 'split', on: 'number', to: 'double' },
    { from: 'double', on: 'succeeded', to: 'add', join: 'split' },
  ],
};

/** A workflow of one vertex, both named after its actor. */
export const single = (actor) => ({ name: actor, vertices: { [actor]: { actor } } });

export const actors = {
  async split(numbers, { emit }) {
    for (const number of numbers) await emit('number', number);
  },
  double: (number) => 2 * number,
  add: ({ double }) => double.reduce((a, b) => a + b, 0),
  echo: (input) => input,
  hang: (_, { signal }) => once(signal, 'abort'),
  flaky(_, { attempt, log }) {
    log.info('Trying');
    if (attempt === 1) throw new Error('not yet');
    return attempt;
  },
};

/** A service, its server and a client of it, until the end of the test. */
export async function served({ site = {}, token = undefined, ...options } = {}) {
  const service = await createWorkflowService({ database: ':memory:', actors, ...options });
  const server = await serveWorkflows(service, site);
  const close = () => server.close().then(() => service.close());
  onTestFinished(close);
  return { service, server, close, client: createWorkflowClient({ url: server.url, token }) };
}
