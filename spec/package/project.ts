// A user's project in a folder of its own, with the package as `npm pack` makes it from dist/.
import { execFile } from 'node:child_process';
import { mkdtempSync, rmSync, writeFileSync } from 'node:fs';
import { tmpdir } from 'node:os';
import { join, posix } from 'node:path';
import { promisify } from 'node:util';
import { afterAll, beforeAll } from 'vitest';
import { read, root } from '../docs/manual.js';

export const manifest = JSON.parse(read('package.json'));
export const entries = Object.keys(manifest.exports)
  .filter((entry) => !entry.endsWith('.json'))
  .map((entry) => posix.join(manifest.name, entry));

/** The project has the packages in `before` by the time that it installs this one. */
export function useProject({ type, before = [] }) {
  const project = {
    folder: '',
    /** The paths in the tarball. */
    packed: [],
    path: (...parts) => join(project.folder, ...parts),
    write: (name, content) => writeFileSync(project.path(name), content),
    async exec(command, args, cwd = project.folder) {
      try {
        return (await promisify(execFile)(command, args, { cwd })).stdout;
      } catch (cause) {
        throw new Error(`${cause.message}\n${cause.stdout}`, { cause });
      }
    },
    node: (...args) => project.exec(process.execPath, args),
    install(...args) {
      const install = 'install --save-exact --prefer-offline --no-audit --no-fund';
      return project.exec('npm', [...install.split(' '), ...args]);
    },
  };

  beforeAll(async () => {
    project.folder = mkdtempSync(join(tmpdir(), 'rx-sluice-'));
    project.write('package.json', JSON.stringify({ private: true, type }));
    const pack = ['pack', '--json', '--ignore-scripts', '--pack-destination', project.folder];
    const [listing] = await Promise.all([
      project.exec('npm', pack, root),
      before.length > 0 && project.install(...before),
    ]);
    const [{ filename, files }] = JSON.parse(listing);
    project.packed = files.map(({ path }) => path);
    // Everything that comes with it must support this Node. The project's own packages need not.
    await project.install(`--engine-strict=${before.length === 0}`, `./${filename}`);
  }, 600_000);

  afterAll(() => rmSync(project.folder, { recursive: true, force: true }));
  return project;
}
