import { rmSync } from 'node:fs';
import { join, relative } from 'node:path';
import { expect, test } from 'vitest';
import { readJob } from '../../../../../lib/apps/job/loading/read-job.js';
import { project } from '../../../../support/jobs.js';
import { START } from './read.js';

const JOB = `${START}  - uses: std.write\n`;

test.each([true, false])('a name and a path give the same job (connections: %s)', (hasThem) => {
  const dir = project({ 'jobs/a/b.dy.yaml': JOB });
  if (!hasThem) rmSync(join(dir, 'connections.dy.yaml'));
  const file = join(dir, 'jobs/a/b.dy.yaml');
  const { facts } = readJob('a.b', { dir });
  expect(facts).toMatchObject({ name: 'a.b', file, dir, dataDir: join(dir, 'data') });
  expect(readJob(relative('.', file)).facts).toEqual(facts);
});

test('any file in a project has its data folder', () => {
  const dir = project({ 'jobs/a.dy.yaml': JOB, 'drafts/b.yml': JOB });
  const { facts } = readJob(join(dir, 'drafts/b.yml'));
  expect(facts).toMatchObject({ name: 'b', dir, dataDir: join(dir, 'data') });
});

test('outside a project, data and connections are beside the file', () => {
  const dir = project({
    'load.yaml': `${START}  - uses: http.write\n    with: { connection: api, endpoint: a, method: GET }`,
    'connections.dy.yaml': 'api: { type: http, base_uri: "http://localhost" }',
  });
  const load = () => readJob(join(dir, 'load.yaml')).facts;
  expect(load()).toMatchObject({ name: 'load', dataDir: dir, connections: { api: {} } });
  rmSync(join(dir, 'connections.dy.yaml'));
  expect(load).toThrow(/no connection 'api'. .*connections.dy.yaml does not exist/);
});

test.each([
  ['sample.helo', "There is no job 'sample.helo'. Did you mean 'sample.hello'?"],
  ['nothing', 'There are: other, sample.hello.'],
  ['plain', 'rename it plain.dy.yaml'],
  ['absent.yaml', 'absent.yaml: The file does not exist.'],
])('%s is not found', (name, message) => {
  const files = ['sample/hello.dy.yaml', 'other.dy.yaml', 'plain.yaml'];
  const dir = project(Object.fromEntries(files.map((file) => [`jobs/${file}`, JOB])));
  expect(() => readJob(name, { dir })).toThrow(message);
});

test('a folder that is no project is named as such', () => {
  expect(() => readJob('a', { dir: project({}) })).toThrow('Give the folder of a project');
});
