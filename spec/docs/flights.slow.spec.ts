import { spawn } from 'node:child_process';
import { once } from 'node:events';
import { join } from 'node:path';
import { createInterface } from 'node:readline';
import { expect, test } from 'vitest';
import { tempDir } from '../support/temp-dir.js';
import { root } from './manual.js';

/** Gives its lines. With `killAt`, it is killed at the first that matches. */
async function flights(cwd, killAt?) {
  const args = [
    '--import',
    import.meta.resolve('tsx'),
    join(root, 'docs/examples/flights/main.ts'),
  ];
  const child = spawn(process.execPath, args, { cwd, stdio: ['ignore', 'pipe', 'inherit'] });
  const [closed, lines] = [once(child, 'close'), []];
  for await (const line of createInterface(child.stdout)) {
    lines.push(line);
    if (killAt?.test(line)) child.kill('SIGKILL');
  }
  return { lines, ending: await closed };
}

test('the flights example reaches the totals of a plain loop after a kill', async () => {
  const dir = tempDir();
  expect((await flights(dir, /^At 2001-0[3-6]/)).ending).toEqual([null, 'SIGKILL']);
  const { lines, ending } = await flights(dir);
  expect(lines[0]).toMatch(/^Going on after [\d,]+ flights/);
  expect(lines.at(-2)).toMatch(/^flights.db has +3,000,000 flights/);
  expect(ending).toEqual([0, null]);
}, 300_000);
