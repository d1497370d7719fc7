import { callable, text, type Rule } from '../../base/options.js';
import type { Outage } from '../../base/outage.js';
import type { AnyIterable } from '../../kernel/flow/reader.js';

/** A value, or a promise of it. */
export type Awaitable<T> = T | PromiseLike<T>;

/**
 * Where the bytes of a file come from and go to. A reader needs `read`, and a sink `open` or `draft`.
 * It knows nothing of formats or of gzip, and its errors reach the user as a `FileError`.
 */
export interface FileLocation {
  /** What errors call it. If it ends in `.gz`, the bytes are gzip. */
  readonly name: string;
  /** Gives the bytes from the start. The signal fires when no more are wanted. */
  read?(signal?: AbortSignal): AnyIterable<Uint8Array>;
  /** How many bytes there are, and 0 if there is no file. `onProgress` and `append` use it. */
  size?(): Awaitable<number>;
  /** Opens it for reading in any order. Without it, Parquet is copied to a temporary file first. */
  seek?(): Awaitable<SeekableFile>;
  /** Opens it for writing, and empties it unless `append` is set. */
  open?(options: { readonly append: boolean }): Awaitable<FileOutput>;
  /** Cuts it to a length. Without it, a file with a torn last record is written anew by `draft`. */
  truncate?(length: number): unknown;
  /** Begins a file that takes the place of the present one in one step. */
  draft?(): Awaitable<FileDraft>;
  /** Gives the location of another name in the same place, for a sink that writes several files. */
  beside?(name: string): FileLocation;
  /** Gives the files that its name matches, in any order. A name with no wildcard gives its one file, or none. */
  list?(signal?: AbortSignal): AnyIterable<ListedFile>;
  /** Gives itself for one subscription, as a location that waits for a server needs. */
  within?(use: LocationUse): FileLocation;
}

/** What a location is told of the source or sink that uses it. */
export interface LocationUse {
  /** Give it to `retrying`, which then logs an outage, and waits it out if the run is endless. */
  readonly outage?: Outage;
  /** Fires when nobody waits for its calls any more. */
  readonly signal?: AbortSignal;
}

export const within = (location: FileLocation, use: LocationUse): FileLocation =>
  location.within?.(use) ?? location;

/** A file that a listing has found. */
export interface ListedFile {
  /** It has `read` and the file's whole name. If it can, it fails rather than give another `version`. */
  readonly location: FileLocation;
  readonly size: number;
  /** Changes whenever the content does: an ETag, or the size and the time of the last change. */
  readonly version: string;
  /** How long ago it last changed. Leave it out where no file is seen until it is whole. */
  readonly quietMs?: number;
}

/** A file that is open for reading in any order. */
export interface SeekableFile {
  readonly size: number;
  /** Gives fewer bytes only where the file ends. The reader may keep and change them. */
  read(start: number, length: number): Awaitable<Uint8Array>;
  close(): unknown;
}

/** A file that is open for writing. One call runs at a time, and each is awaited. */
export interface FileOutput {
  /** Its records are acknowledged once it resolves, so by then it must outlive the process. */
  write(bytes: Uint8Array): unknown;
  close(): unknown;
}

/** A file that nobody sees until it is whole. One call runs at a time, and each is awaited. */
export interface FileDraft {
  /** How much of it is still in memory. A sink with many partitions keeps the sum within a bound. */
  readonly heldBytes?: number;
  write(bytes: Uint8Array): unknown;
  /** Its records are acknowledged once it resolves, so by then it must outlive the process. */
  publish(): unknown;
  /** Called in place of `publish`, or after that has failed. */
  discard(): unknown;
}

/** Publishes a draft once `fill` has written all of it, or else leaves nothing. */
export async function publishWhole(draft: FileDraft, fill: () => unknown): Promise<void> {
  try {
    await fill();
    await draft.publish();
  } catch (error) {
    try {
      await draft.discard();
    } catch {
      // The first error says more.
    }
    throw error;
  }
}

/** Takes a location that has at least one of these methods. */
export const locationRule = (...methods: readonly (keyof FileLocation)[]): Rule<FileLocation> => ({
  takes: `a location with a name and ${methods.join(' or ')}`,
  accepts: (value) =>
    text.accepts(Reflect.get(Object(value), 'name')) &&
    methods.some((name) => callable.accepts(Reflect.get(Object(value), name))),
});
