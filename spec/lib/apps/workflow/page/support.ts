import { once } from 'node:events';
import { createWorkflowService, serveWorkflows } from 'rx-sluice/workflow';
import { onTestFinished } from 'vitest';

export const survey = {
  name: 'survey',
  vertices: {
    split: { actor: 'split' },
    measure: { actor: 'measure', concurrency: 2 },
    total: { actor: 'total' },
    alarm: { actor: 'total' },
  },
  triggers: [
    { from: 'split', on: 'part', to: 'measure' },
    { from: 'measure', on: 'succeeded', to: 'total', join: 'split' },
    { from: 'total', on: 'succeeded', to: 'alarm', when: 'sum > `1000`' },
  ],
  schedules: [{ cron: '0 3 29 2 *', timeZone: 'Europe/Oslo', input: { parts: 7 } }],
};

/** A real service and its site. An input with `hold` keeps its `measure` jobs until `release()`. */
export async function site(options = {}, serviceOptions = {}) {
  const gate = new EventTarget();
  let isReleased = false;
  const actors = {
    async split({ parts, ...rest }, { emit }) {
      for (let part = 0; part < parts; part++) await emit('part', { part, ...rest });
    },
    async measure({ part, hold, error, always }, { attempt, signal, log }) {
      log.info(`Measuring <b>${part}</b>`);
      if (hold && !isReleased) await once(gate, 'open', { signal });
      if (always) throw new Error(`Attempt ${attempt} failed`);
      if (error && attempt === 1) throw new Error(error);
      return part;
    },
    total: ({ measure = [] }) => ({ sum: measure.reduce((sum, part) => sum + part, 0) }),
  };
  const service = await createWorkflowService({ actors, database: ':memory:', ...serviceOptions });
  onTestFinished(() => service.close());
  await service.register(survey);

  async function serve(given) {
    const server = await serveWorkflows(service, given);
    onTestFinished(server.close);
    return server;
  }
  function release() {
    isReleased = true;
    gate.dispatchEvent(new Event('open'));
  }
  const start = async (input) => (await service.start('survey', input)).id;
  const finish = async (input) => (await service.wait(await start(input))).id;
  return { service, serve, release, start, finish, ...(await serve(options)) };
}

export const link = (page, name) => page.getByRole('link', { name });
export const region = (page, name) => page.getByRole('region', { name, exact: true });
export const rowsOf = (page, name) => region(page, name).locator('tbody tr');
export const vertex = (page, name) => page.locator(`.vertex[title="${name}"]`);
export const words = async (target) => (await target.innerText()).replace(/\s+/g, ' ').trim();
