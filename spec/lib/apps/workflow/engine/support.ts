import { expect, onTestFinished, vi } from 'vitest';
import { sink } from '../../../../../lib/entries/index.js';
import { createWorkflowService } from '../../../../../lib/entries/workflow.js';
import { Mailbox } from '../../../../../lib/apps/workflow/model/mailbox.js';

export async function serviceOn(database, options = {}) {
  const service = await createWorkflowService({ database, graceMs: 50, ...options });
  onTestFinished(() => service.close().catch(() => {}));
  return service;
}

export const until = (check) => vi.waitFor(check, { timeout: 15_000, interval: 10 });

export const echo = (input) => input;

export async function split(items, { emit }) {
  for (const item of items) await emit('item', item);
}

/** One job of `work` for each item of the input, and a join. */
export const fanOut = (work = {}, more = {}) => ({
  name: 'fan',
  vertices: { split: { actor: 'split' }, work: { actor: 'work', ...work }, sum: { actor: 'echo' } },
  triggers: [
    { from: 'split', on: 'item', to: 'work' },
    { from: 'work', on: 'succeeded', to: 'sum', join: 'split' },
  ],
  ...more,
});

export const single = (vertex = {}, more = {}) => ({
  name: 'one',
  vertices: { work: { actor: 'work', ...vertex } },
  ...more,
});

export async function begin(service, definition, input) {
  const workflow = await service.register(definition);
  return (await service.start(workflow.id, input)).id;
}

export const finish = async (service, definition, input) =>
  service.wait(await begin(service, definition, input));

export const actionsOf = async (service, query) =>
  (await service.audit({ limit: 1000, ...query })).items.map(({ action }) => action);

/** An actor whose calls end when the test says so, or when their signal fires. */
export function heldActor() {
  const calls = [];
  const actor = (input, context) =>
    new Promise((resolve, reject) => {
      calls.push({ input, ...context, resolve, reject });
      context.signal.addEventListener('abort', () => reject(context.signal.reason));
    });
  const called = (count) => until(() => expect(calls).toHaveLength(count));
  return Object.assign(actor, { calls, called });
}

export const OFFER = {
  executors: ['in-process'],
  actors: ['split', 'work', 'echo'],
  hasJobFiles: false,
  concurrency: 8,
  resources: { milliCpu: 4000, memoryBytes: 1e9, gpu: 0 },
};

/** A broker on which the test plays the workers, and decides which ticks come through. */
export function scriptedBroker() {
  const inbox = new Mailbox('reports');
  let beat = 0;
  const broker = {
    orders: [],
    forgotten: [],
    isDown: false,
    reports: () => inbox.batches$,
    toServices: () => sink(() => {}),
    toWorkers: () =>
      sink((batch) => {
        if (broker.isDown) throw new Error('The broker is down.');
        broker.orders.push(...batch.map(({ worker, order }) => ({ worker, ...order })));
      }),
    forget: async (worker) => void broker.forgotten.push(worker),
    /** Resolves once the service has committed them. */
    send: (...reports) => Promise.all(reports.map((report) => inbox.put(report))),
    alive: (worker, more) =>
      broker.send({
        ...{ kind: 'alive', worker, beat: ++beat, offer: OFFER, holding: [], isClosing: false },
        ...more,
      }),
    async order(index) {
      await until(() => expect(broker.orders[index]).toBeDefined());
      return broker.orders[index];
    },
  };
  return broker;
}

export const reportOn = ({ jobId, attempt }, first, items, outcome) => ({
  ...{ kind: 'attempt', jobId, attempt, first, outcome },
  events: items.map((payload) => ({ type: 'item', payload })),
});

export const success = (result = null) => ({ status: 'succeeded', result });
