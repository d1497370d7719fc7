import { once } from 'node:events';
import { createServer } from 'node:net';
import { expect, onTestFinished, test } from 'vitest';
import { project } from '../../../../support/jobs.js';
import { csvJob, launch, sluice } from '../sluice.js';

const ROW = '{"n":"1"}\n';
const withJob = (job, files = {}) =>
  project({ 'data/in.csv': 'n\n1\n', 'jobs/a.dy.yaml': job, ...files });
const withModule = (code, step = {}, rest = {}) =>
  withJob(csvJob([{ uses: 'module', with: { path: 'step.mjs' }, ...step }], rest), {
    'step.mjs': code,
  });

test("it ends in spite of a module's timer, with only data on stdout", async () => {
  const code = 'setInterval(() => {}, 1e3); export default (r) => (console.log("aside"), r);';
  const result = await sluice(withModule(code), 'run a');
  expect(result).toMatchObject({ code: 0, stdout: ROW });
  expect(result.stderr).toMatch(/aside[^]*std.write: 1 in, 1 out[^]*a done: 1 record in/);
});

test.each(['threads', 'processes'])('a step runs in %s, with only data on stdout', async (kind) => {
  const dir = withModule('export default ({ n }) => (console.log(n), { n: n * 2 });', {
    [kind]: 1,
  });
  expect(await sluice(dir, 'run a')).toMatchObject({ code: 0, stdout: '{"n":2}\n' });
});

