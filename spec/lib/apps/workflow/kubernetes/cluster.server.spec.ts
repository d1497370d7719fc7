// One file, so that one control plane serves every test. Each has a namespace of its own.
import { readFileSync, writeFileSync } from 'node:fs';
import { createWorkflowService } from 'rx-sluice/workflow';
import { afterAll, beforeAll, describe, expect, test } from 'vitest';
import { startControlPlane } from '../../../../support/servers/control-plane.js';
import { startKubelet } from '../../../../support/servers/kubelet.js';
import { ACTORS, IMAGE, rigOn, until } from './rig.js';

let plane, kubelet;
const rigFor = (context, verbs = undefined) => rigOn({ plane, kubelet }, context, verbs);
const inContainer = (change) => ({
  adjustJob: (job) => void Object.assign(job.spec.template.spec.containers[0], change),
});

beforeAll(async () => {
  plane = await startControlPlane();
  kubelet = await startKubelet(plane, { [IMAGE]: { SLUICE_WORKFLOW_ACTORS: ACTORS } });
});

afterAll(async () => {
  await kubelet?.stop();
  await plane?.stop();
});

describe.concurrent('on a control plane, with the role in the docs', () => {
  // It waits the longest, so it begins first.
  test('a quota is waited out', async (t) => {
    const rig = await rigFor(t);
    const [quotas, hard] = [`${rig.corePath}/resourcequotas`, { 'count/jobs.batch': '0' }];
    await plane.api('POST', quotas, { metadata: { name: 'none' }, spec: { hard } });
    await plane.api('PATCH', `${quotas}/none/status`, { status: { hard, used: hard } });
    let tries = 0;
    const { begin, ended } = await rig.serve({ adjustJob: () => void tries++ });
    const id = await begin({ actor: 'square' }, 3);
    await until(() => tries > 4);
    expect(await rig.jobs()).toEqual([]);

    await plane.api('DELETE', `${quotas}/none`);
    expect(await ended(id)).toMatchObject({ status: 'succeeded', attempts: 1 });
  });

  test('a finished Job gives up its place in a quota, and its job keeps the log', async (t) => {
    const rig = await rigFor(t);
    const { service, begin, ended } = await rig.serve();
    const [quotas, hard] = [`${rig.corePath}/resourcequotas`, { 'count/jobs.batch': '1' }];
    await plane.api('POST', quotas, { metadata: { name: 'one' }, spec: { hard } });
    // The quota's controller, which would count the Jobs, does not run here.
    const countAs = (count) =>
      plane.api('PATCH', `${quotas}/one/status`, {
        status: { hard, used: { 'count/jobs.batch': count } },
      });
    await countAs('0');
    const first = await ended(await begin({ actor: 'chat' }));
    await countAs('1');
    const second = await begin({ actor: 'square' }, 3);
    await until(async () => (await rig.jobs()).length === 0);
    await countAs('0');

    expect(await ended(second)).toMatchObject({ status: 'succeeded', attempts: 1 });
    const [{ lines }] = await service.logs(first.id);
    expect(lines).toMatchObject([
      { level: 'warn', message: 'Few rows' },
      { level: 'stderr', message: 'The key is ***' },
    ]);
  });

  test('an attempt fails if its pod is refused, and its Job is deleted', async (t) => {
    const rig = await rigFor(t);
    const labels = { 'pod-security.kubernetes.io/enforce': 'restricted' };
    await plane.api('PATCH', rig.corePath, { metadata: { labels } });
    const { begin, ended } = await rig.serve();
    const { error } = await ended(await begin({ actor: 'square' }, 3));
    expect(error).toMatch(/refused its pod.*violates PodSecurity/);
    await until(async () => (await rig.jobs()).length === 0);
  });

  test('two services run a fan-out and its join, with one container for each job', async (t) => {
    const rig = await rigFor(t);
    const [{ service }] = [await rig.serve(), await rig.serve()];
    await service.register({
      name: 'Größen_2.',
      vertices: {
        split: { actor: 'split', image: IMAGE },
        Квадрат: { actor: 'square', image: IMAGE },
        gather: { actor: 'gather', image: IMAGE },
      },
      triggers: [
        { from: 'split', on: 'number', to: 'Квадрат' },
        { from: 'Квадрат', on: 'succeeded', to: 'gather', join: 'split' },
      ],
    });
    const { id } = await service.start('Größen_2.', [3, 1, 2]);

    expect(await service.wait(id)).toMatchObject({ status: 'succeeded' });
    expect(await service.results(id, 'gather')).toEqual([{ Квадрат: [9, 1, 4] }]);
    expect(rig.containers()).toHaveLength(5);
  });

  test("a failed attempt's retry is a new Job, and only its events count", async (t) => {
    const rig = await rigFor(t);
    const { service, ended } = await rig.serve();
    await service.register({
      name: 'flaky',
      vertices: {
        first: { actor: 'failOnce', image: IMAGE, retry: { attempts: 2 } },
        next: { actor: 'square', image: IMAGE },
      },
      triggers: [{ from: 'first', on: 'number', to: 'next' }],
    });
    const { id } = await service.start('flaky');

    expect(await ended(id)).toMatchObject({ status: 'succeeded', attempts: 2 });
    expect(await service.results(id, 'next')).toEqual([4]);
    const names = rig.containers().map(({ pod }) => pod.metadata.labels['job-name']);
    expect(names.join()).toMatch(/^(first-\w+)-1,\1-2,next-\w+-1$/);
  });

  test('a job waits for the one GPU, and a cancel deletes Jobs that wait or run', async (t) => {
    const rig = await rigFor(t);
    const { service, begin, ended } = await rig.serve();
    const resources = { cpu: 0.5, memory: '64Mi', gpu: 1 };
    const holder = await begin({ actor: 'hold', resources });
    await rig.seen('began-1');
    const waiter = await begin({ actor: 'square', resources, timeoutMs: 20_000 }, 7);
    const quitter = await begin({ actor: 'square', resources }, 8);
    const isWaiting = ({ status }) => status.conditions?.[0].reason === 'Unschedulable';
    await until(async () => (await rig.pods()).filter(isWaiting).length === 2);
    const { spec } = await rig.jobOf(waiter);

    await service.cancel(quitter);
    await until(async () => (await rig.pods()).length === 2);
    await service.cancel(holder);
    await rig.seen('stopped-1');

    expect(await ended(waiter)).toMatchObject({ status: 'succeeded', result: 49 });
    await until(async () => !(await rig.jobOf(holder)) && !(await rig.jobOf(quitter)));
    expect(spec).toMatchObject({ backoffLimit: 0, ttlSecondsAfterFinished: 3600 });
    expect(spec.template.spec.activeDeadlineSeconds).toBe(320);
    expect(spec.template.spec.containers[0].resources).toEqual({
      requests: { cpu: '500m', memory: '67108864', 'nvidia.com/gpu': '1' },
      limits: { memory: '67108864', 'nvidia.com/gpu': '1' },
    });
    expect(rig.containers()).toHaveLength(2);
  });

  test('a cancel ends a container that does not listen to the service', async (t) => {
    const rig = await rigFor(t);
    const deaf = inContainer({ command: ['node', '-e', 'setInterval(() => {}, 1000)'] });
    const { service, begin } = await rig.serve(deaf);
    const id = await begin({ actor: 'hold' });
    await until(() => rig.containers().length === 1);
    await service.cancel(id);

    await rig.containers()[0].closed;
    expect(await rig.jobs()).toEqual([]);
  });

  test('a restarted service adopts a Job, and takes the report that waited for it', async (t) => {
    const rig = await rigFor(t);
    const before = await rig.serve();
    const id = await before.begin({ actor: 'hold' });
    await rig.seen('began-1');
    await before.close();
    rig.release();
    await until(() => rig.containers()[0].log.includes('Trying again'));

    const { ended } = await rig.serve({ port: before.port });
    expect(await ended(id)).toMatchObject({ status: 'succeeded', attempts: 1, result: 1 });
    expect(rig.containers()).toHaveLength(1);
  });

  test.for([
    [
      'a deleted Job',
      (rig, { metadata }) => {
        const path = `${rig.jobsPath}/${metadata.labels['job-name']}`;
        return plane.api('DELETE', path, { propagationPolicy: 'Background' });
      },
    ],
    [
      'a deleted pod',
      (rig, { metadata }) => plane.api('DELETE', `${rig.corePath}/pods/${metadata.name}`),
    ],
    [
      'an eviction',
      (rig, { metadata: { name } }) => {
        const eviction = { apiVersion: 'policy/v1', kind: 'Eviction', metadata: { name } };
        return plane.api('POST', `${rig.corePath}/pods/${name}/eviction`, eviction);
      },
    ],
  ])('after %s the job runs again, though it has no retry', async ([, disrupt], t) => {
    const rig = await rigFor(t);
    const { begin, ended } = await rig.serve();
    const id = await begin({ actor: 'hold' });
    await rig.seen('began-1');
    await disrupt(rig, (await rig.pods())[0]);
    await rig.seen('stopped-1');
    rig.release();

    expect(await ended(id)).toMatchObject({ status: 'succeeded', result: 2 });
  });

  test('adjustJob sets the command, the environment and the account', async (t) => {
    const rig = await rigFor(t);
    const { begin, ended } = await rig.serve({
      adjustJob({ spec: { template } }, { vertex, attempt }) {
        const [container] = template.spec.containers;
        container.command.push('--actors', ACTORS);
        container.env.push({ name: 'SLUICE_WORKFLOW_ACTORS', value: 'nowhere.js' });
        container.env.push({ name: 'WHO', value: `${vertex} ${attempt}` });
        template.spec.serviceAccountName = 'actors';
      },
    });

    expect(await ended(await begin({ actor: 'readEnv' }, 'WHO'))).toMatchObject({
      result: 'only 1',
    });
    expect(rig.containers()[0].pod.spec.serviceAccountName).toBe('actors');
  });

  test.for([
    ['is killed', { actor: 'die' }, {}, /exited with code 137: OOMKilled/],
    ['passes its timeout', { timeoutMs: 50 }, {}, /timeoutMs of 50 ms/],
    ['has no image', { image: 'example.test/none' }, {}, /example.test\/none .*ImagePullBackOff/],
    ['never reports', {}, inContainer({ command: ['node', '-e', ''] }), /without a report/],
    ['cannot load its actors', {}, inContainer({ args: ['--actors', 'no.js'] }), /code 1.*no\.js/s],
    ['is invalid', {}, inContainer({ name: 'No Name' }), /refused its Job.*No Name/],
    [
      'has a misspelt field',
      {},
      inContainer({ workdir: '/' }),
      /refused its Job.*unknown field.*workdir/,
    ],
    ['is adjusted late', {}, { adjustJob: async () => {} }, /cannot be async/],
    ['has a wrong URL', {}, { serviceUrl: () => 'flows:8080' }, /serviceUrl takes an http/],
    [
      "passes its Job's deadline",
      {},
      { adjustJob: (job) => ({ ...job, spec: { ...job.spec, activeDeadlineSeconds: 1 } }) },
      /DeadlineExceeded/,
    ],
  ])('an attempt that %s fails with the reason', async ([, vertex, options, reason], t) => {
    const { begin, ended } = await (await rigFor(t)).serve(options);
    const job = await ended(await begin({ actor: 'hold', ...vertex }));
    expect(job).toMatchObject({
      status: 'failed',
      attempts: 1,
      error: expect.stringMatching(reason),
    });
  });

  test('an attempt fails if its Job is forbidden', async (t) => {
    const { begin, ended } = await (await rigFor(t, ['list', 'watch'])).serve();
    const { error } = await ended(await begin({ actor: 'hold' }));
    expect(error).toMatch(/refused its Job.*cannot create resource "jobs"/);
  });

  test('a service that the cluster refuses does not start', async (t) => {
    const { serve, dir } = await rigFor(t);
    await expect(serve({ namespace: 'default' })).rejects.toThrow(/cannot list resource/);
    const kubernetes = { kubeconfig: plane.kubeconfigFor('wrong'), serviceUrl: 'http://127.0.0.1' };
    await expect(
      createWorkflowService({ database: `${dir}/other.db`, kubernetes }),
    ).rejects.toThrow('the cluster refused the service: Unauthorized');
  });
});

