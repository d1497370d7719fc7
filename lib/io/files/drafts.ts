import { randomUUID } from 'node:crypto';
import { wallTime } from '../../base/clock.js';
import type { Chunk } from '../codecs/codec.js';
import { storedForm } from '../codecs/gzip.js';
import { cannotWrite, FileError } from '../locations/file-error.js';
import type { FileDraft, FileLocation, FileOutput } from '../locations/location.js';
import { StreamLocation } from '../locations/stream.js';

/** A draft that takes what an encoder gives, and fails with a `FileError`. */
export interface OpenDraft {
  write(chunk: Chunk): Promise<void>;
  publish(): Promise<void>;
  discard(): Promise<void>;
}

/** Where a sink's files go: the first to its target, all beside the target, or all to the target. */
export type Placing = 'replace' | 'beside' | 'append';

/** Hands out a sink's files through all its subscriptions, so that none that was acknowledged is replaced. */
export class Drafts {
  /** The target is still to be replaced. */
  isVacant: boolean;
  /** A new subscription waits for this, to find the target vacant again. */
  discarding: Promise<void> | undefined;
  #count = 0;

  constructor(
    readonly target: FileLocation,
    readonly placing: Placing,
  ) {
    this.isVacant = placing === 'replace';
  }

  async next(): Promise<OpenDraft> {
    const { target, isVacant } = this;
    const location = isVacant || this.placing === 'append' ? target : this.#beside();
    const attempt = async <R>(work: () => R | PromiseLike<R>): Promise<R> => {
      try {
        return await work();
      } catch (error) {
        throw cannotWrite(location.name, error);
      }
    };
    // What a stream was given cannot be taken back.
    const vacate = () => (this.isVacant ||= isVacant && !(target instanceof StreamLocation));
    this.isVacant = false;
    const draft = await attempt(() => draftAt(location)).catch((error: unknown) => {
      vacate();
      throw error;
    });
    return {
      write: (chunk) =>
        attempt(async () => void (await draft.write(await storedForm(chunk, location)))),
      publish: () => attempt(async () => void (await draft.publish())),
      async discard() {
        vacate();
        await draft.discard();
      },
    };
  }

  /** Names sort by age, and differ between processes. */
  #beside(): FileLocation {
    const { target } = this;
    if (!target.beside) {
      throw new FileError(
        target.name,
        undefined,
        'it takes one file, and this is a second. Write to a path.',
      );
    }
    const time = new Date(wallTime()).toISOString().replace(/[-:.]/g, '');
    const tag = `-${time}-${String(++this.#count).padStart(6, '0')}-${randomUUID().slice(0, 8)}`;
    return target.beside(target.name.replace(/(\.(?!gz$)\w+)?(\.gz)?$/i, `${tag}$&`));
  }
}

/** A location without drafts is written in place. */
async function draftAt(location: FileLocation): Promise<FileDraft> {
  if (location.draft) return location.draft();
  const output = (await location.open?.({ append: false })) as FileOutput;
  const close = () => output.close();
  return { write: (bytes) => output.write(bytes), publish: close, discard: close };
}
