import { randomUUID } from 'node:crypto';
import { draftFor } from '../../files/draft.js';
import { cannotWrite, FileError } from '../../locations/file-error.js';
import type { OutputStream } from '../../locations/location.js';
import { FileOutput } from '../../locations/path.js';
import { StreamOutput } from '../../locations/stream.js';

/** Where one file's bytes go. */
export interface Place {
  write(bytes: Uint8Array): Promise<void>;
  /** The file is whole. Once this resolves, it would outlive the process. */
  publish(): Promise<void>;
  discard(): Promise<void>;
}

/** The places for an operator's files, through all its subscriptions. */
export interface Places {
  next(): Promise<Place>;
  /** Whether the target itself is still to be written. */
  readonly isVacant: boolean;
}

/** Only the first file may take `path` itself, so nothing that was acknowledged is replaced. */
export class FilePlaces implements Places {
  readonly #path: string;
  #count = 0;

  constructor(
    path: string,
    public isVacant: boolean,
  ) {
    this.#path = path;
  }

  async next(): Promise<Place> {
    const isTarget = this.isVacant;
    const path = isTarget ? this.#path : this.#newName();
    const fail = (error: unknown): never => {
      this.isVacant ||= isTarget;
      throw cannotWrite(path, error instanceof FileError ? (error.cause ?? error) : error);
    };
    this.isVacant = false;
    const draft = await draftFor(path).catch(fail);
    const output = new FileOutput(draft.path);
    return {
      write: (bytes) => output.write(bytes).catch(fail),
      publish: () =>
        output
          .close()
          .then(() => draft.publish())
          .catch(fail),
      discard: () => {
        this.isVacant ||= isTarget;
        return output.close().finally(() => draft.discard());
      },
    };
  }

  /** Names sort by age, and differ between processes. */
  #newName(): string {
    const time = new Date().toISOString().replace(/[-:.]/g, '');
    const tag = `-${time}-${String(++this.#count).padStart(6, '0')}-${randomUUID().slice(0, 8)}`;
    return this.#path.replace(/(\.(?!gz$)\w+)?(\.gz)?$/i, `${tag}$&`);
  }
}

/** Every file takes `path`, for a sink that copies the rows of the one before. */
export const samePlace = (path: string): Places => ({
  isVacant: false,
  next: () => new FilePlaces(path, true).next(),
});

export class StreamPlace implements Places {
  isVacant = true;
  readonly output: StreamOutput;
  readonly #name: string;

  constructor(stream: OutputStream, name: string) {
    this.output = new StreamOutput(stream, name);
    this.#name = name;
  }

  next(): Promise<Place> {
    if (!this.isVacant) {
      const problem = 'a stream takes one Parquet file, and this is a second. Write to a path.';
      return Promise.reject(new FileError(this.#name, undefined, problem));
    }
    this.isVacant = false;
    const done = () => Promise.resolve();
    return Promise.resolve({
      write: (bytes) => this.output.write(bytes),
      publish: done,
      discard: done,
    });
  }
}
