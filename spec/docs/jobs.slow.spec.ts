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
