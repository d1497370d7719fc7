import { expect, onTestFinished, test } from 'vitest';
import { serve } from '../../../../support/http.js';
import { project } from '../../../../support/jobs.js';
import { csvJob, sluice } from '../sluice.js';

/** A job that posts to a server, which answers after 20 ms or with `status` at once. */
async function posting(status?) {
  const seen = { requests: 0 };
  const { url, close } = await serve((_request, response) => {
    seen.requests++;
    if (status) response.writeHead(status).end();
    else setTimeout(() => response.end(), 20);
  });
  onTestFinished(close);
  const post = { connection: 'api', endpoint: '/', method: 'POST' };
  const dir = project({
    'data/in.csv': 'n\n1\n2\n',
    'connections.dy.yaml': { api: { type: 'http', base_uri: url } },
    'jobs/job.dy.yaml': csvJob([{ id: 'post', uses: 'http.write', with: post }]),
  });
  return { dir, seen };
}

test('tune prints the curve and the setting', async () => {
  const { dir } = await posting();
  const { code, stdout } = await sluice(dir, 'tune job --step post --write --max 2 --trial-ms 100');
  expect(stdout).toMatch(/^concurrency +records\/s +mean ms +p99 ms +errors\n +1 .* 0\.0%.*\n +2 /);
  expect(stdout).toMatch(/Give the step post:\n {2}concurrency: [12]\n$/);
  expect(code).toBe(0);
});

test('tune advises no concurrency for a step that only computes', async () => {
  const job = csvJob([{ uses: 'remove_field', with: { field: 'n' } }]);
  const dir = project({ 'data/in.csv': 'n\n1\n', 'jobs/job.dy.yaml': job });
  const { stdout } = await sluice(dir, 'tune job --step remove_field --max 1');
  expect(stdout).toContain('Give it no concurrency.');
});

test.each([
  ['--step post', 'post writes, and would write the same records many times'],
  ['--step pots', "There is no step 'pots'. There are: post, std.write."],
  ['--write', "required option '--step <id>'"],
])('tune %s is a mistake, and sends nothing', async (flags, problem) => {
  const { dir, seen } = await posting();
  const ended = await sluice(dir, `tune job ${flags}`);
  expect(ended).toEqual({ code: 2, stdout: '', stderr: expect.stringContaining(problem) });
  expect(seen.requests).toBe(0);
});

test('tune fails if the step does', async () => {
  const { dir } = await posting(503);
  const ended = await sluice(dir, 'tune job --step post --write');
  expect(ended).toEqual({ code: 1, stdout: '', stderr: expect.stringMatching(/even at .*503/) });
});
