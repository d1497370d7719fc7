import { callable, either, oneOf, type Rule } from '../../base/options.js';
import type { Outage } from '../../base/outage.js';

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

/** The stage or source that a letter comes from, for a writer that must wait out an outage. */
export interface LetterSender {
  readonly outage: Outage;
  readonly isStopped: () => boolean;
  /** Its source will forget the record, so the letter has to outlast a power cut. */
  readonly isOnlyCopy: boolean;
}

interface SendingOutlet {
  readonly member: { readonly outage: Outage; readonly run?: { readonly acknowledges: boolean } };
  readonly isStopped: boolean;
}

const senders = new WeakMap<object, LetterSender>();

export const senderOf = (letter: DeadLetter<unknown>): LetterSender | undefined =>
  senders.get(letter);

/** Notes who sends a letter, which itself stays plain data. */
export function sentBy<T>(outlet: SendingOutlet, letter: DeadLetter<T>): DeadLetter<T> {
  const { outage, run } = outlet.member;
  const isOnlyCopy = run?.acknowledges === true;
  senders.set(letter, { outage, isStopped: () => outlet.isStopped, isOnlyCopy });
  return letter;
}
