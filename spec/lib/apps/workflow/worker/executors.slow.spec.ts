// Each local executor, under a real service. The subprocesses run what is built in dist/.
import { existsSync, readFileSync, writeFileSync } from 'node:fs';
import { join } from 'node:path';
import { createWorkflowService } from 'rx-sluice/workflow';
import { describe, expect, onTestFinished, test, vi } from 'vitest';
import { silentLog } from '../../../../../lib/base/log.js';
import { project } from '../../../../support/jobs.js';
import { tempDir } from '../../../../support/temp-dir.js';
import { ACTORS } from './rig.js';

const eventually = (check) => vi.waitFor(check, { timeout: 200_000, interval: 10 });

/** Starts a workflow that gives the vertex `work` one job for each of `inputs`. */
async function begin(work, inputs, options = {}) {
  const database = join(tempDir(), 'flows.db');
  const service = await createWorkflowService({ actors: ACTORS, database, ...options });
  onTestFinished(() => service.close());
  await service.register({
    name: 'flow',
    vertices: { spread: { actor: 'spread' }, work },
    triggers: [{ from: 'spread', on: 'item', to: 'work' }],
  });
  const { id } = await service.start('flow', inputs);
  return {
    ...{ service, id, database },
    counts: async () => (await service.status(id)).vertices.work,
    job: async () => (await service.jobs(id, { vertex: 'work' })).items[0],
  };
}

function markers() {
  const dir = tempDir();
  return { began: join(dir, 'began'), ended: join(dir, 'ended') };
}

describe.each(['in-process', 'subprocess'])('%s', (executor) => {
  test.each([
    ['cpu', { resources: { cpu: '400m' } }, { resources: { cpu: 1 } }],
    ['memory', { resources: { memory: '512Mi' } }, { resources: { memory: '1Gi' } }],
    ['gpu', { resources: { gpu: 2 } }, { resources: { gpu: 5 } }],
    ['the vertex’s cap', { concurrency: 2 }, {}],
    ['the worker’s slots', {}, { concurrency: 2 }],
  ])('%s admits two jobs of three', async (_what, vertex, options) => {
    const gate = join(tempDir(), 'gate');
    const work = { actor: 'waitForFile', executor, ...vertex };
    const { service, id, counts } = await begin(work, [gate, gate, gate], options);
    await eventually(async () => expect((await counts()).running).toBeGreaterThan(0));
    expect(await counts()).toMatchObject({ running: 2, queued: 1 });
    writeFileSync(gate, '');
    expect((await service.wait(id)).vertices.work.succeeded).toBe(3);
  });

  test('a failed attempt is retried', async () => {
    const work = { actor: 'failUntil', executor, retry: { attempts: 2, delayMs: 1 } };
    const { service, id } = await begin(work, [2]);
    expect((await service.wait(id)).status).toBe('succeeded');
    expect(await service.results(id, 'work')).toEqual([2]);
  });

  test('an actor that ignores its signal times out, in each attempt', async () => {
    const work = { actor: 'hang', executor, timeoutMs: 30, retry: { attempts: 2, delayMs: 1 } };
    const { service, id, job } = await begin(work, [null], { graceMs: 10 });
    expect((await service.wait(id)).status).toBe('failed');
    const error = 'The attempt took over its timeoutMs of 30 ms.';
    expect(await job()).toMatchObject({ attempts: 2, error });
  });

  test('a fan-out past the limit is not retried', async () => {
    const work = { actor: 'fanOut', executor, retry: { attempts: 3, delayMs: 1 } };
    const { service, id, job } = await begin(work, [6], { maxFanOut: 5 });
    expect((await service.wait(id)).error).toContain('more events than maxFanOut, which is 5.');
    expect((await job()).attempts).toBe(1);
  });

  test('cancel stops the running job, starts no other, and frees its resources', async () => {
    const [first, second, third] = [markers(), markers(), markers()];
    const work = { actor: 'waitForSignal', executor, resources: { gpu: 1 } };
    const { service, id } = await begin(work, [first, second], { resources: { gpu: 1 } });
    await eventually(() => expect(existsSync(first.began)).toBe(true));
    expect((await service.cancel(id)).vertices.work.cancelled).toBe(2);
    await service.start('flow', [third]);
    await eventually(() => expect(existsSync(third.began)).toBe(true));
    expect(readFileSync(first.ended, 'utf8')).toBe('AbortError');
    expect(existsSync(second.began)).toBe(false);
  });

  test('a job that close() gave back runs again, though it has no retries', async () => {
    const gate = join(tempDir(), 'gate');
    const { service, id, database, counts } = await begin({ actor: 'waitForFile', executor }, [
      gate,
    ]);
    await eventually(async () => expect((await counts()).running).toBe(1));
    await service.close();
    writeFileSync(gate, '');
    const next = await createWorkflowService({ actors: ACTORS, database });
    onTestFinished(() => next.close());
    expect((await next.wait(id)).status).toBe('succeeded');
  });

  test('a job file is a vertex', async () => {
    const jobsDir = project({
      'jobs/copy.dy.yaml': {
        input: { uses: 'files.read_csv', with: { file: '${input:}' } },
        steps: [{ uses: 'files.write_csv', with: { file: 'copy-of-${input:}' } }],
      },
      'data/a.csv': 'n\n1\n2\n',
    });
    const { service, id } = await begin({ job: 'copy', executor }, ['a.csv'], { jobsDir });
    await service.wait(id);
    expect(await service.results(id, 'work')).toMatchObject([{ read: 2 }]);
    expect(existsSync(join(jobsDir, 'data/copy-of-a.csv'))).toBe(true);
  });
});

describe("a job's log", () => {
  async function linesOf(work, input, options) {
    const { service, id, job } = await begin(work, [input], options);
    await service.wait(id);
    const ended = await service.job((await job()).id);
    const [{ lines }] = await service.logs(ended.id);
    return { ...ended, lines: lines.map(({ level, message }) => `${level} ${message}`).sort() };
  }
  const PRINTED = ['stderr On stderr', 'stdout On stdout'];

  test.each([
    ['in-process', []],
    ['subprocess', PRINTED],
  ])("%s, has what it logged, which the worker's log gets too", async (executor, printed) => {
    const log = { ...silentLog, info: vi.fn() };
    const { error, lines } = await linesOf({ actor: 'chat', executor }, null, { log });
    expect([error, lines]).toEqual(['No rows', ['info Reading the rows', ...printed]]);
    expect(log.info).toHaveBeenCalledWith('Reading the rows');
  });

  test('outlives a subprocess that exits', async () => {
    const { error, lines } = await linesOf({ actor: 'chat', executor: 'subprocess' }, 'exit');
    expect(error).toContain('exit code 7');
    expect(lines).toEqual(expect.arrayContaining(PRINTED));
  });

  test('does not wait for a detached program that shares the output', async () => {
    const { status, result } = await linesOf({ actor: 'chat', executor: 'subprocess' }, 'detach');
    process.kill(result);
    expect(status).toBe('succeeded');
  });

  test("has a job file's lines", async () => {
    const input = { uses: 'files.read_jsonl', with: { file: 'in' } };
    const steps = [{ uses: 'files.write_jsonl', with: { file: 'out' } }];
    const jobsDir = project({ 'jobs/a.dy.yaml': { input, steps }, 'data/in': '{"n":1}\noops\n' });
    const { lines } = await linesOf({ job: 'a' }, null, { jobsDir, log: silentLog });
    expect(lines).toContainEqual(expect.stringMatching(/^warn .*line 2/));
  });
});
