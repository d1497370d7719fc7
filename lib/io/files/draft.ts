import { randomUUID } from 'node:crypto';
import { chmod, open, realpath, rename, rm, stat } from 'node:fs/promises';
import { basename, dirname, join } from 'node:path';
import { FileError } from '../locations/file-error.js';

/** A hidden file that takes the place of another in one step, once it is whole. */
interface Draft {
  readonly path: string;
  publish(): Promise<void>;
  discard(): Promise<void>;
}

export async function draftFor(target: string): Promise<Draft> {
  const old = await stat(target).catch(() => undefined);
  if (old && !old.isFile()) throw new FileError(target, undefined, 'this is not a plain file.');
  const place = old ? await realpath(target) : target;
  const path = join(dirname(place), `.partial-${randomUUID().slice(0, 8)}-${basename(target)}`);
  await (await open(path, 'wx', old?.mode)).close();
  return {
    path,
    async publish() {
      // Else a power cut could leave an empty file where the old one was.
      const handle = await open(path, 'r+');
      await handle.sync().finally(() => handle.close());
      if (old) await chmod(path, old.mode);
      await rename(path, place);
    },
    discard: () => rm(path, { force: true }),
  };
}
