import type { StepCounts } from './tally.js';

/** What has become of a job's records, in one run or in several. */
export interface Totals {
  /** The input, and then each step. */
  readonly steps: readonly StepCounts[];
  /** How many of the rejected records are stored as dead letters, and how many came too late. */
  readonly kept: number;
  readonly late: number;
  /** The runs' own files of dead letters. */
  readonly files: readonly string[];
}

export const NO_TOTALS: Totals = { steps: [], kept: 0, late: 0, files: [] };

/** Beyond these, the folder is named. */
export const MOST_FILES = 3;

/** `earlier`, and what a run has added between `since` and `now`. */
export function addTotals(earlier: Totals, since: Totals, now: Totals): Totals {
  const steps = now.steps.map((step) => {
    const [old, base] = [earlier, since].map((totals) =>
      totals.steps.find(({ label }) => label === step.label),
    );
    const sum = (key: Exclude<keyof StepCounts, 'label'>): number =>
      (old?.[key] ?? 0) + step[key] - (base?.[key] ?? 0);
    const [received, emitted] = [sum('received'), sum('emitted')];
    return { ...step, received, emitted, filtered: sum('filtered'), rejected: sum('rejected') };
  });
  return {
    steps,
    kept: earlier.kept + now.kept - since.kept,
    late: earlier.late + now.late - since.late,
    files: [...new Set([...earlier.files, ...now.files])].slice(-MOST_FILES - 1),
  };
}

export const rejectedIn = ({ steps }: Totals): number =>
  steps.reduce((sum, { rejected }) => sum + rejected, 0);
