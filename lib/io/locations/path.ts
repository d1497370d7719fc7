import { open, type FileHandle } from 'node:fs/promises';
import { promisify } from 'node:util';
import { gzip } from 'node:zlib';
import { isZipped } from '../files/read-file.js';
import { cannotWrite } from './file-error.js';
import type { Output } from './location.js';

const zip = promisify(gzip);

/** The last task for each path, so that two writers of one file never cut into each other. */
const lastTasks = new Map<string, Promise<unknown>>();

interface FileOutputSettings {
  readonly append?: boolean;
  /** Readies a file that has content for more. Gives what must be written first. */
  readonly mend?: (path: string) => Promise<string>;
}

/** Writes to a file. Unless it appends, it empties the file when it first opens it, and only then. */
export class FileOutput implements Output {
  readonly #path: string;
  readonly #mend: FileOutputSettings['mend'];
  #mustEmpty: boolean;
  /** What is in the file is known to end well. */
  #isSound = false;
  #handle: FileHandle | undefined;

  constructor(path: string, { append = false, mend }: FileOutputSettings = {}) {
    this.#path = path;
    this.#mend = mend;
    this.#mustEmpty = !append;
  }

  open(): Promise<boolean> {
    return this.#inTurn(async () => (await (await this.#opened()).stat()).size > 0);
  }

  write(bytes: Uint8Array): Promise<void> {
    return this.#inTurn(async () => this.#add(await this.#opened(), bytes));
  }

  close(): Promise<void> {
    return this.#inTurn(() => this.#release());
  }

  async #opened(): Promise<FileHandle> {
    if (this.#handle && this.#isSound) return this.#handle;
    await this.#release();
    const ending = this.#isSound || this.#mustEmpty ? '' : await this.#mend?.(this.#path);
    const handle = (this.#handle = await open(this.#path, 'a'));
    if (this.#mustEmpty && (await handle.stat()).size > 0) await handle.truncate();
    this.#mustEmpty = false;
    if (ending) await this.#add(handle, Buffer.from(ending));
    this.#isSound = true;
    return handle;
  }

  async #add(handle: FileHandle, content: Uint8Array): Promise<void> {
    // Each write is a whole gzip member, so the file can be read after any of them.
    const bytes = isZipped(this.#path) ? await zip(content) : content;
    let written = 0;
    try {
      while (written < bytes.length) written += (await handle.write(bytes, written)).bytesWritten;
    } catch (error) {
      if (written > 0) await this.#takeBack(handle, written);
      throw error;
    }
  }

  async #takeBack(handle: FileHandle, bytes: number): Promise<void> {
    try {
      await handle.truncate((await handle.stat()).size - bytes);
    } catch {
      this.#isSound = false;
    }
  }

  async #release(): Promise<void> {
    const handle = this.#handle;
    this.#handle = undefined;
    await handle?.close();
  }

  async #inTurn<R>(task: () => Promise<R>): Promise<R> {
    const path = this.#path;
    const result = lastTasks.get(path)?.then(task, task) ?? task();
    lastTasks.set(path, result);
    try {
      return await result;
    } catch (error) {
      throw cannotWrite(path, error);
    } finally {
      if (lastTasks.get(path) === result) lastTasks.delete(path);
    }
  }
}
