import { spawnSync } from 'node:child_process';
import { createScheduler } from 'rx-sluice';
import { serveMetrics } from 'rx-sluice/monitor';
import { createWorkflowService } from 'rx-sluice/workflow';
import { expect, it, onTestFinished } from 'vitest';
import { program } from '../../../support/servers/programs.js';
import { peopleJob } from './people.js';
import { ask, monitored, slowRun } from './support.js';

it("passes Prometheus's own check", async () => {
  const { path, env } = await program('promtool');
  const job = await (await peopleJob()).job.start();
  await job.done;
  const scheduler = createScheduler({ partitions: 2, pools: { reports: { maxConcurrency: 1 } } });
  const workflows = await createWorkflowService({ database: ':memory:' });
  onTestFinished(workflows.close);
  await workflows.register({ name: 'one', vertices: { only: { actor: 'any' } } });
  const runs = [job, slowRun('a"b\\c\nd} 1 é')];
  const { body } = await ask(await monitored(runs, { scheduler, workflows }, serveMetrics), '');
  expect(body).toContain('sluice_run_duration_seconds_bucket');

  const check = (input) => spawnSync(path, ['check', 'metrics'], { input, env, encoding: 'utf8' });
  expect(check(body)).toMatchObject({ status: 0, stderr: '' });
  expect(check(body.replaceAll('_total', '')).stderr).toContain('"_total" suffix');
});
