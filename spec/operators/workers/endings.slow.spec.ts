import { spawn } from 'node:child_process';
import { once } from 'node:events';
import { readFileSync, writeFileSync } from 'node:fs';
import { join } from 'node:path';
import { fileURLToPath } from 'node:url';
import { pull, start, workers } from 'rx-sluice';
import { describe, expect, onTestFinished, test, vi } from 'vitest';
import { tracked } from '../../support/flow.js';
import { tempDir } from '../../support/temp-dir.js';
import { isAlive, KINDS, notes, records, STEP, through } from './support.js';

const patiently = { timeout: 200_000 };

/** A file that a record creates as it starts, and the process that it then runs in. */
function startSign() {
  const creates = join(tempDir(), 'started');
  const pidIn = () => Number(/^(\d+):/.exec(readFileSync(creates, 'utf8'))[1]);
  return { creates, pid: () => vi.waitFor(pidIn, patiently) };
}

describe.each(KINDS)('in a %s', (kind) => {
  test('the end awaits the teardown of each worker', async () => {
    const { log, lines } = notes();
    await through(records(3), { kind, data: { log } });
    expect(lines().sort()).toEqual(['setup 0', 'setup 1', 'teardown', 'teardown']);
  });

  test('a drain finishes what was read, and then tears down', async () => {
    const { log, lines } = notes();
    const { source, log: seen } = tracked(records(100_000));
    const handle = start(source.pipe(workers(STEP, { kind, count: 1, data: { log } })));
    await expect.poll(() => seen.read).toBeGreaterThan(0);
    await handle.drain();
    expect(seen.acked).toHaveLength(seen.read);
    expect(lines()).toEqual(['setup 0', 'teardown']);
  });

  test.each(['throw', 'exit'])('a teardown that does %s fails the run', async (teardown) => {
    const ended = through(records(1), { kind, count: 1, data: { teardown } });
    await expect(ended).rejects.toMatchObject({ code: 'WORKER_TEARDOWN' });
  });
});

test('an abort ends a process that spins', async () => {
  const { creates, pid } = startSign();
  const step = workers(STEP, { kind: 'process', count: 1 });
  const handle = start(pull([{ creates, act: 'spin' }]).pipe(step));
  const worker = await pid();
  handle.abort();
  await expect(handle.done).rejects.toThrow('aborted');
  expect(isAlive(worker)).toBe(false);
});

describe('the parent of a worker process', () => {
  function startParent(record) {
    const program = fileURLToPath(new URL('parent.js', import.meta.url));
    const parent = spawn(process.execPath, [program, JSON.stringify(record)], { detached: true });
    onTestFinished(() => void parent.kill('SIGKILL'));
    let output = '';
    parent.stdout.on('data', (chunk) => (output += chunk));
    return { parent, output: () => output };
  }

  test('takes it along when it is killed, though it spins', async () => {
    const { creates, pid } = startSign();
    const { parent } = startParent({ creates, act: 'spin' });
    const worker = await pid();
    onTestFinished(() => void (isAlive(worker) && process.kill(worker, 'SIGKILL')));
    parent.kill('SIGKILL');
    await expect.poll(() => isAlive(worker), patiently).toBe(false);
  });

  test('can drain after Ctrl-C has gone to its whole group', async () => {
    const { creates, pid } = startSign();
    const awaits = `${creates}.go`;
    const { parent, output } = startParent({ creates, awaits });
    await pid();
    process.kill(-parent.pid, 'SIGINT');
    await expect.poll(output, patiently).toBe('draining\n');
    writeFileSync(awaits, '');
    expect(await once(parent, 'close')).toEqual([0, null]);
    expect(output()).toBe('draining\nemitted 1\n');
  });
});
