// The services' side of a worker's link, driven by hand.
import { pull, sink } from 'rx-sluice';
import { EventEmitter, on, once } from 'node:events';
import { onTestFinished } from 'vitest';
import { DEFAULT_LIMITS } from '../../../../../lib/apps/workflow/model/limits.js';
import { startWorker } from '../../../../../lib/apps/workflow/worker/start-worker.js';

export const ACTORS = new URL('fixtures/actors.js', import.meta.url);

export const runOrder = (jobId, actor, { limits, ...rest }: object = {}) => ({
  kind: 'run',
  jobId,
  attempt: 1,
  instanceId: 'instance',
  workflow: 'flow',
  vertex: 'vertex',
  executor: 'in-process',
  actor,
  input: null,
  needs: { milliCpu: 0, memoryBytes: 0, gpu: 0 },
  limits: { ...DEFAULT_LIMITS, ...limits },
  ...rest,
});

export const stopOrder = (jobId, attempt = 1) => ({ kind: 'stop', jobId, attempt });

export const untilAborted = (_input, { signal }) => once(signal, 'abort');

export async function rig(options, write = () => undefined) {
  const bus = new EventEmitter().setMaxListeners(0);
  const [reports, acked] = [[], []];
  const orders = on(bus, 'orders', { close: ['drain'] });
  async function* read() {
    for await (const [batch] of orders) yield batch;
  }
  const link = {
    ordersFor: async () =>
      pull(read, { ack: (batch) => void acked.push(...batch), onDrain: () => bus.emit('drain') }),
    toServices: () =>
      sink(async (batch) => {
        await write(batch);
        reports.push(...batch);
        bus.emit('reports');
      }),
  };
  const worker = await startWorker(link, options, 'w');
  onTestFinished(() => worker.close().catch(() => undefined));

  async function until(isWanted) {
    while (!reports.some(isWanted)) await once(bus, 'reports');
    return reports.find(isWanted);
  }
  const of = (jobId) => reports.filter((report) => report.jobId === jobId);
  const send = (...batch) => void bus.emit('orders', batch);
  const outcomeOf = async (jobId) =>
    (await until((report) => report.jobId === jobId && report.outcome)).outcome;
  return {
    ...{ worker, reports, acked, until, of, send, outcomeOf },
    breakOrders: (error) => bus.emit('error', error),
    firstPayloadOf: async (jobId) =>
      (await until((report) => report.jobId === jobId && report.events[0])).events[0].payload,
    run(order) {
      send(order);
      return outcomeOf(order.jobId);
    },
  };
}
