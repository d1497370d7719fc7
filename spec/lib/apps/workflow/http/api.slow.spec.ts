// One set of cases, for a service and for its client.
import fc from 'fast-check';
import { WorkflowError } from 'rx-sluice/workflow';
import { describe, expect, test } from 'vitest';
import { served, single, sums } from './support.js';

describe.each(['service', 'client'])('the %s', (side) => {
  async function apiWith(definitions, options?) {
    const api = (await served(options))[side];
    for (const definition of definitions) await api.register(definition);
    return api;
  }
  const ended = async (api, name, input?) => api.wait((await api.start(name, input)).id);

  test('registers objects and text, and makes a version of each change', async () => {
    const api = await apiWith([]);
    const first = await api.register(single('echo'));
    expect(await api.register('name: echo\nvertices: { echo: { actor: echo } }')).toEqual(first);
    const second = await api.register({ ...single('echo'), description: 'é😀' });
    expect([first.version, second.version]).toEqual([1, 2]);
    expect(await api.workflow('echo')).toEqual(second);
    expect(await api.workflow(first.id)).toEqual(first);
    expect(await api.start(first.id)).toMatchObject({ version: 1, input: null });
    expect(await api.workflows()).toMatchObject([{ ...second, counts: { started: 1 } }]);
  });

  test('runs an instance, and shows its jobs, results, audit trail and worker', async () => {
    const api = await apiWith([sums]);
    const instance = await ended(api, 'sums', [1, 2, 3]);
    const { id } = instance;
    expect(instance).toMatchObject({ status: 'succeeded', vertices: { double: { succeeded: 3 } } });
    expect(await api.status(id)).toEqual(instance);
    expect(await api.results(id, 'double')).toEqual([2, 4, 6]);

    const query = { vertex: 'double', status: 'succeeded', limit: 2 };
    const page = await api.jobs(id, query);
    const rest = await api.jobs(id, { ...query, after: page.next });
    expect([page.items.length, rest.items.length, rest.next]).toEqual([2, 1, null]);
    expect(await api.job(rest.items[0].id)).toMatchObject({ input: 3, result: 6 });

    const trail = async (newestFirst) => (await api.audit({ instanceId: id, newestFirst })).items;
    expect((await trail(false))[0].action).toBe('instance.started');
    expect(await trail(true)).toEqual((await trail(undefined)).toReversed());
    expect(await api.workers()).toMatchObject([{ offer: { concurrency: 64 } }]);
  });

  test('lists instances by workflow and status, the newest first', async () => {
    const api = await apiWith([single('echo'), single('flaky')]);
    const [a, b, c] = [
      await ended(api, 'echo'),
      await ended(api, 'flaky'),
      await ended(api, 'echo'),
    ];
    const ids = async (query?) => (await api.instances(query)).items.map(({ id }) => id);
    expect(await ids()).toEqual([c.id, b.id, a.id]);
    expect(await ids({ workflow: 'echo', limit: 1 })).toEqual([c.id]);
    expect(await ids({ status: 'failed' })).toEqual([b.id]);
  });

  test('starts once for each idempotency key', async () => {
    const api = await apiWith([single('echo')]);
    const keys = ['a', 'a', 'b', undefined, undefined];
    const all = await Promise.all(keys.map((key) => api.start('echo', 1, { idempotencyKey: key })));
    expect(all[1].id).toBe(all[0].id);
    expect(new Set(all.map(({ id }) => id)).size).toBe(4);
  });

  test('cancels, and an aborted wait leaves the instance running', async () => {
    const api = await apiWith([single('hang')]);
    const { id } = await api.start('hang');
    const signal = AbortSignal.timeout(20);
    await expect(api.wait(id, { signal })).rejects.toMatchObject({ name: 'TimeoutError' });
    expect((await api.status(id)).status).toBe('running');
    const waiting = api.wait(id);
    expect((await api.cancel(id)).status).toBe('cancelled');
    expect((await waiting).status).toBe('cancelled');
    expect((await api.cancel(id)).status).toBe('cancelled');
  });

  test('retries a failed instance, and no other', async () => {
    const api = await apiWith([single('flaky')]);
    const { id, error } = await ended(api, 'flaky');
    expect(error).toContain('not yet');
    await api.retry(id);
    expect((await api.wait(id)).status).toBe('succeeded');
    await expect(api.retry(id)).rejects.toMatchObject({ code: 'conflict' });
  });

  test('gives any JSON back as it was', async () => {
    const api = await apiWith([single('echo')]);
    const odd = [JSON.parse('{"__proto__":{"a":1e20}}'), '\0\ud800', 2 ** 53 + 2, false, ''];
    await fc.assert(
      fc.asyncProperty(fc.jsonValue(), async (input) => {
        const { id } = await ended(api, 'echo', input);
        expect(JSON.stringify(await api.results(id, 'echo'))).toBe(JSON.stringify([input]));
      }),
      { seed: 1, numRuns: 20, examples: odd.map((input) => [input]) },
    );
  });

  test('refuses with a WorkflowError, and changes nothing', async () => {
    const api = await apiWith([single('echo')], { maxPayloadBytes: 2000 });
    const { id } = await ended(api, 'echo');
    const refusals = [
      [() => api.register({ ...sums, triggers: [] }), 'invalid', /root/],
      [() => api.register('name: a\nvertexes: {}'), 'invalid', /Line 2, column 1/],
      [() => api.start('echo', { at: NaN }), 'invalid', /NaN at 'at'/],
      [() => api.start('echo', new Map()), 'invalid', /Map/],
      [() => api.start('echo', 1, { idempotencyKey: 7 }), 'invalid', /idempotencyKey/],
      [() => api.start('echo', 1, { key: 'a' }), 'invalid', /key/],
      [() => api.start('echo', 'x'.repeat(2000)), 'too-large', /2,000 bytes/],
      [() => api.start('echo', 'x'.repeat(5e6)), 'too-large', /bytes/],
      [() => api.instances({ limit: 1001 }), 'invalid', /limit/],
      [() => api.instances({ status: 'done' }), 'invalid', /status/],
      [() => api.results(id, 'nowhere'), 'not-found', /nowhere/],
      [() => api.status(undefined), 'invalid', /undefined/],
      ...['workflow', 'start', 'status', 'wait', 'cancel', 'retry', 'jobs', 'job'].flatMap((name) =>
        ['nothing', '..', 'a/b?c', '\ud800'].map((text) => [
          () => api[name](text),
          'not-found',
          /./,
        ]),
      ),
    ];
    for (const [call, code, message] of refusals) {
      const error = await call().catch((error) => error);
      expect(error, String(call)).toBeInstanceOf(WorkflowError);
      expect(error, String(call)).toMatchObject({ code, message: expect.stringMatching(message) });
    }
    expect(await api.workflows()).toMatchObject([{ version: 1, counts: { started: 1 } }]);
  });
});
