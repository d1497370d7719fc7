import { expect, vi } from 'vitest';
import { unpacker } from '../../../../../../lib/apps/workflow/brokers/format.js';
import { asOrders, asReports } from '../../../../../../lib/apps/workflow/brokers/shapes.js';
import { echo, scriptedBroker, serviceOn, split } from '../support.js';
import { storedIn } from './stored.js';

/** `database` has been filled by `dumpOfRelease(system)`. */
export async function expectToOpenWhole(system, database) {
  const { views, orders, reports } = storedIn(system);
  // Just after it was stored, or its running instance would be found stuck.
  const storedAt = Math.max(
    ...Object.values(views).flatMap(({ audit }) => audit.map(({ at }) => Date.parse(at))),
  );
  const [now, ago] = [Date.now, Date.now() - storedAt - 1000];
  vi.spyOn(Date, 'now').mockImplementation(() => now() - ago);
  const broker = scriptedBroker();
  const work = (item, { log }) => (log.info(`Redone ${item}`), item);
  const service = await serviceOn(database, { broker });
  for (const { instance, jobs, audit } of Object.values(views)) {
    expect(await service.status(instance.id)).toEqual(instance);
    expect((await service.audit({ instanceId: instance.id })).items).toEqual(audit);
    for (const job of jobs) {
      expect(await service.job(job.id)).toEqual({ ...job, retryAt: null });
      expect(await service.logs(job.id)).toEqual([]);
    }
  }
  const again = await service.start('fan', null, { idempotencyKey: 'succeeded' });
  expect(again).toEqual(views.succeeded.instance);

  const kinds = orders.flatMap((text) => asOrders(unpacker()(text))).map(({ kind }) => kind);
  expect(new Set(kinds)).toEqual(new Set(['run', 'stop']));
  const [{ id: oldWorker }] = await service.workers();
  await broker.send(...reports.flatMap((text) => asReports(unpacker()(text))));
  await broker.send({ kind: 'gone', worker: oldWorker });
  await service.close();

  const next = await serviceOn(database, { actors: { split, echo, work } });
  const [running, failed] = [views.running.instance.id, views.failed.instance.id];
  await next.wait(running);
  const byRelease = ['first', 'held'].map((item) => ({ item, by: 'the release' }));
  expect(await next.results(running, 'sum')).toEqual([{ work: byRelease }]);
  await next.retry(failed);
  expect((await next.wait(failed)).status).toBe('succeeded');
  const [job] = (await next.jobs(failed, { vertex: 'work' })).items;
  expect(await next.logs(job.id)).toMatchObject([
    { attempt: 2, lines: [{ message: 'Redone bad' }] },
  ]);
  expect(await next.prune({ olderThanMs: 0 })).toEqual({ instances: 4 });
}
