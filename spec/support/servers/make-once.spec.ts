import { spawnSync } from 'node:child_process';
import { existsSync, mkdirSync, readdirSync, symlinkSync } from 'node:fs';
import { join } from 'node:path';
import { expect, it, vi } from 'vitest';
import { deferred } from '../flow.js';
import { tempDir } from '../temp-dir.js';
import { makeOnce } from './make-once.js';

it('makes a folder once for two who want it, and shows it only when it is whole', async () => {
  const dir = tempDir();
  const [folder, finished] = [join(dir, 'redis'), deferred()];
  const make = vi.fn((draft) => (mkdirSync(draft), finished.promise));
  const both = Promise.all([makeOnce(folder, make), makeOnce(folder, make)]);
  expect(existsSync(folder)).toBe(false);
  finished.resolve();
  await both;
  expect(make).toHaveBeenCalledOnce();
  expect(readdirSync(dir)).toEqual(['redis']);
});

it('leaves nothing behind when it fails', async () => {
  const dir = tempDir();
  const make = (draft) => (mkdirSync(draft), Promise.reject(new Error('No network.')));
  await expect(makeOnce(join(dir, 'redis'), make)).rejects.toThrow('No network.');
  expect(readdirSync(dir)).toEqual([]);
});

it('takes over from a process that died halfway', async () => {
  const dir = tempDir();
  const folder = join(dir, 'redis');
  symlinkSync(String(spawnSync(process.execPath, ['--version']).pid), `${folder}.lock`);
  mkdirSync(join(`${folder}.draft`, 'half'), { recursive: true });
  await makeOnce(folder, (draft) => mkdirSync(draft));
  expect(readdirSync(dir, { recursive: true })).toEqual(['redis']);
});