test('a failure is one line, with a stack only at DEBUG', async () => {
  const code = 'export default () => { throw new Error("x\\nINFO \\x1b[2J"); };';
  const dir = withModule(code, {}, { error_handling: 'abort' });
  const result = await sluice(dir, 'run a --loglevel CRITICAL');
  expect(result.code).toBe(1);
  expect(result.stderr).toMatch(/^\S+ CRITICAL a: module: .*x\\nINFO \\u001b\[2J\n$/);
  expect((await sluice(dir, 'run a --loglevel DEBUG')).stderr).toMatch(/ at .*step\.mjs/);
});

test('the last line of a failed run does not read as success', async () => {
  const dir = withModule('export default () => 5;', {}, { error_handling: 'abort' });
  const stderr = expect.stringMatching(/a: The job failed\. .*rejected.*\n$/);
  expect(await sluice(dir, 'run a')).toMatchObject({ code: 1, stderr });
});

test('a step that can never finish fails the run', async () => {
  const dir = withModule('export default () => new Promise(() => {});');
  const stderr = expect.stringContaining('nothing is left to settle');
  expect(await sluice(dir, 'run a')).toMatchObject({ code: 1, stderr });
});

test('a module that ends the process fails the run', async () => {
  const dir = withModule('export default () => process.exit();');
  const stderr = expect.stringContaining('before the jobs were done');
  expect(await sluice(dir, 'run a')).toMatchObject({ code: 1, stderr });
});

test("one job's failure leaves the others running", async () => {
  const input = { uses: 'files.read_csv', with: { file: 'missing.csv' } };
  const dir = withJob(csvJob(), { 'jobs/b.dy.yaml': csvJob([], { input }) });
  expect(await sluice(dir, 'run b a')).toMatchObject({ code: 1, stdout: ROW });
});

test('rejected records give code 3 and a last line at any level, and a failure outranks them', async () => {
  const input = { uses: 'files.read_csv', with: { file: 'missing.csv' } };
  const files = { 'data/in.csv': 'n\n1\n"2\n', 'jobs/b.dy.yaml': csvJob([], { input }) };
  const dir = withJob(csvJob(), files);
  const stderr = expect.stringMatching(/a: 1 record was rejected and kept in \S+\.jsonl\.\n$/);
  expect(await sluice(dir, 'run a --loglevel CRITICAL')).toEqual({ code: 3, stdout: ROW, stderr });
  expect(await sluice(dir, 'run a b --partitions 2')).toEqual({ code: 1, stdout: ROW, stderr });
});

test('a reader that leaves does not let REPLACE take a part of the input', async () => {
  const options = { table: 't', load_strategy: 'REPLACE', create_table: true };
  const steps = [{ uses: 'std.write' }, { uses: 'relational.write', with: options }];
  const dir = withJob(csvJob([], { steps }), { 'data/in.csv': `n\n${'1\n'.repeat(300_000)}` });
  const { child, ended } = launch(dir, 'run a');
  await once(child.stdout, 'data');
  child.stdout.destroy();
  const stderr = expect.stringMatching(/The table t is as it was.\n$/);
  expect(await ended).toMatchObject({ code: 1, stderr });
});

const toFile = (file, append = false) => ({ uses: 'files.write_csv', with: { file, append } });
const fromStdin = csvJob([], { input: { uses: 'std.read' } });

test.each([
  ['writes this file too', csvJob([toFile('out.csv')]), csvJob([toFile('out.csv', true)])],
  ['reads this file too', csvJob(), { ...fromStdin, steps: [toFile('in.csv')] }],
  ['reads standard input too', fromStdin, fromStdin],
])('no job starts if another %s', async (problem, a, b) => {
  const stderr = expect.stringContaining(`The job a ${problem}`);
  const dir = withJob(a, { 'jobs/b.dy.yaml': b });
  expect(await sluice(dir, 'run a b')).toEqual({ code: 2, stdout: '', stderr });
});

test('a pool needs its size before any job starts', async () => {
  const dir = withJob(csvJob(), { 'jobs/b.dy.yaml': csvJob([], { pool: 'slow' }) });
  const stderr = expect.stringContaining('--pool slow=N');
  expect(await sluice(dir, 'run a b')).toEqual({ code: 2, stdout: '', stderr });
  expect(await sluice(dir, 'run a b --pool slow=1')).toMatchObject({ code: 0, stdout: ROW + ROW });
});

test('a scheduler flag makes jobs take turns', async () => {
  const job = csvJob([{ uses: 'module', with: { path: 'step.mjs' } }]);
  const step = `let active = 0;
    export default async () => {
      const seen = ++active;
      await new Promise((resolve) => setTimeout(resolve, 100));
      active--;
      return { seen };
    };`;
  const dir = withJob(job, { 'jobs/b.dy.yaml': job, 'step.mjs': step });
  expect((await sluice(dir, 'run a b --max-concurrent 1')).stdout).toBe('{"seen":1}\n'.repeat(2));
});

test('it ends quietly when its reader leaves', async () => {
  const dir = withJob(csvJob(), { 'data/in.csv': `n\n${'1\n'.repeat(300_000)}` });
  const { child, ended } = launch(dir, 'run a');
  await once(child.stdout, 'data');
  child.stdout.destroy();
  expect(await ended).toMatchObject({ code: 0, stderr: '' });
});

const HOLDING = `setInterval(() => {}, 1e3);
  export default (record) => new Promise((resolve) => {
    process.once('SIGUSR2', () => resolve(record));
    console.error('holding');
  });`;

test.each([
  ['SIGINT', 'SIGUSR2', { code: 0, stdout: ROW, stderr: expect.stringContaining('a stopped') }],
  ['SIGTERM', 'SIGINT', { code: 1, stdout: '', stderr: expect.stringContaining('a aborted') }],
])('%s drains, and then comes %s', async (first, second, expected) => {
  const { child, logged, ended } = launch(withModule(HOLDING), 'run a');
  await logged('holding');
  child.kill(first);
  await logged('finishing');
  child.kill(second);
  expect(await ended).toMatchObject(expected);
});

test('a drain that outlasts its limit names the flag', async () => {
  const { child, logged, ended } = launch(withModule(HOLDING), 'run a --drain-timeout-ms 1');
  await logged('holding');
  child.kill('SIGINT');
  const stderr = expect.stringContaining('outlasted --drain-timeout-ms');
  expect(await ended).toMatchObject({ code: 1, stderr });
});

test('a signal stops a job that is still connecting', async () => {
  const silent = createServer((socket) => socket.on('error', () => undefined).resume());
  await once(silent.listen(0, '127.0.0.1'), 'listening');
  onTestFinished(() => void silent.close());
  const connections = { cache: { type: 'redis', host: '127.0.0.1', port: silent.address().port } };
  const input = { uses: 'redis.read_stream', with: { connection: 'cache', stream_name: 's' } };
  const dir = withJob(csvJob([], { input }), { 'connections.dy.yaml': connections });
  const { child, ended } = launch(dir, 'run a');
  await once(silent, 'connection');
  child.kill('SIGINT');
  expect(await ended).toMatchObject({ code: 0, stderr: expect.stringContaining('a stopped') });
});
