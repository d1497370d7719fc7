// The recipes run as docs/recipes.md says, through tsx. Scaling out has a spec with a server.
import { execFile } from 'node:child_process';
import { promisify } from 'node:util';
import { expect, test } from 'vitest';
import { filesIn, promisedBy, read, root } from './manual.js';

test.each(filesIn('docs/examples/recipes', /\.ts$/))('%s prints what it says', async (path) => {
  const args = ['--import', 'tsx', path];
  const { stdout, stderr } = await promisify(execFile)(process.execPath, args, { cwd: root });
  expect({ stdout, stderr }).toEqual({ stdout: promisedBy(path), stderr: '' });
  expect(read('docs/recipes.md')).toContain(`(${path.replace('docs/', '')})`);
});