test.for([
  ['does not trust the server', '', /self.signed certificate/],
  ['cannot read its authority', 'certificate-authority: none', /ENOENT/],
] as const)('a service that %s does not start', async ([, authority, reason]) => {
  const kubeconfig = plane.kubeconfigFor('any');
  const config = readFileSync(kubeconfig, 'utf8');
  writeFileSync(kubeconfig, config.replace('certificate-authority: cert', authority));
  const kubernetes = { kubeconfig, serviceUrl: 'http://127.0.0.1' };
  await expect(createWorkflowService({ database: ':memory:', kubernetes })).rejects.toThrow(reason);
});

test('while the API server is away, attempts end, services start and new Jobs wait', async (t) => {
  const rig = await rigFor(t);
  const before = await rig.serve();
  const running = await before.begin({ actor: 'hold' });
  await rig.seen('began-1');
  let after, waiting;

  await plane.outage(async () => {
    await before.close();
    after = await rig.serve({ port: before.port });
    waiting = await after.begin({ actor: 'square' }, 5);
    rig.release();
    expect(await after.ended(running)).toMatchObject({ status: 'succeeded', attempts: 1 });
  });

  // The Job controller takes its time to come back, so the Job's pod is not awaited.
  await until(() => rig.jobOf(waiting));
  expect((await after.service.jobs(waiting)).items).toMatchObject([{ attempts: 1 }]);
});
