import type { FileDraft, FileLocation } from './location.js';

/** A finished file that is still hidden. A store keeps it as JSON. */
export interface Hidden {
  readonly path: string;
  readonly size: number;
  /** What a bucket needs to complete it, if it is an upload and no object yet. */
  readonly upload?: object;
}

/** A draft that stays hidden once it is finished. */
export interface HiddenDraft extends Omit<FileDraft, 'publish'> {
  /** Makes it outlast the process. `to` is the name to reveal it under. */
  finish(): Promise<Hidden & { readonly to: string }>;
}

/** How the files of one sink wait for a commit. `tag` tells them from those of other writers. */
export interface Staging {
  /** Only one that `isReadBack` can be read, at its `path`, while it is hidden. */
  draft(to: string, options: { tag: string; isReadBack: boolean }): Promise<HiddenDraft>;
  /** Nothing if there is no such file. The stamp changes with its content, and `reveal` keeps it. */
  look(name: string): Promise<{ readonly size: number; readonly stamp: string } | undefined>;
  /** It may be called again after a crash. Says no if the file is known to be lost. */
  reveal(file: Hidden, to: string): Promise<boolean>;
  /** Removes all hidden files with this tag, finished or not, but those at the `kept` paths. */
  sweep(tag: string, kept: readonly string[]): Promise<void>;
}

export const STAGING = Symbol('staging');

/** A location whose files can be part of a run's commits. */
export interface StagingLocation extends FileLocation {
  beside(name: string): FileLocation;
  [STAGING](): Staging;
}

export const canStage = (location: FileLocation): location is StagingLocation =>
  STAGING in location;
