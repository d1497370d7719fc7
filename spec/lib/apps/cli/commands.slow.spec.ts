import { existsSync, readFileSync } from 'node:fs';
import { join, resolve } from 'node:path';
import { expect, test } from 'vitest';
import { project } from '../../../support/jobs.js';
import { tempDir } from '../../../support/temp-dir.js';
import { csvJob, sluice } from './sluice.js';

const data = { 'data/in.csv': 'n\n1\n' };

test('init makes a project that points to its schema, and never overwrites one', async () => {
  const dir = tempDir();
  expect((await sluice(dir, 'init demo')).code).toBe(0);
  const folder = join(dir, 'demo/jobs/sample');
  const [, schema] = /\$schema=(.+)/.exec(readFileSync(join(folder, 'hello.dy.yaml'), 'utf8'));
  expect(existsSync(resolve(folder, schema))).toBe(true);
  expect(readFileSync(join(dir, 'demo/.gitignore'), 'utf8')).toContain('\n/dead-letters/\n');
  const again = await sluice(dir, 'init demo');
  expect(again).toMatchObject({ code: 2, stderr: expect.stringContaining('already exists') });
});

test.each(['validate', 'run good a b.c'])('%s lists the mistakes of every job', async (line) => {
  const dir = project({
    ...data,
    'jobs/good.dy.yaml': csvJob(),
    'jobs/a.dy.yaml': csvJob([{ uses: 'filtre' }]),
    'jobs/b/c.dy.yaml': csvJob([], { mood: 'lockstep' }),
  });
  const { code, stdout, stderr } = await sluice(dir, line);
  expect({ code, stdout }).toEqual({ code: 2, stdout: '' });
  expect(stderr).toMatch(/^.*a\.dy\.yaml:\d+:\d+: .*filter.*\n.*c\.dy\.yaml:\d+:\d+: .*mode.*\n$/);
});

test('preview shows each step, and writes nothing', async () => {
  const write = { uses: 'files.write_jsonl', with: { file: 'out.jsonl' } };
  const dir = project({ 'data/in.csv': 'n\n1\n2\n', 'jobs/a.dy.yaml': csvJob([write]) });
  const { stdout } = await sluice(dir, 'preview a --count 1');
  expect(stdout).toMatch(/^files.read_csv\n {2}{"n":"1"}\n\nfiles.write_jsonl \(not run/);
  expect(existsSync(join(dir, 'data/out.jsonl'))).toBe(false);
});

test.each(['--loglevel warn run a', 'run a -log-level Error'])(
  '%s logs no summary',
  async (line) => {
    const dir = project({ ...data, 'jobs/a.dy.yaml': csvJob() });
    expect(await sluice(dir, line)).toEqual({ code: 0, stdout: '{"n":"1"}\n', stderr: '' });
  },
);

test.each([
  ['--version', 0, /^\d+\.\d+\.\d+\n$/],
  ['--help', 0, /Usage: sluice/],
  ['rnu', 2, /Did you mean run/],
  ['run a --loglevel loud', 2, /DEBUG, INFO/],
  ['run a --pool 3', 2, /a name and a size/],
  ['validate', 2, /no \.dy\.yaml files/],
])('%s exits with %i', async (line, code, text) => {
  const result = await sluice(tempDir(), line);
  expect(result.code).toBe(code);
  expect(code === 0 ? result.stdout : result.stderr).toMatch(text);
});
