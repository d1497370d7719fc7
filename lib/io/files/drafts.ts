import { randomUUID } from 'node:crypto';
import { wallTime } from '../../base/clock.js';
import { OptionError } from '../../base/errors.js';
import { FileError } from '../locations/file-error.js';
import type { FileDraft, FileLocation, FileOutput } from '../locations/location.js';

/** What decides where a sink's files go, and when each is finished. */
export interface DraftOptions {
  readonly append?: boolean;
  readonly newFile?: boolean;
  readonly rollRows?: number;
  readonly rollMs?: number;
}

/** Places a sink's files through all its subscriptions, so that none that was acknowledged is replaced. */
export class Drafts {
  /** The first file replaces the target, or all go beside it, or each is the target written anew. */
  readonly placing: 'replace' | 'beside' | 'append';
  /** The target is still to be replaced. */
  isVacant: boolean;
  /** A new subscription waits for this, to find the target vacant again. */
  discarding: Promise<void> | undefined;
  #count = 0;

  constructor(
    kind: string,
    readonly target: FileLocation,
    readonly options: DraftOptions,
  ) {
    const { append, newFile, rollRows, rollMs } = options;
    const makesSeveral = newFile === true || rollRows !== undefined;
    if (append) {
      if (makesSeveral || !target.read || !target.size || !target.draft) {
        const needs = 'a path, or a location with read, size and draft';
        throw new OptionError(`${kind}: append needs ${needs}, and neither newFile nor rollRows.`);
      }
      this.placing = 'append';
    } else if (makesSeveral || rollMs !== undefined) {
      if (!target.beside) {
        const needs = 'a path, or a location with beside';
        throw new OptionError(`${kind}: newFile, rollRows and rollMs need ${needs}.`);
      }
      this.placing = 'beside';
    } else this.placing = 'replace';
    this.isVacant = this.placing === 'replace';
  }

  /** Where the next file goes. Names beside the target sort by age, and differ between processes. */
  next(): FileLocation {
    const { target, isVacant } = this;
    this.isVacant = false;
    if (isVacant || this.placing === 'append') return target;
    if (!target.beside) {
      const problem = 'it takes one file, and this is a second. Write to a path.';
      throw new FileError(target.name, undefined, problem);
    }
    const time = new Date(wallTime()).toISOString().replace(/[-:.]/g, '');
    const tag = `-${time}-${String(++this.#count).padStart(6, '0')}-${randomUUID().slice(0, 8)}`;
    return target.beside(target.name.replace(/(\.(?!gz$)\w+)?(\.gz)?$/i, `${tag}$&`));
  }
}

/** A location without drafts is written in place. */
export async function draftAt(location: FileLocation): Promise<FileDraft> {
  if (location.draft) return location.draft();
  const output = (await location.open?.({ append: false })) as FileOutput;
  const close = () => output.close();
  return { write: (bytes) => output.write(bytes), publish: close, discard: close };
}
