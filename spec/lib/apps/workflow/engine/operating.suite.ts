// What an operator asks of a service: to find things, to say why, and to prune.
import { expect, it } from 'vitest';
import { actionsOf, begin, echo, fanOut, finish, heldActor, OFFER, reportOn } from './support.js';
import { scriptedBroker, serviceOn, single, split, success, until } from './support.js';

const HOUR_MS = 3_600_000;

const tailOf = (total, message) => ({
  total,
  lines: [{ at: '2026-01-01T00:00:00.000Z', level: 'info', message }],
});

function failOnBad(item, { log, attempt }) {
  log.info(`Try ${attempt}`);
  if (item === 'bad') throw new Error('No good');
}

export function operatingSuite(newDatabase) {
  const open = async (work, options) =>
    serviceOn(await newDatabase(), { actors: { split, echo, work }, ...options });
  const jobOf = async (service, id) => (await service.jobs(id, { vertex: 'work' })).items[0];

  async function withBroker(options) {
    const broker = scriptedBroker();
    return { broker, service: await serviceOn(await newDatabase(), { broker, ...options }) };
  }

  it('finds an instance by the start of its id, and who retried it', async () => {
    const service = await open(failOnBad);
    const { id } = await finish(service, fanOut(), [1, 2, 'bad']);
    const short = id.slice(0, 8);
    expect((await service.as('ada').retry(short)).id).toBe(id);
    expect(await service.wait(short)).toEqual(await service.status(id));
    expect(await service.jobs(short)).toEqual(await service.jobs(id));
    const { items } = await service.audit({ instanceId: short, withoutJobs: true });
    expect(items.map(({ action, by }) => `${action} ${by}`)).toEqual([
      ...['instance.started service', 'instance.failed service'],
      ...['instance.retried ada', 'instance.failed service'],
    ]);
    const other = `${id[0] === '0' ? 1 : 0}${short.slice(1)}`;
    await expect(service.status(other)).rejects.toThrow(`There is no instance '${other}'.`);
  });

  it('says why a job is queued, and which cancelled ones have not stopped', async () => {
    const { service, broker } = await withBroker();
    const reasonOf = async (id) => (await service.holdups(id)).map(({ reason }) => reason).join();
    const first = await begin(service, single({ concurrency: 2 }));
    expect(await reasonOf(first)).toBe('there is no worker');
    await broker.alive('w', { offer: { ...OFFER, actors: [] } });
    expect(await reasonOf(first)).toBe("no worker can run it, since each has no actor 'work'");
    await broker.alive('w', { isClosing: true });
    expect(await reasonOf(first)).toBe('the workers that can run it are draining');
    await broker.alive('w', { offer: { ...OFFER, concurrency: 1 } });
    const { id: second } = await service.start('one');
    expect(await reasonOf(second)).toBe('the workers that can run it are full');
    await broker.alive('w');
    const { id: third } = await service.start('one');
    expect(await reasonOf(third)).toBe("the vertex's concurrency of 2 is met");

    await service.cancel(first);
    expect(await service.holdups(first)).toMatchObject([{ status: 'stopping', jobs: 1 }]);
    expect(await service.prune({ olderThanMs: 0 })).toEqual({ instances: 0 });
    await broker.send(reportOn(await broker.order(0), 0, [], { status: 'stopped' }));
    expect(await service.holdups(first)).toEqual([]);
  });

  it('tells when a retry is due, and gives no duration to a job cancelled before it', async () => {
    const service = await open(failOnBad);
    const retry = { attempts: 2, delayMs: HOUR_MS, maxDelayMs: HOUR_MS };
    const id = await begin(service, single({ retry }), 'bad');
    await until(async () => expect(await actionsOf(service, {})).toContain('job.retrying'));
    const { retryAt } = await service.job((await jobOf(service, id)).id);
    const reason = `a retry's delay lasts until ${retryAt}`;
    expect(await service.holdups(id)).toEqual([
      { vertex: 'work', status: 'queued', jobs: 1, reason },
    ]);
    await service.cancel(id);
    expect(await jobOf(service, id)).toMatchObject({ attempts: 1, startedAt: null });
  });

  it('marks a worker that drains, and one that is silent', async () => {
    const { service, broker } = await withBroker();
    const statuses = async () => (await service.workers()).map(({ status }) => status);
    await Promise.all([broker.alive('a'), broker.alive('b', { isClosing: true })]);
    expect(await statuses()).toEqual(['alive', 'draining']);
    for (let beat = 0; beat < 4; beat++) await broker.send({ kind: 'tick', beatMs: 2000 });
    expect(await statuses()).toEqual(['silent', 'silent']);
    await broker.alive('a');
    expect(await statuses()).toEqual(['alive', 'silent']);
  });

  it("keeps the logs of a job's last three attempts", async () => {
    const service = await open(failOnBad);
    const { id } = await finish(service, single({ retry: { attempts: 5, delayMs: 1 } }), 'bad');
    expect(await service.logs((await jobOf(service, id)).id)).toMatchObject(
      [3, 4, 5].map((attempt) => ({ attempt, dropped: 0, lines: [{ message: `Try ${attempt}` }] })),
    );
    await expect(service.logs(`${id}-999`)).rejects.toMatchObject({ code: 'not-found' });
  });

  it('keeps the latest of the logs that come late, twice or out of order', async () => {
    const { service, broker } = await withBroker();
    await broker.alive('w');
    await begin(service, single());
    const order = await broker.order(0);
    const logged = (total, message) => ({ ...reportOn(order, 0, []), log: tailOf(total, message) });
    await broker.send(logged(2, 'second'), logged(1, 'first'), logged(2, 'second'));
    expect(await service.logs(order.jobId)).toMatchObject([{ lines: [{ message: 'second' }] }]);
    await broker.send(reportOn(order, 0, [], success()));
    await broker.send(logged(9, 'last'), { ...logged(1, 'of no attempt'), attempt: 2 });
    await broker.send(logged(3, 'third'));
    expect(await service.logs(order.jobId)).toEqual([
      { attempt: 1, dropped: 8, lines: tailOf(9, 'last').lines },
    ]);
  });

  it('prunes only what is asked for, and goes on counting what was started', async () => {
    const held = heldActor();
    const service = await open((item, context) =>
      (item === 'held' ? held : failOnBad)(item, context),
    );
    const good = await finish(service, fanOut(), [1, 2]);
    const bad = await finish(service, fanOut(), ['bad']);
    const other = await finish(service, single(), 1);
    const running = await begin(service, fanOut(), ['held']);
    await held.called(1);
    const prune = async (options) =>
      (await service.as('ada').prune({ olderThanMs: 0, ...options })).instances;
    const left = async () => (await service.instances()).items.map(({ id }) => id);

    expect(await prune({ olderThanMs: HOUR_MS })).toBe(0);
    expect(await prune({ dryRun: true })).toBe(3);
    await expect(service.prune({})).rejects.toThrow(/olderThanMs/);
    await expect(prune({ status: 'running' })).rejects.toMatchObject({ code: 'invalid' });
    await expect(prune({ workflow: 'fna' })).rejects.toMatchObject({ code: 'not-found' });
    expect(await prune({ workflow: 'fan', status: 'succeeded' })).toBe(1);
    expect(await left()).toEqual([running, other.id, bad.id]);
    expect(await actionsOf(service, { instanceId: good.id })).toEqual([]);
    await expect(service.status(good.id)).rejects.toMatchObject({ code: 'not-found' });
    expect(await prune({ limit: 1 })).toBe(1);
    expect(await prune()).toBe(1);
    expect((await service.audit({ newestFirst: true })).items[0]).toMatchObject({
      action: 'instance.pruned',
      by: 'ada',
    });
    const counts = { started: 3, running: 1, succeeded: 0, failed: 0, cancelled: 0 };
    expect((await service.workflows())[0].counts).toEqual(counts);
    held.calls[0].resolve('kept');
    await service.wait(running);
    expect(await service.results(running, 'sum')).toEqual([{ work: ['kept'] }]);
  });
}
