import { Rejection, type JobRecord } from '../../../config/records/record.js';
import type { Outcome, Transform } from '../model/block.js';
import { StepError } from '../model/errors.js';
import { numberAt, numbersOf } from './places.js';

/** What a step made of a batch. */
export interface Sorted {
  readonly records: JobRecord[];
  readonly filtered: number;
  readonly rejected: { readonly value: unknown; readonly error: unknown }[];
}

type BatchStep = (...call: Parameters<Transform>) => Promise<Sorted>;

export function applying(label: string, transform: Transform): BatchStep {
  return async (batch, context) => {
    try {
      return sort(batch, await transform(batch, context));
    } catch (error) {
      throw new StepError(label, error);
    }
  };
}

/** For a step that takes one record at a time: a rejection is thrown, so that `retry` sees it. */
export function unlessRejected(sorted: Sorted): Sorted {
  if (sorted.rejected[0]) throw sorted.rejected[0].error;
  return sorted;
}

function sort(batch: readonly JobRecord[], outcomes: readonly Outcome[]): Sorted {
  if (outcomes.length !== batch.length) {
    throw new TypeError(
      `its transform gave ${outcomes.length} outcomes for ${batch.length} records.`,
    );
  }
  const records: JobRecord[] = [];
  const rejected: Sorted['rejected'] = [];
  const [given, numbers] = [numbersOf.get(batch), [] as number[]];
  let filtered = 0;
  for (let at = 0; at < outcomes.length; at++) {
    const outcome = outcomes[at];
    if (outcome instanceof Rejection) rejected.push({ value: batch[at], error: outcome.error });
    else if (outcome === undefined) filtered++;
    else if (!Array.isArray(outcome)) records.push(outcome as JobRecord);
    else if (outcome.length === 0) filtered++;
    else for (const record of outcome as JobRecord[]) records.push(record);
    if (given) while (numbers.length < records.length) numbers.push(numberAt(given, at));
  }
  if (given) numbersOf.set(records, numbers);
  return { records, filtered, rejected };
}
