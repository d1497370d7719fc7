import { randomUUID } from 'node:crypto';
import { readdir, realpath, rename, rm, stat } from 'node:fs/promises';
import { dirname, join } from 'node:path';
import type { FileLocation } from '../locations/location.js';
import { hiddenPrefix } from '../locations/names.js';
import { makeFolder, PathLocation, syncToDisk } from '../locations/path.js';
import { canStage, STAGING, type Hidden, type HiddenDraft } from '../locations/staging.js';
import type { Staging } from '../locations/staging.js';

/** Nothing for a location whose files cannot wait for a commit. */
export function stagingOf(location: FileLocation): Staging | undefined {
  if (location instanceof PathLocation) return new DiskStaging(location.name);
  return canStage(location) ? location[STAGING]() : undefined;
}

/** Files wait under hidden names beside the sink's path, even those of a partition, and are renamed. */
class DiskStaging implements Staging {
  constructor(private readonly path: string) {}

  async draft(name: string, { tag }: { tag: string }): Promise<HiddenDraft> {
    const folder = name === this.path ? undefined : dirname(this.path);
    const draft = await new PathLocation(name).hiddenDraft(tag + randomUUID().slice(0, 8), folder);
    const { path, target: to } = draft;
    async function finish() {
      await draft.finish();
      await syncToDisk(dirname(path), { isFolder: true });
      return { path, to, size: (await stat(path)).size };
    }
    return { ...draft, finish };
  }

  async look(name: string): Promise<{ size: number; stamp: string } | undefined> {
    try {
      const { size, mtimeMs } = await stat(name);
      return { size, stamp: `${size}:${mtimeMs}` };
    } catch (error) {
      // A file that cannot be looked at must not pass for one that has its name already.
      if ((error as NodeJS.ErrnoException).code === 'ENOENT') return undefined;
      throw error;
    }
  }

  async reveal({ path }: Hidden, to: string): Promise<boolean> {
    if (!(await this.look(path))) return true;
    if (dirname(to) !== dirname(path)) await makeFolder(dirname(to));
    await rename(path, to);
    await syncToDisk(dirname(to), { isFolder: true });
    return true;
  }

  async sweep(tag: string, keptPaths: readonly string[]): Promise<void> {
    const real = await realpath(this.path).catch(() => this.path);
    const kept = new Set(await Promise.all(keptPaths.map((path) => realpath(path))));
    for (const folder of new Set([dirname(this.path), dirname(real)])) {
      const realFolder = await realpath(folder);
      for (const name of await readdir(folder)) {
        const path = join(realFolder, name);
        if (name.startsWith(hiddenPrefix(tag)) && !kept.has(path)) await rm(path, { force: true });
      }
    }
  }
}
