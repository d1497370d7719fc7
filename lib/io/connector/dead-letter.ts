import { inspect } from 'node:util';
import { messageOf } from '../../base/errors.js';
import { isObject } from '../../base/options.js';
import { retrying, type RetryOptions } from '../../base/retry.js';
import { senderOf, type DeadLetter } from '../../kernel/flow/on-error.js';
import { toJson } from '../json/to-json.js';
import { isMarkedAsJson } from '../values/json-fields.js';
import { typedPlacesIn, type TypedPlace } from '../values/typed-places.js';

/** A dead letter as a file, table or stream keeps it. Change `version` with any other field. */
export interface StoredLetter {
  readonly version: 1;
  /** ISO 8601, in UTC. */
  readonly failedAt: string;
  readonly stage: string;
  readonly attempts: number;
  readonly errorName: string;
  readonly errorCode: string | null;
  readonly errorMessage: string;
  /** The record as JSON. One that JSON cannot hold is described in a JSON string. */
  readonly value: string;
}

/** What it takes to read a row of CSV without its file. */
export interface RowLayout {
  readonly columns: readonly string[];
  readonly delimiter: string;
}

/** For a bad row of CSV. */
export const layoutOf = new WeakMap<object, RowLayout>();

/** An error's other fields are left out, since clients put requests and credentials there. */
export function storedLetter({ value, error, stage, attempts }: DeadLetter<unknown>): StoredLetter {
  const { name, code } = (error ?? {}) as Record<string, unknown>;
  return {
    version: 1,
    failedAt: new Date().toISOString(),
    stage,
    attempts,
    errorName: typeof name === 'string' ? name : 'Error',
    errorCode: typeof code === 'string' || typeof code === 'number' ? String(code) : null,
    errorMessage: messageOf(error),
    value: jsonOrDescription(value),
  };
}

/** As a file keeps it. JSON alone cannot tell a time or bytes from text, nor a JSON column's string or null. */
export function letterInFile(
  letter: DeadLetter<unknown>,
): StoredLetter & { jsonFields?: string[]; types?: TypedPlace[]; layout?: RowLayout } {
  const record = isObject(letter.value) ? letter.value : {};
  const jsonFields = Object.keys(record).filter((field) => isMarkedAsJson(record, field));
  const layout = layoutOf.get(record);
  const types = typesBeside(letter.value);
  return {
    ...storedLetter(letter),
    ...(types.length > 0 && { types }),
    ...(jsonFields.length > 0 && { jsonFields }),
    ...(layout && { layout }),
  };
}

function typesBeside(value: unknown): TypedPlace[] {
  try {
    toJson(value);
    return typedPlacesIn(value);
  } catch {
    // It is kept as a description.
    return [];
  }
}

export function jsonOrDescription(value: unknown): string {
  try {
    return toJson(value);
  } catch {
    return toJson(inspect(value, { depth: null, maxArrayLength: null, maxStringLength: null }));
  }
}

/** Retries the write of a letter. Behind an endless source it waits out an outage, until the run stops. */
export async function retryingLetter<R>(
  letter: DeadLetter<unknown>,
  write: () => PromiseLike<R>,
  retry: RetryOptions,
): Promise<R> {
  const sender = senderOf(letter);
  const when: RetryOptions['when'] = (...failure) =>
    !sender?.isStopped() && (retry.when?.(...failure) ?? true);
  return retrying(write, { ...retry, when }, undefined, sender?.outage);
}
