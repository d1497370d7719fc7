// What a job's store knows of the job itself. A change needs a new `version`.
import { DamagedStateError } from '../../../strategies/stores/format.js';
import type { Totals } from './totals.js';

/** Of the runs so far that have not come to their end. */
export interface Journal extends Totals {
  readonly version: 1;
  /** Tells its commit from any other. */
  readonly token: string;
  /** The input goes on where it was. */
  readonly isTracked: boolean;
  readonly hasReadAll: boolean;
  readonly keepsLetters: boolean;
}

/** Rows that a database refused within the commit of `token`, whose journal was already written. */
export interface Refusals {
  readonly version: 1;
  readonly token: string;
  readonly count: number;
}

/** For each step, a hash of the options that its state depends on. */
export interface Shapes {
  readonly version: 1;
  readonly shapes: Readonly<Record<string, string>>;
}

export const MARKS = { journal: 'job', refusals: 'job:refusals', shapes: 'job:shapes' } as const;

export const START_OVER = 'run it with --start-over (in code, startOver: true)';

export function readMark<T extends { version: 1 }>(
  text: string | undefined,
  isWhole: (mark: Partial<T>) => unknown,
): T | undefined {
  if (text === undefined) return undefined;
  try {
    const mark = JSON.parse(text) as Partial<T>;
    if (mark.version === 1 && isWhole(mark)) return mark as T;
  } catch {
    // Reported below.
  }
  throw new DamagedStateError(
    `The job's store is damaged, or from a later release. To discard it, ${START_OVER}.`,
  );
}

/** The journal, with the refusals that belong to its commit. */
export function journalOf(text: string | undefined, other?: string): Journal | undefined {
  const journal = readMark<Journal>(text, ({ steps, files }) =>
    [steps, files].every(Array.isArray),
  );
  const refusals = readMark<Refusals>(other, ({ count }) => Number.isInteger(count));
  if (!journal || journal.token !== refusals?.token) return journal;
  const { count } = refusals;
  const steps = journal.steps.map((step, at, { length }) =>
    at === length - 1 ? { ...step, rejected: step.rejected + count } : step,
  );
  return { ...journal, steps, kept: journal.kept + (journal.keepsLetters ? count : 0) };
}
