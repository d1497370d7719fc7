import { once } from 'node:events';
import { setImmediate as nextTurn } from 'node:timers/promises';
import fc from 'fast-check';
import { openSqlite } from 'rx-sluice/sql';
import { createWorkflowService, createWorkflowWorker } from 'rx-sluice/workflow';
import { expect, vi } from 'vitest';
import { behaviourOf, cases, VERTICES } from './cases.js';
import { jobsOf } from './model.js';
import { restartable } from './restartable.js';
import { unrulyBroker } from './unruly-broker.js';

export const INPUT = { flag: true };
const [LEAST_JOBS, MOST_JOBS] = [8, 150];
const GIVE_UP_MS = 60_000;

const keysOf = (jobs) => new Set(jobs.map(({ key }) => key));

export const modelled = cases.filter((given) => {
  const jobs = jobsOf(given, INPUT);
  if (jobs.length < LEAST_JOBS || jobs.length > MOST_JOBS) return false;
  // A repair goes by a job's input, so it must not reach a twin whose failure is handled.
  const fatal = keysOf(jobs.filter(({ isFatal }) => isFatal));
  return !jobs.some((job) => fatal.has(job.key) && !job.isFatal);
});

/** Actors that behave as generated, and note what the engine should never make them do. */
function cast(given, onAttempt = () => undefined) {
  const [failed, repaired, begun] = [new Set(), new Set(), new Set()];
  const [running, calls] = [new Map(), new Map()];
  const breaches = [];
  const add = (counts, key, step) => counts.set(key, (counts.get(key) ?? 0) + step).get(key);

  async function act(vertex, input, { emit, signal, jobId, attempt }) {
    const { key, events, result, isDoomed, stumbles, hangs, turns } = behaviourOf(
      given,
      vertex,
      input,
    );
    const id = `attempt ${attempt} of job ${jobId}`;
    if (begun.has(id)) breaches.push(`${id} ran twice`);
    onAttempt(begun.add(id).size);
    const isBroken = isDoomed && !repaired.has(key);
    const fails = add(calls, jobId, 1) <= stumbles || isBroken;
    if (isBroken) failed.add(key);
    if (add(running, vertex, 1) > given.definition.vertices[vertex].concurrency) {
      breaches.push(`${vertex} passed its cap`);
    }
    try {
      for (const { type, payload } of events) await emit(type, fails ? { flag: true } : payload);
      for (let turn = 0; turn < turns; turn++) await nextTurn();
      if (fails && hangs)
        return signal.aborted ? 'late' : await once(signal, 'abort').then(() => 'late');
      if (fails) throw new Error(key);
      return result;
    } finally {
      add(running, vertex, -1);
    }
  }

  const actors = Object.fromEntries(VERTICES.map((name) => [name, act.bind(null, name)]));
  return { actors, failed, repaired, breaches };
}

async function expectAgreement(given, service, { failed, repaired, breaches }) {
  const jobs = jobsOf(given, INPUT);
  const fatal = keysOf(jobs.filter(({ isFatal }) => isFatal));
  await service.register(given.definition);
  const { id } = await service.start('generated', INPUT);
  const ended = () => service.wait(id, { signal: AbortSignal.timeout(GIVE_UP_MS) });

  let instance = await ended();
  expect(instance.status, instance.error).toBe(fatal.size > 0 ? 'failed' : 'succeeded');
  while (instance.status === 'failed') {
    for (const counts of Object.values(instance.vertices)) {
      expect(counts).toMatchObject({ waiting: 0, queued: 0, running: 0 });
    }
    const culprits = [...failed].filter((key) => fatal.has(key) && !repaired.has(key));
    expect(
      culprits.filter((key) => instance.error.includes(key)),
      instance.error,
    ).toHaveLength(1);
    for (const key of culprits) repaired.add(key);
    await service.retry(id);
    instance = await ended();
  }

  expect(instance.status).toBe('succeeded');
  for (const vertex of Object.keys(given.definition.vertices)) {
    const having = (status) => jobs.filter((job) => job.vertex === vertex && job.status === status);
    expect(await service.results(id, vertex), vertex).toEqual(
      having('succeeded').map(({ result }) => result),
    );
    expect(instance.vertices[vertex], vertex).toEqual({
      ...{ waiting: 0, queued: 0, running: 0, cancelled: 0 },
      ...{ succeeded: having('succeeded').length, failed: having('failed').length },
    });
  }
  expect(breaches).toEqual([]);
}

/** Beside the instance that must agree runs another, which is cancelled when `due` resolves. */
async function expectAgreementBesideCancel(given, [service, other = service], players, due) {
  await service.register(given.definition);
  const { id } = await other.start('generated', INPUT);
  const agreed = expectAgreement(given, service, players);
  await Promise.race([due, agreed]);
  const cancel = other.cancel(id).catch(({ code }) => void expect(code).toBe('conflict'));
  const [answer] = await Promise.all([cancel, agreed]);
  const isIdle = async () => (await service.workers()).every(({ running }) => running === 0);
  await vi.waitUntil(isIdle, GIVE_UP_MS);

  const instance = await service.status(id);
  if (answer) expect(instance).toEqual({ ...answer, status: 'cancelled' });
  const [last] = (await service.audit({ instanceId: id, newestFirst: true })).items;
  expect(last.action).toBe(`instance.${instance.status}`);
  const jobs = jobsOf(given, INPUT);
  for (const [vertex, counts] of Object.entries(instance.vertices)) {
    expect(counts).toMatchObject({ waiting: 0, queued: 0, running: 0 });
    const possible = jobs.filter((job) => job.vertex === vertex).map(({ result }) => result);
    expect(possible).toEqual(expect.arrayContaining(await service.results(id, vertex)));
  }
}

export async function agreesThroughRestarts(given) {
  const database = openSqlite(':memory:');
  const players = cast(given, (count) => {
    if (count < 60 && (count + given.seed) % 11 === 0) service.restartSoon();
  });
  const { actors } = players;
  const service = await restartable(() =>
    createWorkflowService({ database, actors, concurrency: 4 }),
  );
  await expectAgreement(given, service, players).finally(async () => {
    await service.close();
    await database.destroy();
  });
}

export async function agreesInProcess(given) {
  const players = cast(given);
  const { actors } = players;
  const service = await createWorkflowService({ database: ':memory:', actors, concurrency: 8 });
  await expectAgreement(given, service, players).finally(() => service.close());
}

/** A service for each of `databases`, and three workers, of which one leaves on the way. */
export async function agreesOverBroker(given, databases) {
  const broker = unrulyBroker(given.seed);
  let cancelNow;
  const due = new Promise((resolve) => (cancelNow = resolve));
  const players = cast(given, (count) => {
    if (count === 2 + (given.seed % 10)) void workers[0].close();
    if (count === 1 + (given.seed % 17)) cancelNow();
  });
  const { actors } = players;
  const services = await Promise.all(
    databases.map((database) => createWorkflowService({ database, broker })),
  );
  const workers = await Promise.all(
    [3, 1, 4].map((concurrency) => createWorkflowWorker({ broker, actors, concurrency })),
  );
  await expectAgreementBesideCancel(given, services, players, due).finally(async () => {
    await Promise.all(workers.map((worker) => worker.close()));
    await Promise.all(services.map((service) => service.close()));
  });
}

/** A case runs a whole service, so each property takes only a share of the usual runs. */
export const forCases = (share, agrees) =>
  fc.assert(fc.asyncProperty(modelled, agrees), {
    numRuns: Math.ceil(share * fc.readConfigureGlobal().numRuns),
  });
