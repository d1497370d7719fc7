// The commands that call a service, which runs in the test's own process.
import { expect, test } from 'vitest';
import { serve } from '../../../../support/http.js';
import { served, single, sums } from '../../workflow/http/support.js';
import { launch } from '../sluice.js';
import { workflowProject } from './support.js';

async function rig(...definitions) {
  const { service, server } = await served({ site: { tokens: { ada: 'sesame' } } });
  for (const definition of definitions) await service.register(definition);
  const dir = workflowProject({ 'in.json': '\ufeff[4, 5]', 'bad.yaml': 'name: a\nvertexes: {}' });
  const env = { SLUICE_WORKFLOW_URL: server.url, SLUICE_WORKFLOW_TOKEN: 'sesame\n' };
  const begin = (line, more?) => launch(dir, `workflow ${line}`, { ...env, ...more });
  return { service, begin, run: (line, more?) => begin(line, more).ended };
}

test('register checks every file before it sends any', async () => {
  const { service, run } = await rig();
  const refused = await run('register sums.json bad.yaml missing.yaml');
  expect(refused).toMatchObject({ code: 2, stdout: '' });
  expect(refused.stderr).toMatch(/^bad\.yaml:2:1: .*vertexes.*\n(.*\n)*missing\.yaml: .*ENOENT/m);
  expect(await service.workflows()).toEqual([]);
  const { stdout } = await run('register sums.json flaky.yaml');
  expect(stdout).toMatch(/^sums is at version 1, .*\nflaky is at version 1, .*\n$/);
});

test('start takes its input inline, from a file or from stdin', async () => {
  const { begin, run } = await rig(sums);
  const piped = begin('start sums --input-file - --results add');
  piped.child.stdin.end('[10]');
  const ends = await Promise.all([
    run('start sums --input [1,2] --results double'),
    run('start sums --input-file in.json --results add'),
    piped.ended,
  ]);
  expect(ends).toMatchObject(['2\n4\n', '18\n', '20\n'].map((stdout) => ({ code: 0, stdout })));
});

test('a failed instance gives 1, and can be retried', async () => {
  const { run } = await rig(single('flaky'));
  const failed = await run('start flaky --wait --json');
  const { id, status } = JSON.parse(failed.stdout);
  expect([failed.code, status]).toEqual([1, 'failed']);
  const shown = await run(`status ${id}`);
  expect(shown.code).toBe(0);
  expect(shown.stdout).toMatch(/failed after .*\n.*not yet.*\nvertex .*\nflaky( +0){4} +1 +0\n/);
  expect(shown.stdout).toMatch(
    new RegExp(`\\nfailed job .*\\n${id}-\\d+ +flaky +1 +null +not yet`),
  );
  expect(await run(`retry ${id} --results flaky`)).toMatchObject({ code: 0, stdout: '2\n' });
});

test('a cancelled instance gives 3', async () => {
  const { service, begin, run } = await rig(single('hang'));
  const id = (await run('start hang --idempotency-key a')).stdout.trim();
  const waiter = begin('start hang --idempotency-key a --wait');
  await waiter.logged(`Started ${id}`);
  expect((await run('status --status running')).stdout).toMatch(
    new RegExp(`\n${id} +hang +1 +running`),
  );
  expect((await run(`cancel ${id}`)).code).toBe(0);
  expect((await waiter.ended).code).toBe(3);
  expect((await service.audit({ instanceId: id })).items[0].by).toBe('ada');
});

test('a mistake gives 2, and starts nothing', async () => {
  const { service, run } = await rig(sums);
  const cases = [
    [run('start sums --input word'), /Text has its own quotes/],
    [run('start sums --input {a'), /--input: Bad JSON at line 1, column 2/],
    [run('start sums --results total'), /no vertex 'total'. There are: split/],
    [run('start nothing'), /'nothing'/],
    [run('start sums', { SLUICE_WORKFLOW_TOKEN: 'sesam' }), /401.*SLUICE_WORKFLOW_TOKEN/],
  ];
  for (const [ended, message] of cases) {
    expect(await ended).toEqual({ code: 2, stdout: '', stderr: expect.stringMatching(message) });
  }
  expect((await service.instances()).items).toEqual([]);
});

test('an answer that is not of a service gives 4', async () => {
  const { url, close } = await serve((_, response) => response.end('<p>Hello'));
  const ended = await launch(workflowProject(), `workflow status --url ${url}`).ended.finally(
    close,
  );
  expect(ended).toMatchObject({ code: 4, stderr: expect.stringContaining('not the answer of a') });
});

test('status and logs show what a failed job logged, and prune deletes it', async () => {
  const { service, run } = await rig(single('flaky'));
  const { id } = await service.wait((await service.start('flaky')).id);
  const [job] = (await service.jobs(id)).items;
  const [status, logs, unitless, dry] = await Promise.all([
    run(`status ${id.slice(0, 8)}`),
    run(`logs ${job.id}`),
    run('prune --older-than 30'),
    run('prune --older-than 0s --dry-run'),
  ]);
  for (const { stdout } of [status, logs]) expect(stdout).toMatch(/Attempt 1\n\S+ info +Trying\n$/);
  expect(unitless).toMatchObject({ code: 2, stderr: expect.stringContaining('as in 30d') });
  expect(dry.stdout).toBe('Would delete 1 instance.\n');
  expect((await run('prune --older-than 0s')).stdout).toBe('Deleted 1 instance.\n');
  expect((await service.instances()).items).toEqual([]);
});
