import { dirname } from 'node:path';
import { digits } from '../../../base/options.js';
import type { BlockUse } from '../model/definition.js';
import type { JobPlan } from './plan.js';
import type { Rejections } from './rejections.js';
import type { StepCounts } from './tally.js';
import { MOST_FILES, rejectedIn, type Totals } from './totals.js';

/** How a run of a job has ended, or would if it ended now. */
export interface JobOutcome {
  /** 1 if it failed, and 3 if it went to its end but its rejected records need attention. */
  readonly exitCode: 0 | 1 | 3;
  /** How many records the input and all steps rejected, also in the runs that this one resumes. */
  readonly rejected: number;
  /** The run's own file of dead letters, or else the last of the runs that it resumes. */
  readonly deadLetterFile: string | undefined;
  /** Says how many were rejected, where they are, and which tables `REPLACE` has left as they were. */
  readonly summary: string;
}

/** The input or a step has rejected every record that came to it. */
export const hasRejectedAll = (steps: readonly StepCounts[]): boolean =>
  steps.some(({ emitted, filtered, rejected }) => rejected > 0 && emitted + filtered === 0);

export function outcomeOf(
  job: JobPlan,
  totals: Totals,
  { file }: Rejections,
  hasFailed: boolean,
): JobOutcome {
  const { steps, kept, late, files } = totals;
  const rejected = rejectedIn(totals);
  const deadLetterFile = files.at(-1);
  const place = files.length > MOST_FILES ? dirname(files[0] ?? '') : files.join(' and ');
  const isAll = !hasFailed && hasRejectedAll(steps);
  const needsAttention = isAll || (file !== undefined && rejected > 0);
  const sentences = [
    rejected === 0 ? 'No record was rejected.' : fateOf(job, rejected, kept, place),
    ...(late > 0 ? [`Of them, ${digits(late)} came after their window had closed.`] : []),
    ...(isAll ? ['No record came through.'] : []),
    ...job.replacements.flatMap(({ plan }) =>
      plan.isDone() ? [] : [`The table ${plan.table} is as it was.`],
    ),
  ];
  const exitCode = hasFailed ? 1 : needsAttention ? 3 : 0;
  return { exitCode, rejected, deadLetterFile, summary: sentences.join(' ') };
}

function fateOf(job: JobPlan, rejected: number, kept: number, files: string): string {
  const { deadLetter, options } = job.definition;
  const count = rejected === 1 ? '1 record was' : `${digits(rejected)} records were`;
  const place = deadLetter ? placeOf(deadLetter) : files;
  if (!place && options.error_handling === 'ignore') {
    return `${count} rejected and dropped, as error_handling: ignore says.`;
  }
  if (!place || kept === 0) return `${count} rejected and not acknowledged.`;
  if (kept === rejected) return `${count} rejected and kept in ${place}.`;
  return `${count} rejected: ${digits(kept)} kept in ${place}, and the rest not acknowledged.`;
}

/** By the options that name a place, and never hold a secret. */
function placeOf({ block, options }: BlockUse): string {
  const { file, table, stream_name: stream, subject } = options as Record<string, unknown>;
  const name = [file, table, stream, subject].find((value) => typeof value === 'string');
  return name ? `${name} (dead_letter: ${block.name})` : `dead_letter (${block.name})`;
}
