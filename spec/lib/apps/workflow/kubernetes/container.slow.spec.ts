import { silentLog } from '../../../../../lib/base/log.js';
import { execFile } from 'node:child_process';
import { existsSync } from 'node:fs';
import { join } from 'node:path';
import { fileURLToPath } from 'node:url';
import { promisify } from 'node:util';
import { expect, onTestFinished, test, vi } from 'vitest';
import { runContainer } from '../../../../../lib/apps/workflow/container.js';
import { serve as serveHttp } from '../../../../support/http.js';
import { project } from '../../../../support/jobs.js';
import { tempDir } from '../../../../support/temp-dir.js';
import { storedIn } from '../engine/release/stored.js';
import { orderOf, serve, workOf } from './work.js';

const pathOf = (file) => fileURLToPath(new URL(file, import.meta.url));
const SLUICE = pathOf('../../../../../dist/bin/sluice.js');

async function run(work, options = {}) {
  const { url, key } = await serve(work);
  const { signal } = new AbortController();
  return runContainer({
    url,
    key,
    actors: pathOf('actors.js'),
    signal,
    log: silentLog,
    ...options,
  });
}

const hasBegun = (dir) => vi.waitUntil(() => existsSync(join(dir, 'began-1')), 200_000);

test('every event arrives in order, though the service fails some reports', async () => {
  const input = Array.from({ length: 200 }, (_, at) => at);
  const work = workOf(orderOf({ actor: 'split', input }));
  const report = vi.spyOn(work, 'report');
  report.mockRejectedValueOnce(new Error('away')).mockRejectedValueOnce(new Error('away'));
  const warn = vi.fn();

  expect(await run(work, { log: { ...silentLog, warn } })).toEqual({
    status: 'succeeded',
    result: null,
  });
  expect(work.reports.length).toBeGreaterThan(1);
  expect(work.reports.flatMap(({ events }) => events.map(({ payload }) => payload))).toEqual(input);
  expect(warn.mock.calls).toEqual([[expect.stringContaining('answered 500')]]);
});

test('an order of the release f364b75 is run, and its service gets no log', async () => {
  const [order] = JSON.parse(storedIn('sqlite').orders[0].split('\n')[1]);
  const reports = [];
  const { url, close } = await serveHttp(async (request, reply) => {
    const body = Buffer.concat(await request.toArray()).toString();
    if (body) reports.push(JSON.parse(body));
    reply.end(JSON.stringify(request.url.endsWith('/order') ? { version: 1, order } : {}));
  });
  onTestFinished(close);
  expect(await run(workOf(orderOf()), { url })).toMatchObject({ status: 'succeeded' });
  expect(reports.flatMap(({ events }) => events.map(({ payload }) => payload))).toEqual([1.5, 'ü']);
  expect(reports.filter((report) => 'log' in report)).toEqual([]);
});

test("a job file's code 3 is reported as a failure that is not tried again", async () => {
  const input = { uses: 'files.read_jsonl', with: { file: 'in' } };
  const steps = [{ uses: 'files.write_jsonl', with: { file: 'out' } }];
  const jobsDir = project({ 'jobs/a.dy.yaml': { input, steps }, 'data/in': '{"n":1}\noops\n' });
  const work = workOf(orderOf({ job: 'a' }));
  const error = expect.stringContaining('a: 1 record was rejected and kept in');
  expect(await run(work, { jobsDir })).toMatchObject({ status: 'failed', error });
  expect(work.reports.at(-1).outcome).toMatchObject({ error, isFinal: true });
});

test('a signal stops the actor, and leaves the report to the cluster', async () => {
  const [dir, stop] = [tempDir(), new AbortController()];
  const work = workOf(orderOf({ actor: 'hold', input: dir }));
  const end = run(work, { signal: stop.signal });
  await hasBegun(dir);
  stop.abort();

  expect(await end).toEqual({ status: 'stopped' });
  expect(existsSync(join(dir, 'stopped-1'))).toBe(true);
  expect(work.reports).toEqual([]);
});

test('the actor is stopped when its attempt is no longer current', async () => {
  const dir = tempDir();
  const work = workOf(orderOf({ actor: 'hold', input: dir }));
  const end = run(work);
  await hasBegun(dir);
  work.orders.length = 0;

  expect(await end).toEqual({ status: 'dismissed' });
  expect(existsSync(join(dir, 'stopped-1'))).toBe(true);
});

test('an attempt that ended before its container began runs nothing', async () => {
  const work = workOf(orderOf({ actor: 'square' }));
  vi.spyOn(work, 'orderOf').mockResolvedValue(undefined);
  expect(await run(work)).toEqual({ status: 'dismissed' });
  expect(work.reports).toEqual([]);
});

test('a wrong key is not tried again', async () => {
  await expect(run(workOf(orderOf()), { key: 'wrong' })).rejects.toThrow('answered 401');
});

const sluice = (env, ...args) =>
  promisify(execFile)(process.execPath, [SLUICE, 'workflow', 'actor', ...args], { env });

test('the command runs a job file from --jobs-dir', async () => {
  const dir = tempDir();
  await promisify(execFile)(process.execPath, [SLUICE, 'init', join(dir, 'project')]);
  const work = workOf(orderOf({ job: 'sample.hello' }));
  const { url, key } = await serve(work);
  const env = { SLUICE_ATTEMPT_URL: url, SLUICE_ATTEMPT_KEY: key };
  await sluice(env, '--jobs-dir', join(dir, 'project'));
  expect(work.reports).toMatchObject([{ outcome: { status: 'succeeded' } }]);
});

test('the command names the variable that it lacks', async () => {
  const stderr = expect.stringContaining('SLUICE_ATTEMPT_URL');
  await expect(sluice({})).rejects.toMatchObject({ code: 2, stderr });
});
