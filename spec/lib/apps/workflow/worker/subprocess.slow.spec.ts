// The subprocesses run what is built in dist/.
import { spawn, spawnSync } from 'node:child_process';
import { once } from 'node:events';
import { readFileSync, writeFileSync } from 'node:fs';
import { join } from 'node:path';
import { expect, onTestFinished, test, vi } from 'vitest';
import { upTo } from '../../../../support/flow.js';
import { tempDir, tempFile } from '../../../../support/temp-dir.js';
import { ACTORS, rig, runOrder, stopOrder } from './rig.js';

const apart = (actor, rest = {}) => runOrder('a', actor, { executor: 'subprocess', ...rest });

/** An orphan that nobody has reaped yet is dead too. */
const isAlive = (pid) => /^\s*[^Z\s]/.test(spawnSync('ps', ['-o', 'stat=', '-p', pid]).stdout);
const untilDead = (pids) => vi.waitFor(() => expect(pids.filter(isAlive)).toEqual([]), 200_000);

test('an attempt has a process of its own, which is gone before it is reported', async () => {
  const { run } = await rig({ actors: ACTORS });
  const input = JSON.parse('{ "__proto__": ["\\u0000", "\\ud800"] }');
  const { result } = await run(apart('echo', { input, attempt: 3 }));
  expect(JSON.stringify(result.input)).toBe(JSON.stringify(input));
  expect(result).toMatchObject({ attempt: 3, jobId: 'a' });
  expect([isAlive(process.pid), isAlive(result.pid)]).toEqual([true, false]);
});

test('its events come in order', async () => {
  const { run, of } = await rig({ actors: ACTORS });
  expect(await run(apart('fanOut', { input: 4500 }))).toMatchObject({ result: 4500 });
  expect(of('a').map(({ first }) => first)).toEqual([0, 2000, 4000]);
  expect(of('a').flatMap(({ events }) => events.map(({ payload }) => payload))).toEqual(upTo(4500));
});

test('it loads TypeScript', async () => {
  const code = 'enum Size { Big = 7 }\nexport default { size: (): number => Size.Big };';
  const { run } = await rig({ actors: tempFile('actors.ts', code) });
  expect(await run(apart('size'))).toEqual({ status: 'succeeded', result: 7 });
});

test('a module that no longer loads fails the attempt', async () => {
  const actors = tempFile('actors.mjs', 'export const a = () => 1;');
  const { run } = await rig({ actors });
  writeFileSync(actors, 'throw new Error("No key.");');
  expect((await run(apart('a'))).error).toMatch(/could not be loaded: No key\./);
});

test.each([
  ['exit', 3, 'exit code 3', 2000],
  ['exit', 0, 'exit code 0', 2000],
  ['crash', null, 'SIGKILL', 0],
])('%s(%s) is a failure that names %s', async (actor, input, how, first) => {
  const { run, of } = await rig({ actors: ACTORS });
  const error = `The subprocess ended (${how}) before its job did.`;
  expect(await run(apart(actor, { input }))).toEqual({ status: 'failed', error });
  expect(of('a').at(-1)).toMatchObject({ first, events: [] });
});

test('a stop fires the actor’s signal', async () => {
  const { send, firstPayloadOf, outcomeOf } = await rig({ actors: ACTORS, graceMs: 30_000 });
  const ended = join(tempDir(), 'ended');
  send(apart('waitForSignal', { input: { ended } }));
  await firstPayloadOf('a');
  send(stopOrder('a'));
  expect(await outcomeOf('a')).toEqual({ status: 'stopped' });
  expect(readFileSync(ended, 'utf8')).toBe('AbortError');
});

test('a SIGTERM from someone else is a failure', async () => {
  const { send, firstPayloadOf, outcomeOf } = await rig({ actors: ACTORS });
  send(apart('waitForSignal', { input: {} }));
  process.kill(await firstPayloadOf('a'), 'SIGTERM');
  expect((await outcomeOf('a')).error).toContain('ended (SIGTERM)');
});

test('closing kills an actor that spins, and the programs that it started', async () => {
  const { worker, send, firstPayloadOf, outcomeOf } = await rig({ actors: ACTORS, graceMs: 20 });
  send(apart('spin'));
  const pids = await firstPayloadOf('a');
  await worker.close();
  expect(await outcomeOf('a')).toEqual({ status: 'stopped' });
  await untilDead(pids);
});

test('what an actor leaves open is ended with it', async () => {
  const { run } = await rig({ actors: ACTORS, graceMs: 600_000 });
  const { result } = await run(apart('leaveThingsOpen'));
  expect(result).toBeGreaterThan(0);
  await untilDead([result]);
});

test('a process that will not exit is killed, and its result counts', async () => {
  const { run } = await rig({ actors: ACTORS, graceMs: 20 });
  expect(await run(apart('spinAtExit'))).toEqual({ status: 'succeeded', result: 'done' });
});

test('it dies with a worker that is killed, even while it spins', async () => {
  const built = new URL(
    '../../../../../dist/lib/apps/workflow/worker/subprocess.js',
    import.meta.url,
  );
  const code = `
    import { runInSubprocess } from '${built}';
    import { LogKeeper } from '${new URL('log-keeper.js', built)}';
    await runInSubprocess(${JSON.stringify(apart('spin'))}, {
      module: '${ACTORS}',
      signal: new AbortController().signal,
      report: async ({ events }) => console.log(JSON.stringify(events[0].payload)),
    }, new LogKeeper({}, async () => {}));`;
  const parent = spawn(process.execPath, ['--input-type=module', '--eval', code]);
  onTestFinished(() => void parent.kill('SIGKILL'));
  const pids = JSON.parse(await once(parent.stdout, 'data'));
  expect(pids.filter(isAlive)).toHaveLength(2);
  parent.kill('SIGKILL');
  await untilDead(pids);
});
