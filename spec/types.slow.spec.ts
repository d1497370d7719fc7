// The files in spec/types/ are compiled against dist/, and never run.
import { spawnSync } from 'node:child_process';
import { expect, test } from 'vitest';
import { root } from './docs/manual.js';

test('types flow through every operator, and wrong handlers do not compile', () => {
  const tsc = ['node_modules/typescript/bin/tsc', '--project', 'spec/types'];
  const { stdout, status } = spawnSync(process.execPath, tsc, { cwd: root, encoding: 'utf8' });
  expect({ stdout, status }).toEqual({ stdout: '', status: 0 });
}, 180_000);
