import type { Chunk, FileEncoder } from '../codecs/codec.js';
import { contentOf, isZipped, storedForm, zipAgain } from '../codecs/gzip.js';
import { cannotWrite, codeBehind } from '../locations/file-error.js';
import type { FileLocation, FileOutput } from '../locations/location.js';
import { PathLocation } from '../locations/path.js';

/** The last task for each file, so that two of its writers never cut into each other. */
const lastTasks = new Map<string | FileLocation, Promise<unknown>>();

/**
 * Writes a file that can be read after any write. Unless it appends, it empties the file when it first
 * has bytes for it, and only then. It may go on after `close`.
 */
export class Appender<T> {
  readonly #location: FileLocation;
  readonly #encoder: FileEncoder<T>;
  #output: FileOutput | undefined;
  #mustEmpty: boolean;
  /** What is in the file is known to end well. */
  #isSound: boolean;
  /** Nothing stands before the next write. Undefined until a file to add to has been looked at. */
  #isStart: boolean | undefined;

  constructor(location: FileLocation, encoder: FileEncoder<T>, append = false) {
    this.#location = location;
    this.#encoder = encoder;
    this.#mustEmpty = this.#isSound = !append;
    this.#isStart = append ? undefined : true;
  }

  /** Writes all of the records or none. */
  write(records: readonly T[]): Promise<void> {
    return this.#inTurn(async () => {
      if (!this.#isSound) await this.#mend().catch(this.#fail);
      await this.#add(await this.#encoder.encode(records, this.#isStart ?? false));
    });
  }

  close(): Promise<void> {
    return this.#inTurn(() => this.#release().catch(this.#fail));
  }

  async #add(chunk: Chunk): Promise<void> {
    try {
      this.#output ??= await this.#location.open?.({ append: !this.#mustEmpty });
      this.#mustEmpty = false;
      await this.#output?.write(await storedForm(chunk, this.#location));
      this.#isStart &&= chunk.length === 0;
    } catch (error) {
      this.#isSound = this.#mustEmpty;
      this.#fail(error);
    }
  }

  /** Readies a file that a killed process or a failed write may have torn. */
  async #mend(): Promise<void> {
    const location = this.#location;
    const size = location.read && (await location.size?.());
    this.#isStart ??= size === 0;
    if (size) {
      await this.#release();
      const ending = await this.#lookAtOld().catch(async (error: unknown) => {
        if (codeBehind(error) !== 'Z_BUF_ERROR' || !location.draft) throw error;
        const draft = await location.draft();
        await zipAgain(location.read?.() ?? [], draft);
        return this.#lookAtOld();
      });
      for (const chunk of ending) await this.#add(chunk);
    }
    this.#isSound = true;
  }

  /** Gives what must be written before the next record. */
  async #lookAtOld(): Promise<Chunk[]> {
    const old = contentOf(this.#location);
    // Only its end tells whether gzip is torn, or holds nothing, so the encoder must not close it.
    this.#isStart = isZipped(this.#location);
    const next = async () => {
      const read = await old.chunks.next();
      this.#isStart &&= read.done;
      return read;
    };
    try {
      const chunks = { [Symbol.asyncIterator]: () => ({ next }) };
      const resumed = this.#encoder.resume?.({ ...old, chunks });
      const ending: Chunk[] = [];
      if (resumed) for await (const chunk of resumed) ending.push(chunk);
      while (isZipped(this.#location) && !(await next()).done);
      return ending;
    } finally {
      await old.chunks.return(undefined);
    }
  }

  async #release(): Promise<void> {
    const output = this.#output;
    this.#output = undefined;
    await output?.close();
  }

  readonly #fail = (error: unknown): never => {
    throw cannotWrite(this.#location.name, error);
  };

  async #inTurn(task: () => Promise<void>): Promise<void> {
    const file = this.#location instanceof PathLocation ? this.#location.name : this.#location;
    const result = lastTasks.get(file)?.then(task, task) ?? task();
    lastTasks.set(file, result);
    try {
      await result;
    } finally {
      if (lastTasks.get(file) === result) lastTasks.delete(file);
    }
  }
}
