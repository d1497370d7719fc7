import { appendFileSync, existsSync } from 'node:fs';
import { mkdir, open } from 'node:fs/promises';
import { dirname, join } from 'node:path';
import { letterInFile } from '../../../io/connector/dead-letter.js';
import { cannotWrite } from '../../../io/locations/file-error.js';
import { syncToDisk } from '../../../io/locations/path.js';
import type { DeadLetter } from '../../../kernel/flow/on-error.js';
import type { JobFacts } from '../model/context.js';

export const DEAD_LETTER_FOLDER = 'dead-letters';

/** One run's own file of dead letters. The first letter makes it. It is not held open, so that a replay can take it away. */
export class LetterFile {
  readonly path: string;
  #folder: Promise<unknown> | undefined;
  #hasNews = false;
  #syncing: Promise<unknown> | undefined;
  #isNew = false;
  #isClosed = false;

  constructor({ dir, name }: JobFacts) {
    const time = new Date().toISOString().replace(/[-:]|\.\d+/g, '');
    const file = `${time}-${crypto.randomUUID().slice(0, 8)}.jsonl`;
    this.path = join(dir, DEAD_LETTER_FOLDER, name, file);
  }

  async add(letter: DeadLetter<unknown>): Promise<void> {
    if (this.#isClosed) this.#fail(new Error('the job has ended'));
    await (this.#folder ??= mkdir(dirname(this.path), { recursive: true }))
      .then(() => {
        this.#isNew ||= !existsSync(this.path);
        // In one turn, so that the lines of concurrent steps cannot cut into each other.
        appendFileSync(this.path, `${JSON.stringify(letterInFile(letter))}\n`);
        this.#hasNews = true;
      })
      .catch(this.#fail);
  }

  /** Resolves once the letters so far would outlast a power cut. */
  async sync(): Promise<void> {
    if (this.#hasNews) {
      const folder = dirname(this.path);
      const folders = this.#isNew ? [folder, dirname(folder), dirname(dirname(folder))] : [];
      this.#hasNews = this.#isNew = false;
      this.#syncing = Promise.all([
        this.#syncing,
        syncUnlessTaken(this.path),
        ...folders.map((path) => syncToDisk(path, { isFolder: true })),
      ]).then(() => undefined);
    }
    await this.#syncing?.catch(this.#fail);
  }

  close(): void {
    this.#isClosed = true;
  }

  readonly #fail = (error: unknown): never => {
    throw cannotWrite(this.path, error);
  };
}

/** A replay that takes the file syncs it. */
async function syncUnlessTaken(path: string): Promise<void> {
  try {
    const handle = await open(path, 'r+');
    await handle.datasync().finally(() => handle.close());
  } catch (error) {
    if ((error as NodeJS.ErrnoException).code !== 'ENOENT') throw error;
  }
}
