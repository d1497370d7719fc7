import { readFileSync } from 'node:fs';
import fc from 'fast-check';
import { expect, test, vi } from 'vitest';
import { jobNameOf, manifestOf } from '../../../../../lib/apps/workflow/kubernetes/manifest.js';
import { Planner } from '../../../../../lib/apps/workflow/kubernetes/planner.js';
import { verdictOn } from '../../../../../lib/apps/workflow/kubernetes/verdict.js';
import { orderOf, workOf } from './work.js';

const NAME = jobNameOf('owner', orderOf());
const SETTINGS = { ownerId: 'owner', serviceUrl: 'http://flows/', key: 'key' };

const jobWith = (type) => ({ status: { conditions: [{ type, status: 'True' }] } });
const podIn = (state, status = {}) => ({
  metadata: { labels: { 'rx-sluice/attempt': NAME } },
  spec: { nodeName: 'node' },
  status: { containerStatuses: [{ image: 'image', state }], ...status },
});
const kindsOf = async (planner, job = undefined, ...pods) =>
  (await planner.plan(new Map(job && [[NAME, job]]), pods)).map(({ kind }) => kind);

test('any names give a valid Job, and each attempt a name of its own', () => {
  const word = fc.oneof(fc.string({ unit: 'binary' }), fc.string({ size: 'large' }));
  const attempt = fc.integer({ min: 1, max: 999_999_999 });
  const names = fc.record({ workflow: word, vertex: word, instanceId: word, jobId: word, attempt });
  fc.assert(
    fc.property(names, (given) => {
      const order = orderOf(given);
      const { name, labels } = manifestOf(order, SETTINGS).metadata;
      for (const value of [name, ...Object.values(labels)]) {
        expect(value).toMatch(/^[a-z\d]([a-z\d-]{0,61}[a-z\d])?$/);
      }
      const others = [
        jobNameOf('another', order),
        jobNameOf('owner', { ...order, jobId: `${order.jobId}.` }),
        jobNameOf('owner', { ...order, attempt: order.attempt + 1 }),
      ];
      expect(others).not.toContain(name);
    }),
  );
});

test('adjustJob cannot hide a Job, or make it run twice', () => {
  const adjustJob = (job) => {
    job.metadata = { name: 'mine', labels: { team: 'maps' } };
    job.spec.backoffLimit = 6;
    job.spec.template.spec.restartPolicy = 'OnFailure';
  };
  expect(manifestOf(orderOf(), { ...SETTINGS, adjustJob })).toMatchObject({
    metadata: { name: NAME, labels: { team: 'maps', 'rx-sluice/owner': expect.any(String) } },
    spec: { backoffLimit: 0, template: { spec: { restartPolicy: 'Never' } } },
  });
});

test('a Job is made once, and looked into if it goes missing', async () => {
  const planner = new Planner(workOf(orderOf()));
  expect(await kindsOf(planner)).toEqual(['create']);
  expect(await kindsOf(planner, {})).toEqual([]);
  expect(await kindsOf(planner)).toEqual(['inspect']);
});

test('a Job that another service makes during a pass is not deleted', async () => {
  const jobs = new Map();
  const running = async () => {
    jobs.set(NAME, {});
    return [];
  };
  expect(await new Planner({ ownerId: 'owner', running }).plan(jobs, [])).toEqual([]);
});

test('a Job that outlives its attempt has 5 s to end, and then stays for its log', async () => {
  vi.useFakeTimers();
  const planner = new Planner(workOf());
  const exited = (exitCode) => podIn({ terminated: { exitCode } });
  expect(await kindsOf(planner, {}, podIn({ running: {} }))).toEqual([]);
  expect(await kindsOf(planner, {}, { ...podIn({}), spec: {} })).toEqual(['delete']);
  vi.advanceTimersByTime(5000);
  expect(await kindsOf(planner, {}, podIn({ running: {} }))).toEqual(['delete']);
  expect(await kindsOf(planner, {}, podIn({}, { phase: 'Succeeded' }))).toEqual([]);
  expect(await kindsOf(planner, jobWith('Complete'), exited(0))).toEqual([]);
  expect(await kindsOf(planner, jobWith('Failed'), exited(1))).toEqual([]);
  expect(await kindsOf(planner, jobWith('Failed'), exited(3))).toEqual(['delete']);
});

test.each([
  ['ImagePullBackOff', 59_999, undefined],
  ['ImagePullBackOff', 60_000, 'failed'],
  ['CreateContainerConfigError', 60_000, 'failed'],
  ['InvalidImageName', 0, 'failed'],
  ['ContainerCreating', 3_600_000, undefined],
])('a container in %s after %i ms has the verdict %s', (reason, now, status) => {
  const pod = podIn({ waiting: { reason } }, { startTime: new Date(0).toISOString() });
  expect(verdictOn({}, [pod], now, [], 0)?.status).toBe(status);
});

