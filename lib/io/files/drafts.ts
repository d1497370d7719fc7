import { dirname } from 'node:path';
import { wallTime } from '../../base/clock.js';
import { optionName } from '../../base/description.js';
import { OptionError } from '../../base/errors.js';
import { MOST_BYTES } from '../../base/size.js';
import { makesSeveral, rolls, type RollingOptions } from '../codecs/sink-options.js';
import { FileError } from '../locations/file-error.js';
import type { FileDraft, FileLocation, FileOutput } from '../locations/location.js';
import { splitName } from '../locations/names.js';
import { makeFolder, PathLocation } from '../locations/path.js';
import { StreamLocation } from '../locations/stream.js';
import { earlierPartition } from './earlier-partitions.js';
import { folderFinder } from './partitions.js';
import { addToSeries, leaveSeries, nameInSeries, seriesOf } from './path-series.js';

/** What decides where a sink's files go, and when each is finished. */
export interface DraftOptions extends RollingOptions<never> {
  readonly append?: boolean;
  /** With `append` and a path: once the file is too slow to write anew, a series takes over. */
  readonly outgrowsFile?: boolean;
  /** An encoder may `resume` several files in turn, and so make one of them. */
  readonly isMergeable?: boolean;
}

/**
 * The first file replaces the target, or all go beside it, or each is the target written anew.
 * With `'series'` they go beside a path, and the file at the path joins them.
 */
export type Placing = 'replace' | 'beside' | 'append' | 'series';

/** Places a sink's files through all its subscriptions, so that none that was acknowledged is replaced. */
export class Drafts {
  placing: Placing;
  /** The target is still to be replaced. */
  isVacant: boolean;
  /** A new subscription waits for this, to find the target vacant again. */
  discarding: Promise<void> | undefined;
  /** Set if there are partitions. */
  readonly folderOf: ((record: unknown) => string) | undefined;
  /** Its partitions may hold these very records from an earlier run, and the user has not allowed that. */
  mayRepeat: boolean;
  readonly #canAppend: boolean;
  readonly #madeAt = wallTime();
  #count = 0;

  constructor(
    private readonly kind: string,
    readonly target: FileLocation,
    readonly options: DraftOptions,
    canResume: boolean,
  ) {
    const { append, partitionBy } = options;
    if (partitionBy !== undefined && append !== undefined) {
      throw new OptionError(
        `${kind}: partitions get new files. Leave out append, and to add to an earlier run's, set newFile.`,
      );
    }
    this.folderOf =
      partitionBy === undefined ? undefined : folderFinder(kind, partitionBy as never);
    this.mayRepeat = partitionBy !== undefined && !options.newFile;
    this.#canAppend =
      canResume && (['read', 'size', 'draft'] as const).every((name) => target[name] !== undefined);
    if (append) {
      if (makesSeveral(options) || !this.#canAppend) {
        const needs = 'a path, or a location with read, size and draft';
        throw new OptionError(
          `${kind}: append needs ${needs}, and neither newFile nor rollRows nor rollBytes.`,
        );
      }
      this.placing = 'append';
    } else if (rolls(options)) {
      if (!target.beside) {
        const needs = 'a path, or a location with beside';
        throw new OptionError(
          `${kind}: partitionBy, rollBytes, newFile, rollRows and rollMs need ${needs}.`,
        );
      }
      this.placing = 'beside';
    } else this.placing = 'replace';
    this.isVacant = this.placing === 'replace';
  }

  /** For records that will not come again. Throws if the target can only be replaced. */
  keepEarlierFiles({ isResumed = false } = {}): void {
    const { target, placing, options } = this;
    if (placing !== 'replace' || (options.append === false && !isResumed)) return;
    if (target instanceof StreamLocation) return;
    if (target instanceof PathLocation) this.placing = 'series';
    else if (target.beside) this.placing = 'beside';
    else if (this.#canAppend) this.placing = 'append';
    else {
      throw new OptionError(
        `${this.kind}: ${target.name} can only be replaced, and this source acknowledges, so a ` +
          'restart would lose records. Give the location beside, or set append: false.',
      );
    }
    this.isVacant = false;
  }

  /** Partitions make their own folders, and so the one that they lie in too. */
  async prepare(): Promise<void> {
    const { target, folderOf } = this;
    if (folderOf && target instanceof PathLocation) await makeFolder(dirname(target.name));
  }

  /** `target` is this sink's, as one subscription uses it. */
  async refuseRepeat(target: FileLocation, folder: string): Promise<void> {
    const file = await earlierPartition(target, folder, this.#madeAt);
    if (file === undefined) return;
    const problem =
      `its partitions hold files of an earlier run, such as ${file}, so the same input would be there twice. ` +
      `Delete them, or to add to them set ${optionName(this.options, 'newFile')}.`;
    throw new FileError(target.name, undefined, problem);
  }

  /** Call it before each file. */
  async review(): Promise<void> {
    const { target, placing, options } = this;
    if (placing !== 'append' || !options.outgrowsFile) return;
    const size = (await target.size?.()) ?? 0;
    if (size >= MOST_BYTES || (await seriesOf(target.name)).length > 0) this.placing = 'series';
  }

  /** Where the next file goes, in a partition's `folder` or beside the target. */
  next(folder = ''): FileLocation {
    const { target, isVacant } = this;
    this.isVacant = false;
    if (isVacant || this.placing === 'append') return target;
    if (!target.beside) {
      const problem = 'it takes one file, and this is a second. Write to a path.';
      throw new FileError(target.name, undefined, problem);
    }
    const name = splitName(target.name).join(folder);
    return target.beside(nameInSeries(name, wallTime(), ++this.#count));
  }

  /** For a file that is published later: when the file at the path joins the series, if it has to. */
  get seriesSince(): number | undefined {
    return this.placing === 'series' ? this.#madeAt : undefined;
  }

  /** Call it once the last file is published. */
  async endSeries({ name }: FileLocation): Promise<void> {
    if (this.placing === 'series' && this.#count === 1) await leaveSeries(this.target.name, name);
  }

  /** `isLast` says that the sink writes no more after it. */
  async publish(draft: FileDraft, location: FileLocation, isLast: boolean): Promise<void> {
    const publish = () => draft.publish();
    await (this.placing === 'series'
      ? addToSeries(this.target.name, this.#madeAt, publish)
      : publish());
    if (isLast) await this.endSeries(location);
  }
}

/** A location without drafts is written in place. */
export async function draftAt(
  location: FileLocation,
  { makesFolder = false } = {},
): Promise<FileDraft> {
  if (location instanceof PathLocation) {
    if (makesFolder) await makeFolder(dirname(location.name));
    return location.draft({ syncsName: true });
  }
  if (location.draft) return location.draft();
  const output = (await location.open?.({ append: false })) as FileOutput;
  const close = () => output.close();
  return { write: (bytes) => output.write(bytes), publish: close, discard: close };
}
