import { execFile } from 'node:child_process';
import { readFileSync } from 'node:fs';
import { promisify } from 'node:util';
import { loadJob } from 'rx-sluice/job';
import { expect, it } from 'vitest';
import { project } from '../support/jobs.js';

it('the example of a block of your own runs', async () => {
  const args = ['--import', 'tsx', 'docs/examples/jobs/own-block.ts'];
  const { stdout } = await promisify(execFile)(process.execPath, args);
  expect(stdout).toBe('{"shop":"north","card":"************1111"}\n');
});

it('the job and the connections that the guide shows are valid', async () => {
  const page = readFileSync('docs/jobs/README.md', 'utf8');
  const [job, connections] = [...page.matchAll(/```yaml\n(.*?)```/gs)].map(([, yaml]) => yaml);
  const dir = project({ 'jobs/crm/sync.dy.yaml': job, 'connections.dy.yaml': connections });
  expect((await loadJob('crm.sync', { dir })).name).toBe('crm.sync');
});

it('the job that the page on state shows writes what the page says', async () => {
  const page = readFileSync('docs/jobs/state.md', 'utf8');
  const [yaml, csv] = [...page.matchAll(/```(?:yaml|csv)\n(.*?)```/gs)].map(([, text]) => text);
  const example = (file) => readFileSync(`docs/examples/jobs/meters/${file}`, 'utf8');
  expect(yaml).toBe(example('hourly.yaml'));
  const dir = project({ 'jobs/a.dy.yaml': yaml, 'data/readings.csv': example('readings.csv') });
  const run = await (await loadJob('a', { dir })).start();
  await run.done;
  expect(readFileSync(`${dir}/data/hourly.csv`, 'utf8').replaceAll('\r', '')).toBe(csv);
});
