import { execFile } from 'node:child_process';
import { fileURLToPath } from 'node:url';
import { promisify } from 'node:util';
import { expect, it } from 'vitest';
import { tempDir } from '../support/temp-dir.js';

const program = fileURLToPath(new URL('large-records.js', import.meta.url));

it.each([
  ...['sequential', 'parallel', 'shard', 'lockstep', 'queue', 'rateLimit', 'batch', 'iterate'],
  ...['workers', 'keyedWorkers', 'scheduled', 'distribute', 'route', 'broadcast'],
  ...['mergeMap', 'concatMap', 'bufferTime', 'groupBy', 'chain', 'job', 'threads', 'senders'],
])('takes 200 records of 1 MB through %s in a heap of 128 MB', async (name) => {
  const args = ['--max-old-space-size=128', program, name, tempDir()];
  const { stdout } = await promisify(execFile)(process.execPath, args);
  expect(stdout).toBe('200\n');
});
