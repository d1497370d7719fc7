import { existsSync, readFileSync } from 'node:fs';
import { createServer } from 'node:http';
import { once } from 'node:events';
import { join } from 'node:path';
import { describe, expect, onTestFinished, test } from 'vitest';
import { project } from '../../../../support/jobs.js';
import { rig, runOrder, stopOrder } from './rig.js';

const read = { uses: 'files.read_csv', with: { file: '${input:from.files[0],people.csv}' } };
const write = { uses: 'files.write_csv', with: { file: '${input:to}' } };
const adults = { uses: 'filter', with: { language: 'sql', expression: "age <> '9'" } };
const post = {
  uses: 'http.write',
  with: { connection: 'api', endpoint: 'x', method: 'POST', format: 'json' },
};

async function prepare(steps = [adults, write], files = {}) {
  const jobsDir = project({
    'jobs/people/copy.dy.yaml': { input: read, steps },
    'data/people.csv': 'name,age\nAda,36\nBo,9\n',
    'data/2026': 'name,age\nCy,50\n',
    ...files,
  });
  return { ...(await rig({ jobsDir })), jobsDir, data: (name) => join(jobsDir, 'data', name) };
}

const copy = (input, rest = {}) => runOrder('a', undefined, { job: 'people.copy', input, ...rest });

describe.each(['in-process', 'subprocess'])('%s', (executor) => {
  test('a job file reads its input, and its counts are the result', async () => {
    const { run, data } = await prepare();
    const { result } = await run(copy({ to: 'out.csv' }, { executor }));
    expect(readFileSync(data('out.csv'), 'utf8')).toMatch(/^name,age\s+Ada,36\s+$/);
    expect(result.read).toBe(2);
    expect(result.steps).toHaveLength(3);
    const counts = { label: 'filter', received: 2, emitted: 1, filtered: 1, rejected: 0 };
    expect(result.steps[1]).toEqual(counts);
  });

  test('code 3 fails the attempt for good, and says where the records are', async () => {
    const { run } = await prepare(undefined, { 'data/people.csv': 'name,age\nAda,36\nBo,9,9\n' });
    expect(await run(copy({ to: 'out.csv' }, { executor }))).toMatchObject({
      status: 'failed',
      isFinal: true,
      error: expect.stringMatching(/^people.copy: 1 record was rejected and kept in .*jsonl.$/),
    });
  });

  test('a stop aborts its run', async () => {
    const server = createServer().listen(0, '127.0.0.1');
    onTestFinished(() => void server.close());
    await once(server, 'listening');
    const api = { type: 'http', base_uri: `http://127.0.0.1:${server.address().port}` };
    const { send, outcomeOf } = await prepare([post], { 'connections.dy.yaml': { api } });
    send(copy(null, { executor }));
    const [, response] = await once(server, 'request');
    send(stopOrder('a'));
    await once(response, 'close');
    expect(await outcomeOf('a')).toEqual({ status: 'stopped' });
  });
});

test('a number in the input serves as text, and text is not expanded again', async () => {
  const { run, data } = await prepare();
  await run(copy({ from: { files: [2026] }, to: '${env:HOME}' }));
  expect(readFileSync(data('${env:HOME}'), 'utf8')).toContain('Cy,50');
});

test('a list in the input stays a list, and text becomes a number where one is due', async () => {
  const remove = { uses: 'remove_field', with: { fields: '${input:drop}' } };
  const { run, data } = await prepare([{ ...remove, concurrency: '${input:lanes}' }, write]);
  await run(copy({ drop: [{ field: 'age' }], lanes: 1, to: 'out.csv' }));
  expect(readFileSync(data('out.csv'), 'utf8')).toMatch(/^name\s+Ada\s+Bo\s+$/);
});

test.each([
  [{}, /copy\.dy\.yaml:\d+.*The input has no to, and no default/s],
  [{ to: null }, /The input has no to,/],
  [{ to: 'out.csv', from: { files: ['absent.csv'] } }, /absent\.csv/],
])('with the input %j the attempt fails, and says why', async (input, error) => {
  const { run } = await prepare();
  expect(await run(copy(input))).toMatchObject({ error: expect.stringMatching(error) });
});

test('only a job of the project can be named', async () => {
  const { run, data } = await prepare();
  const other = await prepare();
  const path = join(other.jobsDir, 'jobs/people/copy.dy.yaml');
  for (const job of [path, '../people/copy', 'copy.dy.yaml', 'a\\b']) {
    const { error } = await run(copy({ to: 'out.csv' }, { job, jobId: job }));
    expect(error).toContain("job takes a name, as 'a.b' for");
  }
  expect((await run(copy(null, { job: '..people' }))).error).toContain('There is no job');
  expect([data('out.csv'), other.data('out.csv')].filter(existsSync)).toEqual([]);
});
