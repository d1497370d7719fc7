import { describe, expect, it } from 'vitest';
import { actionsOf, begin, echo, fanOut, finish, heldActor, serviceOn } from './support.js';
import { single, split, until } from './support.js';

const boom = () => Promise.reject(new Error('boom'));

export function runningSuite(newDatabase) {
  const open = async (work, options) =>
    serviceOn(await newDatabase(), { actors: { split, echo, work }, ...options });

  describe('joins', () => {
    it('gather in fan-out order, whatever the order of finishing', async () => {
      const work = heldActor();
      const service = await open(work);
      const items = Array.from({ length: 40 }, (_, n) => n);
      const id = await begin(service, fanOut(), items);
      await work.called(40);
      expect((await service.status(id)).vertices).toMatchObject({
        work: { running: 40, queued: 0 },
        sum: { waiting: 1 },
      });
      for (const call of work.calls.toReversed()) call.resolve(call.input);
      expect(await service.wait(id)).toMatchObject({ status: 'succeeded', input: items });
      expect(await service.results(id, 'sum')).toEqual([{ work: items }]);
      expect(await service.results(id, 'work')).toEqual(items);
    });

    it('nest, and run for an empty fan-out', async () => {
      const service = await open(split);
      const nested = fanOut();
      nested.vertices = { ...nested.vertices, leaf: { actor: 'echo' }, inner: { actor: 'echo' } };
      nested.triggers = [
        { from: 'split', on: 'item', to: 'work' },
        { from: 'work', on: 'item', to: 'leaf', when: '@ > `0`' },
        { from: 'leaf', on: 'succeeded', to: 'inner', join: 'work' },
        { from: 'inner', on: 'succeeded', to: 'sum', join: 'split' },
      ];
      const { id } = await finish(service, nested, [[1, 0, 2], [], [3]]);
      const inner = [{ leaf: [1, 2] }, { leaf: [] }, { leaf: [3] }];
      expect(await service.results(id, 'sum')).toEqual([{ inner }]);
    });

    it('fail past maxJoinBytes, and keep their input for a retry under a higher limit', async () => {
      const database = await newDatabase();
      const actors = { split, echo, work: echo };
      const strict = await serviceOn(database, { actors, maxJoinBytes: 15 });
      const { id, error } = await finish(strict, fanOut(), ['abc', 'def']);
      expect(error).toBe("A job of 'sum' failed: Its input is over maxJoinBytes (15).");
      await strict.close();
      const lenient = await serviceOn(database, { actors });
      await lenient.retry(id);
      await lenient.wait(id);
      expect(await lenient.results(id, 'sum')).toEqual([{ work: ['abc', 'def'] }]);
    });
  });

  describe('failures', () => {
    it("are retried after a delay, and a failed attempt's events make no jobs", async () => {
      const flaky = async (_, { emit, attempt }) => {
        await emit('item', attempt);
        if (attempt < 3) await boom();
      };
      const service = await open(echo, { actors: { split: flaky, echo, work: echo } });
      const definition = fanOut();
      definition.vertices.split.retry = { attempts: 3, delayMs: 40 };
      const { id } = await finish(service, definition);
      expect(await service.results(id, 'sum')).toEqual([{ work: [3] }]);
      const [root] = (await service.jobs(id)).items;
      const { items } = await service.audit({ jobId: root.id });
      expect(items.map(({ action }) => action.slice(4)).join()).toBe(
        'started,retrying,started,retrying,started,succeeded',
      );
      expect(Date.parse(items[4].at) - Date.parse(items[3].at)).toBeGreaterThanOrEqual(40);
    });

    it('go to a trigger that takes them', async () => {
      const service = await open(boom);
      const definition = fanOut({ retry: { attempts: 2, delayMs: 0 } });
      definition.triggers[1].on = 'failed';
      const { id, status } = await finish(service, definition, ['a']);
      expect(status).toBe('succeeded');
      const work = [{ error: 'boom', attempts: 2, input: 'a' }];
      expect(await service.results(id, 'sum')).toEqual([{ work }]);
    });

    it('that none takes fail the instance, start nothing new, and can be retried', async () => {
      const [work, alerts] = [heldActor(), []];
      const service = await open(work, { onAlert: (alert) => alerts.push(alert) });
      const id = await begin(service, fanOut({ concurrency: 2 }), [1, 2, 3, 4]);
      await work.called(2);
      work.calls[0].resolve('first');
      await work.called(3);
      work.calls[1].reject(new Error('boom'));
      const failed = await service.wait(id);
      expect(failed).toMatchObject({ status: 'failed', error: "A job of 'work' failed: boom" });
      expect(failed.vertices.work).toMatchObject({ succeeded: 1, failed: 1, cancelled: 2 });
      await until(() => expect(work.calls[2].signal.aborted).toBe(true));
      expect(work.calls).toHaveLength(3);

      expect((await service.retry(id)).vertices.sum).toMatchObject({ waiting: 1, cancelled: 0 });
      for (const index of [3, 4, 5]) {
        await until(() => work.calls[index].resolve([work.calls[index].attempt]));
      }
      expect(await service.wait(id)).toMatchObject({ status: 'succeeded', error: null });
      expect(await service.results(id, 'sum')).toEqual([{ work: ['first', [2], [2], [1]] }]);
      expect(alerts).toMatchObject([{ type: 'failed', instanceId: id, message: failed.error }]);
    });

    it('of a `when` name the trigger, and leave no half of a fan-out', async () => {
      const service = await open(echo);
      const definition = fanOut();
      definition.triggers[0].when = 'abs(@) > `0`';
      const { error, vertices } = await finish(service, definition, [1, 'text']);
      expect(error).toContain("triggers[0], from 'split' to 'work'");
      expect(Object.values(vertices.work)).toEqual([0, 0, 0, 0, 0, 0]);
    });

    it('keep odd text as text', async () => {
      const odd = JSON.parse(String.raw`{ "__proto__": "\u0000\ud800'\"\\ é😀" }`);
      const service = await open((input) => (input === 'x' ? Promise.reject('\0\ud800') : input));
      const { id } = await finish(service, fanOut(), [odd]);
      expect(JSON.stringify(await service.results(id, 'work'))).toBe(JSON.stringify([odd]));
      expect(JSON.stringify(await service.results(id, 'sum'))).toContain(JSON.stringify(odd));
      expect((await finish(service, single(), 'x')).error).toContain('\uFFFD\uFFFD');
    });
  });

  describe('admission', () => {
    it("keeps a vertex's cap over instances and versions", async () => {
      const work = heldActor();
      const service = await open(work);
      await begin(service, single({ concurrency: 1 }), 'old');
      const id = await begin(service, single({ concurrency: 1, timeoutMs: 60_000 }), 'new');
      expect((await service.status(id)).vertices.work.queued).toBe(1);
      await until(() => work.calls[0].resolve());
      await work.called(2);
    });

    it('lets no small job pass an older large one, but for one that needs nothing', async () => {
      const work = heldActor();
      const service = await open(work, { resources: { cpu: 2 } });
      const needing = (name, cpu) => begin(service, single({ resources: { cpu } }, { name }), name);
      for (const [name, cpu] of Object.entries({ small: 1, large: 2, late: 1, free: undefined })) {
        await needing(name, cpu);
      }
      await work.called(2);
      work.calls[0].resolve();
      await work.called(3);
      work.calls[2].resolve();
      await work.called(4);
      expect(work.calls.map(({ input }) => input)).toEqual(['small', 'free', 'large', 'late']);
    });
  });

  it('cancels once, stops what runs, and refuses to retry that', async () => {
    const work = heldActor();
    const service = await open(work, { concurrency: 1 });
    const id = await begin(service, fanOut(), [1, 2]);
    await work.called(1);
    const cancelled = await service.as('ada').cancel(id);
    expect(cancelled.vertices).toMatchObject({ work: { cancelled: 2 }, sum: { cancelled: 1 } });
    expect(await service.cancel(id)).toEqual(cancelled);
    await until(async () => expect(await service.workers()).toMatchObject([{ running: 0 }]));
    expect(work.calls.map(({ signal }) => signal.aborted)).toEqual([true]);
    await expect(service.retry(id)).rejects.toMatchObject({ code: 'conflict' });
    const { items } = await service.audit({ instanceId: id, newestFirst: true, limit: 1 });
    expect(items).toMatchObject([{ action: 'instance.cancelled', by: 'ada' }]);
  });

  it('raises one stuck alert for each episode', async () => {
    const [work, alerts] = [heldActor(), []];
    const service = await open(work, { onAlert: (alert) => alerts.push(alert), beatMs: 20 });
    const id = await begin(service, single({}, { stuckAfterMs: 300 }));
    await until(() => expect(alerts).toHaveLength(1));
    const message = "Nothing has happened for 300 ms. 1 job of 'work' is still running.";
    expect(alerts[0]).toMatchObject({ type: 'stuck', instanceId: id, message });
    await work.calls[0].emit('progress');
    await until(() => expect(alerts).toHaveLength(2));
    work.calls[0].resolve();
    await service.wait(id);
    const actions = await actionsOf(service, { instanceId: id });
    expect(actions.filter((action) => action === 'instance.stuck')).toHaveLength(2);
  });
}
