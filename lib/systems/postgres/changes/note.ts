// What a reader has to remember beside its slot. It is the comment on the publication, so it needs no table.
import { DamagedStateError } from '../../../strategies/stores/format.js';
import { literal, type Link } from './link.js';
import type { Partitions } from './partitions.js';
import { isProgress, type Position, type Progress } from './progress.js';
import type { Layouts } from './rewrites.js';

const PREFIX = 'rx-sluice ';

export interface Note {
  /** The number of each table that is read, by its name. */
  readonly tables: Readonly<Record<string, number>>;
  /** The numbers of those that were read before. The log may still have their changes. */
  readonly former?: readonly number[];
  /** Nothing until the slot is made. It has no bookmark, since every user can read a comment. */
  readonly progress?: Progress | undefined;
  /** After the last change that was finished, some seconds ago. A store must have at least that. */
  readonly finished?: Position | undefined;
  /** A store has had changes, so an empty one has lost them. Since version 2. */
  readonly isStored?: boolean;
  readonly partitions?: Partitions;
  /** Since version 2. */
  readonly layouts?: Layouts;
}

export const noteStatement = (slot: string, { progress, ...rest }: Note): string => {
  const note = {
    version: 2,
    ...rest,
    progress: progress && { ...progress, bookmark: undefined },
  };
  return `comment on publication "${slot}" is ${literal(PREFIX + JSON.stringify(note))}`;
};

/** It waits for no standby, which would not have the slot anyway. */
export const writeNote = (link: Link, slot: string, note: Note): Promise<unknown> =>
  link.result(`set local synchronous_commit = local; ${noteStatement(slot, note)}`);

export const isNote = (comment: string | null): comment is string =>
  comment?.startsWith(PREFIX) === true;

export function parseNote(comment: string, slot: string): Note {
  try {
    const note = JSON.parse(comment.slice(PREFIX.length)) as Note & { version: unknown };
    const hasTables = Object.values(note.tables).every(Number.isInteger);
    const isKnown = note.version === 1 || note.version === 2;
    if (isKnown && hasTables && (!note.progress || isProgress(note.progress))) return note;
  } catch {
    // It is reported as any other damage.
  }
  throw new DamagedStateError(
    `the comment on the publication ${slot} is damaged, or from a later release.`,
  );
}
