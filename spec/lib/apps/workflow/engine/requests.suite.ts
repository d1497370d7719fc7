import { describe, expect, it } from 'vitest';
import { actionsOf, begin, echo, fanOut, finish, heldActor, serviceOn } from './support.js';
import { single, split, until } from './support.js';

async function allPages(read, query) {
  const page = await read({ ...query, limit: 2 });
  if (page.next === null) return page.items;
  return [...page.items, ...(await allPages(read, { ...query, after: page.next }))];
}

export function requestsSuite(newDatabase) {
  const open = async (work, options) =>
    serviceOn(await newDatabase(), { actors: { split, echo, work }, ...options });

  it('makes a version for each change, and an instance keeps its own', async () => {
    const work = heldActor();
    const service = await open(work);
    const first = await service.register(single());
    expect(await service.register(JSON.stringify(single()))).toEqual(first);
    const { id } = await service.start('one');
    const second = await service.register(single({ actor: 'echo' }));
    expect(await service.workflow('one')).toEqual({ ...second, version: 2 });
    expect(await service.workflow(first.id)).toEqual(first);
    await service.wait((await service.start('one')).id);
    expect(await service.status(id)).toMatchObject({ version: 1, status: 'running' });
    const counts = { started: 2, running: 1, succeeded: 1, failed: 0, cancelled: 0 };
    expect(await service.workflows()).toEqual([{ ...second, counts, nextRuns: [] }]);
  });

  it('lists by pages and filters', async () => {
    const service = await open((n) => (n === 'bad' ? Promise.reject(new Error('boom')) : n));
    const { id } = await finish(service, fanOut(), [1, 2, 3]);
    const failed = await finish(service, single(), 'bad');
    const last = await finish(service, single(), 1);
    const ids = async (query) => (await allPages(service.instances, query)).map((one) => one.id);
    expect(await ids({})).toEqual([last.id, failed.id, id]);
    expect(await ids({ workflow: 'one', status: 'failed' })).toEqual([failed.id]);

    const jobs = (query) => allPages((page) => service.jobs(id, page), query);
    const [root, ...rest] = await jobs({});
    expect(rest.map(({ parentId }) => parentId)).toEqual(Array(4).fill(root.id));
    expect(await jobs({ status: 'failed' })).toEqual([]);
    const [, second] = await jobs({ vertex: 'work', status: 'succeeded' });
    expect(await service.job(second.id)).toEqual({
      ...second,
      input: 2,
      result: 2,
      stack: null,
      retryAt: null,
    });

    const trail = await allPages(service.audit, { instanceId: id });
    expect(trail).toHaveLength(12);
    const reversed = await allPages(service.audit, { instanceId: id, newestFirst: true });
    expect(reversed).toEqual(trail.toReversed());
    expect(await actionsOf(service, { instanceId: id, workflow: 'one' })).toEqual([]);
    expect((await actionsOf(service, { workflow: 'one' }))[0]).toBe('workflow.registered');
  });

  it('pages through the jobs of one status, over several vertices', async () => {
    const service = await open(echo);
    const { id } = await finish(service, fanOut(), [1, 2, 3]);
    const jobs = (query) => allPages((page) => service.jobs(id, page), query);
    const all = await jobs({});
    expect(await jobs({ status: 'succeeded' })).toEqual(all);
    expect(await jobs({ vertex: 'work' })).toEqual(all.slice(2));
  });

  it('refuses to give more results at once than a join could take', async () => {
    const service = await open(() => 'é', { maxJoinBytes: 8 });
    const fan = fanOut({}, { triggers: fanOut().triggers.slice(0, 1) });
    delete fan.vertices.sum;
    const resultsOf = async (items) =>
      service.results((await finish(service, fan, items)).id, 'work');
    expect(await resultsOf([1, 2])).toEqual(['é', 'é']);
    await expect(resultsOf([1, 2, 3])).rejects.toMatchObject({
      code: 'too-large',
      message: expect.stringContaining("The results of 'work' are over maxJoinBytes (8)."),
    });
  });

  it('refuses what it does not have, and what is wrong', async () => {
    const service = await open(echo, { maxPayloadBytes: 10 });
    const { id } = await finish(service, single());
    const odd = "\0\ud800'";
    const codeOf = (call) => call.catch(({ code }) => code);
    const missing = ['workflow', 'start', 'status', 'wait', 'cancel', 'retry', 'jobs', 'job'];
    for (const name of missing) {
      expect(await codeOf(service[name](odd)), name).toBe('not-found');
      expect(await codeOf(service[name](7)), name).toBe('invalid');
    }
    expect(await codeOf(service.results(id, odd))).toBe('not-found');
    await expect(service.jobs(id, { vertex: 'wrok' })).rejects.toThrow("Did you mean 'work'?");
    expect(await actionsOf(service, { workflow: odd })).toEqual([]);
    expect(await codeOf(service.instances({ after: '1 or 1' }))).toBe('invalid');
    expect(await codeOf(service.audit({ limit: 1001 }))).toBe('invalid');
    expect(await codeOf(service.start('one', 'x'.repeat(9)))).toBe('too-large');
    expect(await codeOf(service.cancel(id))).toBe('conflict');
  });

  it('ends a wait at its signal, and not the instance', async () => {
    const service = await open(heldActor());
    const id = await begin(service, single());
    const controller = new AbortController();
    const waiting = service.wait(id, { signal: controller.signal });
    controller.abort(new Error('enough'));
    await expect(waiting).rejects.toThrow('enough');
    expect((await service.status(id)).status).toBe('running');
  });

  it('gives running jobs back on close, at no cost to their retries', async () => {
    const [database, work] = [await newDatabase(), heldActor()];
    const first = await serviceOn(database, { actors: { work } });
    const id = await begin(first, single());
    await work.called(1);
    const waiting = expect(first.wait(id)).rejects.toThrow('The workflow service is closed.');
    await first.close();
    await waiting;
    await expect(first.status(id)).rejects.toThrow('closed');
    const second = await serviceOn(database, { actors: { work: (_, { attempt }) => attempt } });
    await second.wait(id);
    expect(await second.results(id, 'work')).toEqual([2]);
    expect(await second.workers()).toHaveLength(1);
  });

  describe('two services', () => {
    async function openTwo(one, other) {
      const database = await newDatabase();
      return Promise.all([serviceOn(database, one), serviceOn(database, other)]);
    }

    it('that race make one set of tables, one version and one instance for a key', async () => {
      const both = await openTwo({}, {});
      const [one, other] = await Promise.all(both.map((service) => service.register(single())));
      expect(one).toEqual(other);
      const starts = (idempotencyKey) =>
        [...both, ...both].map((service) => service.start('one', 1, { idempotencyKey }));
      const started = await Promise.all([...starts('\0\ud800'), ...starts('\0\ud801')]);
      expect(new Set(started.map(({ id }) => id)).size).toBe(2);
    });

    it("share the work, stop each other's jobs, and see each other's ends", async () => {
      const work = heldActor();
      const options = { actors: { split, echo, work }, concurrency: 1 };
      const [one, other] = await openTwo(options, options);
      const id = await begin(one, fanOut(), [1, 2]);
      const waiting = other.wait(id);
      await work.called(2);
      await one.cancel(id);
      expect((await waiting).status).toBe('cancelled');
      await until(() =>
        expect(work.calls.map(({ signal }) => signal.aborted)).toEqual([true, true]),
      );
    });

    it('deliver an alert once, through the one that can', async () => {
      const alerts = [];
      const [plain] = await openTwo({}, { onAlert: (alert) => alerts.push(alert) });
      await begin(plain, single({}, { stuckAfterMs: 1 }));
      await until(() => expect(alerts).toHaveLength(1));
      expect(alerts[0].message).toContain("1 job of 'work' is queued: there is no worker.");
    });
  });
}
