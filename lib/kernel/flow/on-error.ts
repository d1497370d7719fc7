import { callable, either, oneOf, type Rule } from '../../base/options.js';

/** A record that a stage gave up on. */
export interface DeadLetter<T> {
  readonly value: T;
  readonly error: unknown;
  /** The name of the stage. */
  readonly stage: string;
  readonly attempts: number;
}

/**
 * What becomes of a record that fails for good: it fails the run, is skipped, or goes to a function.
 * The function is awaited before the record is acknowledged, and if it fails, the run fails.
 */
export type OnError<T> = 'fail' | 'skip' | ((letter: DeadLetter<T>) => unknown);

/** The rule of an `onError`. */
export const onErrorRule = either(oneOf('fail', 'skip'), callable) as Rule<OnError<never>>;
