import { NEVER } from 'rxjs';
import { onTestFinished } from 'vitest';
import { serveSite } from '../../../../../lib/io/http/site.js';
import { attemptRoutes } from '../../../../../lib/apps/workflow/http/attempt-routes.js';
import { attemptUrl } from '../../../../../lib/apps/workflow/model/container-protocol.js';

export const orderOf = (fields = {}) => ({
  kind: 'run',
  jobId: 'job/1',
  attempt: 1,
  instanceId: 'instance',
  workflow: 'flow',
  vertex: 'vertex',
  executor: 'kubernetes',
  image: 'image',
  needs: { milliCpu: 0, memoryBytes: 0, gpu: 0 },
  limits: { maxPayloadBytes: 1000, maxFanOut: 500, maxJoinBytes: 1000 },
  input: null,
  ...fields,
});

/** A service's side of the cluster, driven by hand: these attempts run until `orders` is emptied. */
export function workOf(...orders) {
  const work = {
    orders,
    reports: [],
    ownerId: 'owner',
    changes$: NEVER,
    running: async () => [...orders],
    keyOf: ({ jobId, attempt }) => `key-${jobId}-${attempt}`,
    orderOf: async ({ jobId, attempt }) =>
      orders.find((order) => order.jobId === jobId && order.attempt === attempt),
    report: async (report) => void work.reports.push(report),
  };
  return work;
}

/** Serves the attempt routes, and gives what the container of the first attempt is told. */
export async function serve(work) {
  const site = await serveSite('test', { token: 'site' }, attemptRoutes(work));
  onTestFinished(site.close);
  const [order] = work.orders;
  const serviceUrl = site.address.url;
  return { serviceUrl, url: attemptUrl(serviceUrl, order), key: work.keyOf(order) };
}
