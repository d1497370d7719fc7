import { execFile } from 'node:child_process';
import { promisify } from 'node:util';
import { expect, test } from 'vitest';
import { read, root } from '../../docs/manual.js';
import { KINDS, through } from './support.js';

const PROGRAM = 'docs/examples/workers/main.ts';

test('the example prints what it says', async () => {
  const args = ['--import', 'tsx', PROGRAM];
  const { stdout } = await promisify(execFile)(process.execPath, args, { cwd: root });
  expect(stdout).toBe(
    read(PROGRAM)
      .split('// Prints:\n')[1]
      .replace(/^\/\/ ?/gm, ''),
  );
});

test.each(KINDS)('its TypeScript module loads in a %s whose parent has no loader', async (kind) => {
  const module = `${root}docs/examples/workers/compress.ts`;
  const page = { name: 'weir', body: Buffer.from('weir') };
  const { results } = await through([page], { kind, count: 1, data: { level: 1 } }, module);
  expect(results).toEqual([{ name: 'weir', gzipped: expect.any(Buffer) }]);
});
