import { spawn } from 'node:child_process';
import { once } from 'node:events';
import { join } from 'node:path';
import { fileURLToPath } from 'node:url';
import { expect, it, onTestFinished } from 'vitest';
import { tempDir } from '../../../../support/temp-dir.js';
import { echo, serviceOn } from './support.js';

function launch(state) {
  const path = join(tempDir(), 'flows.db');
  const program = fileURLToPath(new URL('program.js', import.meta.url));
  const child = spawn(process.execPath, [program, path, state], { stdio: ['ignore', 'pipe', 2] });
  onTestFinished(() => void child.kill('SIGKILL'));
  const printed = once(child.stdout, 'data').then(String);
  return { path, child, printed, exited: once(child, 'exit') };
}

it('leaves nothing alive once it is closed', async () => {
  const { printed, exited } = launch('closed');
  expect([await printed, await exited]).toEqual(['closed\n', [0, null]]);
});

it('stays alive for a schedule, and after a kill the next service runs its job at once', async () => {
  const { path, child, printed, exited } = launch('scheduled');
  expect(await Promise.race([printed, exited])).toBe('scheduled\n');
  child.kill('SIGKILL');
  await exited;
  const service = await serviceOn(path, { actors: { work: echo }, deadAfterMs: 3_600_000 });
  const { id } = (await service.instances()).items.at(-1);
  expect((await service.wait(id)).status).toBe('succeeded');
  const { items } = await service.audit({ instanceId: id });
  expect(items[0].by).toBe('schedule');
  expect(items.find(({ action }) => action === 'job.lost').detail).toContain('process has ended');
});
