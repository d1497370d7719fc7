import { appendFileSync } from 'node:fs';
import { mkdir, open, type FileHandle } from 'node:fs/promises';
import { dirname, join } from 'node:path';
import { letterInFile } from '../../../io/connector/dead-letter.js';
import { cannotWrite } from '../../../io/locations/file-error.js';
import { syncToDisk } from '../../../io/locations/path.js';
import type { DeadLetter } from '../../../kernel/flow/on-error.js';
import type { JobFacts } from '../model/context.js';

export const DEAD_LETTER_FOLDER = 'dead-letters';

/** One run's own file of dead letters. The first letter makes it, and nothing else writes to it. */
export class LetterFile {
  readonly path: string;
  #handle: Promise<FileHandle> | undefined;
  #isClosed = false;

  constructor({ dir, name }: JobFacts) {
    const time = new Date().toISOString().replace(/[-:]|\.\d+/g, '');
    const file = `${time}-${crypto.randomUUID().slice(0, 8)}.jsonl`;
    this.path = join(dir, DEAD_LETTER_FOLDER, name, file);
  }

  async add(letter: DeadLetter<unknown>): Promise<void> {
    if (this.#isClosed) this.#fail(new Error('the job has ended'));
    await (this.#handle ??= this.#create())
      .then(({ fd }) => {
        // In one turn, so that the lines of concurrent steps cannot cut into each other.
        appendFileSync(fd, `${JSON.stringify(letterInFile(letter))}\n`);
      })
      .catch(this.#fail);
  }

  /** Resolves once the letters so far would outlast a power cut. */
  async sync(): Promise<void> {
    await this.#handle?.then((handle) => handle.datasync()).catch(this.#fail);
  }

  async close(): Promise<void> {
    this.#isClosed = true;
    await this.#handle?.then((handle) => handle.close()).catch(() => undefined);
  }

  async #create(): Promise<FileHandle> {
    const folder = dirname(this.path);
    await mkdir(folder, { recursive: true });
    const handle = await open(this.path, 'ax');
    const folders = [folder, dirname(folder), dirname(dirname(folder))];
    await Promise.all(folders.map((path) => syncToDisk(path, { isFolder: true })));
    return handle;
  }

  readonly #fail = (error: unknown): never => {
    throw cannotWrite(this.path, error);
  };
}