test('a pull that breaks after 61 s gets time for another, unless the image is missing', async () => {
  vi.useFakeTimers({ now: 61_000 });
  const pulling = (message) =>
    podIn({ waiting: { reason: 'ErrImagePull', message } }, { startTime: new Date(0) });
  const planner = new Planner(workOf(orderOf()));
  expect(await kindsOf(planner, {}, pulling('unexpected EOF'))).toEqual([]);
  vi.advanceTimersByTime(181_000);
  expect(await kindsOf(planner, {}, pulling('unexpected EOF'))).toEqual([]);
  vi.advanceTimersByTime(1000);
  expect(await kindsOf(planner, {}, pulling('unexpected EOF'))).toEqual(['inspect']);
  expect(verdictOn({}, [pulling('image: not found')], 61_000)?.status).toBe('failed');
});

test.each([
  ['Container actor exceeded its local ephemeral storage limit "1Gi". ', 'failed'],
  ['Pod ephemeral local storage usage exceeds the total limit of containers 1Gi. ', 'failed'],
  ['Usage of EmptyDir volume "scratch" exceeds the limit "1Gi". ', 'failed'],
  [
    'The node was low on resource: ephemeral-storage. Container actor was using 2Gi, which exceeds its request of 0. ',
    'lost',
  ],
])('a pod that was evicted with "%s" is %s', (message, status) => {
  const pod = podIn({ terminated: { exitCode: 137 } }, { reason: 'Evicted', message });
  const error = expect.stringContaining(message.trim());
  expect(verdictOn(jobWith('Failed'), [pod], 0)).toEqual({ status, error });
});

test.each([
  ['count/pods=1, used: count/pods=1', ['delete']],
  ['requests.cpu=1, used: requests.cpu=1', []],
])('when a quota refuses a pod for %s, a finished Job is planned as %j', async (amounts, kinds) => {
  const jobs = new Map([
    [NAME, { metadata: { uid: 'new' } }],
    ['old', jobWith('Complete')],
  ]);
  const message = `pods "a" is forbidden: exceeded quota: all, requested: ${amounts}`;
  const refusal = { message, involvedObject: { uid: 'new' } };
  const actions = await new Planner(workOf(orderOf())).plan(jobs, [], [refusal]);
  expect(actions.map(({ kind }) => kind)).toEqual(kinds);
});

test("the manual's image has a user that runAsNonRoot can check: a number", () => {
  const manual = new URL('../../../../../docs/workflows/kubernetes.md', import.meta.url);
  expect(readFileSync(manual, 'utf8').match(/^USER .*/gm)).toEqual(['USER 1000']);
});

test.each([
  ['Evicted', 'lost'],
  ['OutOfnvidia.com/gpu', 'lost'],
  ['NodeShutdown', 'lost'],
  ['DeadlineExceeded', 'failed'],
])('a pod that its node ended as %s is %s', (reason, status) => {
  const pod = podIn({ terminated: { exitCode: 137 } }, { reason });
  const error = expect.stringContaining(reason);
  expect(verdictOn(jobWith('FailureTarget'), [pod], 0)).toEqual({ status, error });
});

test.each([
  ['pods "a-" is forbidden: error looking up service account n/actors', 3, undefined],
  ['pods "a-" is forbidden: error looking up service account n/actors', 4, 'failed'],
  ['pods "a-b" is forbidden: failed quota: cpu: must specify limits.cpu', 4, 'failed'],
  ['admission webhook "policy" denied the request', 4, 'failed'],
  ['pods "a-b" is forbidden: exceeded quota: pods', 99, undefined],
  ['Internal error occurred: failed calling webhook "policy"', 99, undefined],
])('a pod that got "%s" %i times has the verdict %s', (message, count, status) => {
  const refusals = [{ message, count, metadata: {}, involvedObject: {} }];
  expect(verdictOn({}, [], 0, refusals)?.status).toBe(status);
  expect(verdictOn({}, [podIn({ running: {} })], 0, refusals)).toBeUndefined();
});

test.each([
  ['actor', 1, 59_999, undefined],
  ['actor', 1, 60_000, 'Its container exited with code 1: Error'],
  ['actor', 0, 60_000, expect.stringContaining('without a report')],
  ['proxy', 1, 60_000, undefined],
])('in a pod that runs on, %s ended with %i, %i ms ago', (name, exitCode, now, error) => {
  const terminated = { exitCode, reason: 'Error', finishedAt: new Date(0) };
  const pod = podIn({}, { phase: 'Running', containerStatuses: [{ name, state: { terminated } }] });
  const job = manifestOf(orderOf(), SETTINGS);
  expect(verdictOn(job, [pod], now)).toEqual(error && { status: 'failed', error });
});
