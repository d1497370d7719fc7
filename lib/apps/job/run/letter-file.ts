import { appendFileSync } from 'node:fs';
import { dirname, join } from 'node:path';
import { letterInFile } from '../../../io/connector/dead-letter.js';
import { Syncer } from '../../../io/files/syncer.js';
import { cannotWrite } from '../../../io/locations/file-error.js';
import { makeFolder } from '../../../io/locations/path.js';
import { syncInTime, type DeadLetter } from '../../../kernel/flow/on-error.js';
import type { JobFacts } from '../model/context.js';

export const DEAD_LETTER_FOLDER = 'dead-letters';

/** One run's own file of dead letters. The first letter makes it. It is not held open, so that a replay can take it away. */
export class LetterFile {
  readonly path: string;
  readonly #syncer: Syncer;
  #folder: Promise<void> | undefined;
  #isClosed = false;

  constructor({ dir, name }: JobFacts) {
    const time = new Date().toISOString().replace(/[-:]|\.\d+/g, '');
    const file = `${time}-${crypto.randomUUID().slice(0, 8)}.jsonl`;
    this.path = join(dir, DEAD_LETTER_FOLDER, name, file);
    this.#syncer = new Syncer(this.path);
  }

  async add(letter: DeadLetter<unknown>): Promise<void> {
    try {
      if (this.#isClosed) throw new Error('the job has ended');
      await (this.#folder ??= makeFolder(dirname(this.path)));
      // In one turn, so that the lines of concurrent steps cannot cut into each other.
      appendFileSync(this.path, `${JSON.stringify(letterInFile(letter))}\n`);
    } catch (error) {
      throw cannotWrite(this.path, error);
    }
    await syncInTime(letter, this.#syncer.sync);
  }

  close(): void {
    this.#isClosed = true;
  }
}
