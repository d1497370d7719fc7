import { constants } from 'node:fs';
import { open } from 'node:fs/promises';
import { dirname } from 'node:path';
import { cannotWrite } from '../locations/file-error.js';
import { statOf, syncToDisk } from '../locations/path.js';

/** Syncs a file that grows. The writes that end during one sync share the next. */
export class Syncer {
  /** Settles when all that was asked for is done. After a failure, no later sync can be trusted. */
  last: Promise<void> = Promise.resolve();
  #isQueued = false;
  /** The file whose name is on the disk. After a rotation or a replay, the path has another. */
  #named: string | undefined;

  constructor(private readonly path: string) {}

  /** Resolves once what is written so far would outlast a power cut. */
  readonly sync = (): Promise<void> => {
    if (!this.#isQueued) this.last = this.last.then(() => this.#syncNow());
    this.#isQueued = true;
    return this.last;
  };

  async #syncNow(): Promise<void> {
    this.#isQueued = false;
    const stats = await statOf(this.path);
    // A pipe or a device has nothing to sync.
    if (!stats?.isFile()) return;
    try {
      const handle = await open(this.path, constants.O_WRONLY | constants.O_APPEND);
      await handle.datasync().finally(() => handle.close());
    } catch (error) {
      // Somebody has moved it away, as log rotation or a replay does.
      if ((error as NodeJS.ErrnoException).code !== 'ENOENT') throw cannotWrite(this.path, error);
    }
    const file = `${stats.ino}:${stats.birthtimeMs}`;
    if (file !== this.#named) await syncToDisk(dirname(this.path), { isFolder: true });
    this.#named = file;
  }
}
