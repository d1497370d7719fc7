import { SluiceError } from '../../base/errors.js';
import { isObject } from '../../base/options.js';
import type { RowLayout, StoredLetter } from '../connector/dead-letter.js';
import { parseJson } from '../json/parse-json.js';
import { markAsJson } from '../values/json-fields.js';
import { isTypedPlace, withTypes } from '../values/typed-places.js';

/** A dead letter as it is read back from a file. */
export interface KeptLetter {
  /** The record as it came to the stage. From a reader it is the bad row. */
  readonly value: unknown;
  readonly stage: string;
  readonly attempts: number;
  /** ISO 8601, in UTC. */
  readonly failedAt: string;
  readonly errorName: string;
  readonly errorCode: string | null;
  readonly errorMessage: string;
  /** For a bad row of CSV. */
  readonly layout?: RowLayout;
}

/** Whoever mends a letter may write its `value` as plain JSON, and not as a string of that. */
export function letterIn(line: unknown): KeptLetter {
  if (!isObject(line) || typeof line.stage !== 'string' || !('value' in line)) {
    throw new SluiceError('this is no dead letter, which has a stage and a value.');
  }
  const { version, jsonFields, types, ...rest } = line;
  if (version !== 1)
    throw new SluiceError('this dead letter has no version, or a newer one than 1.');
  let { value } = line;
  try {
    if (typeof value === 'string') value = parseJson(value);
  } catch (cause) {
    throw new SluiceError("this letter's value is not JSON.", { cause });
  }
  if (types !== undefined) {
    if (!Array.isArray(types) || !types.every(isTypedPlace)) {
      throw new SluiceError("this letter's types are damaged. Mend or remove that field.");
    }
    value = withTypes(value, types);
  }
  for (const field of Array.isArray(jsonFields) ? (jsonFields as string[]) : []) {
    if (isObject(value) && Object.hasOwn(value, field)) markAsJson(value, field);
  }
  return { ...(rest as unknown as StoredLetter), value };
}
