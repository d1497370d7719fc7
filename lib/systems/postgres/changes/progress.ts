// How far the changes of a slot have come, and how that is stored.
import { DamagedStateError } from '../../../strategies/stores/format.js';

/** A place in the log, as 16 hexadecimal digits, so that places compare as text. */
export type Lsn = string;

/**
 * All that was committed before an `Lsn`, and so many steps of the transaction that commits there.
 * The server sends a transaction again if it commits at the very place that it is asked for.
 */
export type Position = string;

const stepText = (step: number): string => `-${step.toString(16).padStart(12, '0')}`;

/** Most transactions have no more. */
const FIRST_STEPS = Array.from({ length: 2048 }, (_, step) => stepText(step));

export const positionAt = (lsn: Lsn, step = 0): Position =>
  lsn + (FIRST_STEPS[step] ?? stepText(step));

export const lsnOf = (position: Position): Lsn => position.slice(0, 16);

export const later = (one: string, other: string): string => (one > other ? one : other);

/** From the server's `16/B374D848`. */
export const parseLsn = (text: string): Lsn =>
  text
    .toLowerCase()
    .split('/')
    .map((half) => half.padStart(8, '0'))
    .join('');

export const spellLsn = (lsn: Lsn): string => `${lsn.slice(0, 8)}/${lsn.slice(8)}`;

/** No transaction commits there, since records are aligned. */
export const justBefore = (lsn: Lsn): Lsn =>
  (BigInt(`0x${lsn}`) - 1n).toString(16).padStart(16, '0');

/** The snapshot has given a table's rows up to this key, in the order of the columns `by`. */
export interface Bookmark {
  readonly table: number;
  readonly by: readonly string[];
  readonly key: readonly string[];
}

/** The rows of `copied`, and those up to `bookmark`, have been given as they were at `position`. */
export interface Progress {
  /** Where the slot began, which tells it from an earlier one of its name. */
  readonly origin: Lsn;
  readonly position: Position;
  readonly copied: readonly number[];
  readonly bookmark?: Bookmark | undefined;
}

export const progressText = (progress: Progress): string => `1:${JSON.stringify(progress)}`;

export function parseProgress(text: string, slot: string): Progress {
  try {
    const progress = JSON.parse(text.slice(2)) as Progress;
    if (text.startsWith('1:') && isProgress(progress)) return progress;
  } catch {
    // It is reported as any other damage.
  }
  throw new DamagedStateError(
    `the stored position of the slot ${slot} is damaged, or from a later release.`,
  );
}

export const isProgress = ({ origin, position, copied, bookmark }: Progress): boolean =>
  /^[\da-f]{16} [\da-f]{16}-[\da-f]{12}$/.test(`${origin} ${position}`) &&
  Array.isArray(copied) &&
  (bookmark === undefined || (Array.isArray(bookmark.by) && Array.isArray(bookmark.key)));
