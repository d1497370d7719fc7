import type { Chunk, FileEncoder } from '../codecs/codec.js';
import { isZipped, storedForm } from '../codecs/gzip.js';
import { cannotWrite } from '../locations/file-error.js';
import type { FileLocation, FileOutput } from '../locations/location.js';
import { PathLocation } from '../locations/path.js';
import { wasCutShort } from '../locations/write-note.js';
import { mend } from './mend.js';

/** The last task for each file, so that two of its writers never cut into each other. */
const lastTasks = new Map<string | FileLocation, Promise<unknown>>();

/** What a writer says with each write. The first decides. */
export interface Appending {
  /** Whether to keep what the file holds. */
  readonly append: boolean;
  /** For a target that cannot tell whether it holds anything, such as a stream. */
  readonly isStart?: boolean;
  readonly warn?: (message: string) => void;
  readonly beforeReplacing?: (() => Promise<void>) | undefined;
  /** A store has its length. So each write is noted, the note outlives it, and `append` always decides. */
  readonly isMarked?: boolean;
}

/**
 * Writes a file that can be read after any write. Unless it appends, it empties the file when it first
 * has bytes for it, and only then. It may go on after `close`.
 */
export class Appender<T> {
  /** How many bytes it has added. */
  written = 0;
  hasOpened = false;
  readonly #location: FileLocation;
  readonly #encoder: FileEncoder<T>;
  readonly #isNoted: boolean;
  #output: FileOutput | undefined;
  #isMarked = false;
  /** How the file ends, as far as is known. */
  #end: 'unknown' | 'sound' | 'cut' = 'unknown';
  /** Nothing stands before the next write. */
  #isStart: boolean | undefined;

  /** Records that `showTears` by themselves, as JSON objects and gzip do, need no note of each write. */
  constructor(location: FileLocation, encoder: FileEncoder<T>, { showTears = false } = {}) {
    this.#location = location;
    this.#encoder = encoder;
    this.#isNoted = !showTears && !isZipped(location);
  }

  /** Writes all of the records or none. */
  write(records: readonly T[], appending: Appending): Promise<void> {
    return this.#inTurn(async () => {
      const isMarked = (this.#isMarked = appending.isMarked ?? false);
      const append = appending.append || (this.hasOpened && !isMarked);
      if (append && this.#end !== 'sound') await this.#mend(appending).catch(this.#fail);
      const chunk = await this.#encoder.encode(records, !append || (this.#isStart ?? true));
      this.#end = 'sound';
      if (!append) await appending.beforeReplacing?.();
      await this.#add(chunk, append).catch((error: unknown) => {
        this.#end = this.hasOpened ? 'cut' : 'unknown';
        this.#fail(error);
      });
    });
  }

  /** Does now what the first write that appends would do first. */
  mend(appending: Appending): Promise<void> {
    return this.#inTurn(() => this.#mend(appending).then(() => this.#release()));
  }

  /** The file is about to be cut back. */
  forget(): Promise<void> {
    return this.#inTurn(() => {
      if (this.#end === 'sound') this.#end = 'unknown';
      this.#isStart = undefined;
      return this.#release();
    });
  }

  close(): Promise<void> {
    return this.#inTurn(() => this.#release().catch(this.#fail));
  }

  async #add(chunk: Chunk, append: boolean): Promise<void> {
    const location = this.#location;
    if (!append) await this.#release();
    this.#output ??= await (location instanceof PathLocation
      ? location.open({ append, isNoted: this.#isNoted, isMarked: this.#isMarked })
      : location.open?.({ append }));
    this.hasOpened = true;
    const bytes = await storedForm(chunk, location);
    await this.#output?.write(bytes);
    this.written += bytes.length;
    if (chunk.length > 0) this.#isStart = false;
  }

  async #mend({ isStart, warn }: Appending): Promise<void> {
    const location = this.#location;
    const size = await location.size?.();
    this.#isStart ??= size === undefined ? isStart : size === 0;
    if (size && location.read) {
      await this.#release();
      const wasCut =
        this.#end === 'cut' ||
        (location instanceof PathLocation && (await wasCutShort(location.name)));
      const { ending, isEmpty, wasTorn } = await mend(location, this.#encoder, wasCut);
      if (wasTorn) warn?.(`${location.name}: its last record was torn, and has been removed.`);
      this.#isStart = isEmpty;
      for (const chunk of ending) await this.#add(chunk, true);
    }
    this.#end = 'sound';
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
