import { inspect } from 'node:util';
import { SluiceError } from '../../../base/errors.js';
import { storable } from '../../../base/storable.js';
import type { AttemptOutcome } from '../model/messages.js';

const LONGEST_MESSAGE = 2000;
const LONGEST_STACK = 8000;

export type FailedOutcome = Extract<AttemptOutcome, { status: 'failed' }>;

/** Whatever was thrown, as text that a message and a database can hold. */
export function failureOf(thrown: unknown): FailedOutcome {
  const [message, stack] = wordsOf(thrown);
  const failure = { status: 'failed', error: storable(message, LONGEST_MESSAGE) } as const;
  return stack === undefined ? failure : { ...failure, stack: storable(stack, LONGEST_STACK) };
}

/** Thrown for an attempt that must not be made again. */
export class FinalError extends SluiceError {}

/** For what another attempt would run into as well. */
export const finalFailureOf = (thrown: unknown): FailedOutcome => ({
  ...failureOf(thrown),
  isFinal: true,
});

function wordsOf(thrown: unknown): [message: string, stack?: string] {
  try {
    const { message, code, name, stack } = Object(thrown) as Record<string, unknown>;
    const words = [thrown, message, code, name].find(isText) ?? inspect(thrown, { depth: 1 });
    return isText(stack) ? [words, stack] : [words];
  } catch {
    return ['The actor threw something that cannot be read.'];
  }
}

const isText = (value: unknown): value is string => typeof value === 'string' && value !== '';
