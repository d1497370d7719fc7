import { describe, expect, it, vi } from 'vitest';
import { clusterWorkOf } from '../../../../../lib/apps/workflow/model/cluster-work.js';
import { actionsOf, begin, fanOut, OFFER, reportOn, scriptedBroker } from './support.js';
import { serviceOn, single, success, until } from './support.js';

export function reportsSuite(newDatabase) {
  /** A service whose worker `w` has been given the root job. */
  async function open(definition, options) {
    const broker = scriptedBroker();
    const service = await serviceOn(await newDatabase(), { broker, ...options });
    await broker.alive('w');
    const id = await begin(service, definition);
    const job = async () => (await service.jobs(id)).items[0];
    return { service, broker, id, job, order: await broker.order(0) };
  }

  describe('reports', () => {
    it('count once, whether repeated or out of order', async () => {
      const { service, broker, id, job, order } = await open(fanOut());
      const [a, b] = [reportOn(order, 0, ['a']), reportOn(order, 1, ['b'])];
      const end = reportOn(order, 2, ['c'], success());
      await broker.send(end, a, a);
      expect((await job()).status).toBe('running');
      await broker.send(b, end);
      await broker.send(a, b, end, reportOn(order, 0, ['z'], success()));
      await broker.order(3);
      expect(broker.orders.slice(1).map(({ input }) => input)).toEqual(['a', 'b', 'c']);
      expect((await service.status(id)).vertices.work).toMatchObject({ running: 3, queued: 0 });
    });

    it('of an attempt that began again replace its earlier events', async () => {
      const { service, broker, id, order } = await open(fanOut());
      await broker.send(reportOn(order, 0, ['old', 'old', 'old']));
      await broker.send(reportOn(order, 0, ['a']), reportOn(order, 1, ['b'], success()));
      await broker.order(2);
      expect(broker.orders.slice(1).map(({ input }) => input)).toEqual(['a', 'b']);
      expect((await service.status(id)).vertices.work.running).toBe(2);
    });

    it.each([
      ['maxFanOut (2)', (order) => reportOn(order, 2, ['c'])],
      ['maxPayloadBytes (9)', (order) => reportOn(order, 0, [], success('x'.repeat(8)))],
      ['could not take in', (order) => reportOn(order, 0, [1n])],
      ['could not take in', (order) => ({ ...reportOn(order, 0, []), events: null })],
    ])('that cannot be taken fail their attempt for good: %s', async (words, badReportOn) => {
      const limits = { maxFanOut: 2, maxPayloadBytes: 9 };
      const { service, broker, id, order } = await open(single({ retry: {} }), limits);
      const otherId = await begin(service, single({ retry: {} }));
      const good = reportOn(await broker.order(1), 0, [], success());
      await broker.send(null, badReportOn(order), good, { kind: 'alive', worker: 'x', offer: 1 });
      expect((await service.status(id)).error).toContain(words);
      expect((await service.status(otherId)).status).toBe('succeeded');
    });
  });

  describe('a worker', () => {
    it("is dead after one service's ticks add up, and comes back with a later beat", async () => {
      const { service, broker, job, order } = await open(single());
      for (const name of ['a', 'b', 'c', 'a', 'b', 'c']) {
        await broker.send({ kind: 'tick', service: name, beatMs: 15_000 });
      }
      expect((await job()).status).toBe('running');
      await broker.send({ kind: 'tick', service: 'a', beatMs: 15_000 });
      const error = 'Worker w is dead: it was silent for 30,000 ms.';
      expect(await job()).toMatchObject({ status: 'queued', error });
      await broker.send(reportOn(order, 0, [], success()));
      await broker.alive('w', { beat: 1 });
      expect([await service.workers(), (await job()).status]).toEqual([[], 'queued']);

      await broker.alive('w', { holding: [{ jobId: order.jobId, attempt: 1 }] });
      expect([await broker.order(1), await broker.order(2)]).toMatchObject([
        { kind: 'stop', attempt: 1 },
        { kind: 'run', attempt: 2 },
      ]);
    });

    it('is not dead while no tick comes through, but loses what it keeps not listing', async () => {
      const { service, broker, id, job } = await open(single(), { beatMs: 5, deadAfterMs: 10 });
      await until(async () => {
        await broker.alive('w');
        expect((await job()).attempts).toBeGreaterThan(1);
      });
      expect((await job()).error).toBe('Worker w does not have the attempt.');
      expect(await actionsOf(service, { instanceId: id })).toContain('job.lost');
      expect(await actionsOf(service, {})).not.toContain('worker.died');
    });

    it('may lose a job ten times in a row', async () => {
      const { service, broker, id } = await open(single());
      for (let index = 0; index < 11; index++) {
        const lost = { status: 'lost', error: 'It vanished.' };
        await broker.send(reportOn(await broker.order(index), 0, [], lost));
      }
      expect((await service.status(id)).error).toContain('11 attempts in a row were lost');
    });

    it('that has gone stays gone', async () => {
      const { service, broker, job } = await open(single());
      await broker.send({ kind: 'gone', worker: 'w' });
      await broker.alive('w');
      expect([await service.workers(), broker.forgotten]).toEqual([[], ['w']]);
      expect(await job()).toMatchObject({ status: 'queued', error: null });
    });

    it('keeps the place of a stopped attempt until it reports', async () => {
      const { service, broker, id, order } = await open(single({ resources: { cpu: 4 } }));
      await service.cancel(id);
      expect((await service.start('one')).vertices.work.queued).toBe(1);
      await broker.send(reportOn(order, 0, [], success()));
      expect(await broker.order(2)).toMatchObject({ kind: 'run' });
      expect((await service.status(id)).vertices.work.cancelled).toBe(1);
    });
  });

  it('says in a stuck alert what the workers lack', async () => {
    const [broker, alerts] = [scriptedBroker(), []];
    const onAlert = (alert) => alerts.push(alert);
    const service = await serviceOn(await newDatabase(), { broker, onAlert, stuckAfterMs: 1 });
    await broker.alive('a', { offer: { ...OFFER, actors: [] } });
    await broker.alive('b');
    await begin(service, single({ resources: { gpu: 1 } }));
    await until(() => expect(alerts).toHaveLength(1));
    expect(alerts[0].message).toContain(
      "no worker can run it, since each has no actor 'work', or has 0 gpu in all, and a job needs 1 gpu",
    );
  });

  it('keeps an order that the broker did not take, for itself or the next service', async () => {
    const warn = vi.spyOn(process, 'emitWarning').mockImplementation(() => {});
    const [database, down, up] = [await newDatabase(), scriptedBroker(), scriptedBroker()];
    const first = await serviceOn(database, { broker: down, beatMs: 20 });
    await down.alive('w');
    for (const [index, input] of ['early', 'late'].entries()) {
      down.isDown = true;
      warn.mockClear();
      await begin(first, single(), input);
      await until(() => expect(warn.mock.lastCall[0]).toContain('The broker is down.'));
      if (index > 0) break;
      down.isDown = false;
      expect((await down.order(0)).input).toBe('early');
    }
    await first.close();
    await serviceOn(database, { broker: up });
    expect((await up.order(0)).input).toBe('late');
  });

  it('gives the services of one database the same keys for containers, and others not', async () => {
    const database = await newDatabase();
    const attempt = { jobId: 'j', attempt: 1 };
    const [one, twin, stranger] = [
      clusterWorkOf(await serviceOn(database)),
      clusterWorkOf(await serviceOn(database)),
      clusterWorkOf(await serviceOn(await newDatabase())),
    ];
    expect([twin.ownerId, twin.keyOf(attempt)]).toEqual([one.ownerId, one.keyOf(attempt)]);
    expect(stranger.keyOf(attempt)).not.toBe(one.keyOf(attempt));
    expect(one.keyOf({ ...attempt, attempt: 2 })).not.toBe(one.keyOf(attempt));
    expect(await one.orderOf(attempt)).toBeUndefined();
  });
}
